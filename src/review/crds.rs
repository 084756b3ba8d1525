//! Changes to a CRD after which stored objects, or the manifests that made them, no longer work.

use std::collections::HashSet;

use super::side::CRD;
use super::{Change, Class, Finding, Harm, Side, Subject, restated};
use crate::diagnostic::listed;
use crate::k8s::Object;
use crate::k8s::crd::storage_version;
use crate::yaml::Node;

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
/// Keywords whose old and new values cannot be compared, so that any new value counts.
const CONSTRAINTS: [&str; 7] = ["pattern", "format", "multipleOf", "allOf", "anyOf", "oneOf", "not"];
const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for crd in only_in(old, new) {
        let why = "it stays in the cluster with its objects, but is no longer managed here";
        findings.push(Finding::new(Class::CrdRemoved, Subject::crd(crd), Change::IsRemoved, "").because(why));
    }
    for crd in only_in(new, old) {
        findings.push(Finding::new(Class::CrdAdded, Subject::crd(crd), Change::IsAdded, ""));
    }
    for (before, after) in old.changed_of(CRD, new).filter(|(object, _)| object.is_crd()) {
        Comparison { crd: before.name(), is_status: false, findings }.spec(before.spec(), after.spec());
    }
}

fn only_in<'a>(own: &Side<'a>, other: &Side) -> Vec<&'a Object> {
    let crds = own.of_kind(CRD).filter(|(identity, object)| object.is_crd() && !other.objects.contains_key(identity));
    crds.map(|(_, crd)| crd).collect()
}

/// What stored objects would lose if one form of a CRD replaced another, under `.status` too.
pub fn lost_from_crd(before: &Object, after: &Object) -> Vec<String> {
    let mut findings = Vec::new();
    Comparison { crd: before.name(), is_status: false, findings: &mut findings }.spec(before.spec(), after.spec());
    let anywhere = findings.into_iter().map(|finding| Finding { class: Class::CrdBreaking, ..finding });
    let name = |Finding { change, detail, .. }| match change {
        Change::RemovesField => detail,
        Change::Retypes => format!("the type of {detail}"),
        Change::ChangesKind | Change::ChangesScope => format!("its kind or scope ({detail})"),
        Change::StartsPruning => format!("unknown fields in {detail}"),
        _ => format!("the version {detail}"),
    };
    anywhere.filter(Finding::loses_data).map(name).collect()
}

struct Comparison<'a> {
    crd: &'a str,
    /// Whether the comparison is under `.status`, which the operator writes and users do not.
    is_status: bool,
    findings: &'a mut Vec<Finding>,
}

impl Comparison<'_> {
    fn finding(&self, harm: Harm, change: Change, detail: impl Into<String>) -> Finding {
        let class = if self.is_status { Class::CrdStatus } else { Class::CrdBreaking };
        Finding::new(class, Subject::Crd(self.crd.into()), change, detail).ranked(if self.is_status {
            Harm::Low
        } else {
            harm
        })
    }

    fn breaks(&mut self, harm: Harm, change: Change, detail: impl Into<String>) {
        self.findings.push(self.finding(harm, change, detail));
    }

    /// `path` starts with its version, and `how` follows it in the detail.
    fn narrows(&mut self, harm: Harm, change: Change, path: &str, how: Option<String>) {
        let mut finding = self.finding(harm, change, how.map_or(path.into(), |how| format!("{path}: {how}")));
        if !self.is_status {
            let field = path.split_once(' ').map_or(path, |(_, field)| field);
            finding.is_stricter = true;
            finding.path = Some(if field.is_empty() { "." } else { field }.into());
        }
        self.findings.push(finding);
    }

    fn spec(&mut self, old: &Node, new: &Node) {
        for (change, path) in [(Change::ChangesScope, &["scope"][..]), (Change::ChangesKind, &["names", "kind"])] {
            if old.path(path) != new.path(path) {
                self.breaks(Harm::Critical, change, format!("{} -> {}", old.path(path).str(), new.path(path).str()));
            }
        }
        if let Some((was, is)) = storage_version(old).zip(storage_version(new)).filter(|(was, is)| was != is) {
            let can_return = old["versions"].items().iter().any(|version| version["name"].str() == is);
            let why = if can_return {
                "objects are stored in the new version from then on, so it can no longer simply be removed"
            } else {
                "after the sync the API server refuses the old CRD, so there is no rollback"
            };
            let finding = Finding::new(
                Class::StorageVersion,
                Subject::Crd(self.crd.into()),
                Change::ChangesStorage,
                format!("{was} -> {is}"),
            );
            self.findings.push(finding.because(why));
        }
        for version in old["versions"].items() {
            let name = version["name"].str();
            let Some(twin) = new["versions"].items().iter().find(|other| other["name"].str() == name) else {
                let change = match (version["storage"].is_true(), version["served"].is_true()) {
                    (true, _) => Change::RemovesStoredVersion,
                    (false, true) => Change::RemovesServedVersion,
                    (false, false) => Change::RemovesUnservedVersion,
                };
                let why = "the API server refuses this while the CRD's status.storedVersions lists it";
                let finding = self.finding(Harm::Critical, change, name).because(why);
                self.findings.push(Finding { follows_milder: !version["served"].is_true(), ..finding });
                continue;
            };
            if !version["served"].is_true() && !version["storage"].is_true() {
                continue;
            }
            if version["served"].is_true() && !twin["served"].is_true() {
                self.breaks(Harm::Critical, Change::StopsServing, name);
            }
            for (subresource, _) in
                version["subresources"].entries().filter(|(key, _)| twin["subresources"][*key].is_null())
            {
                self.breaks(Harm::High, Change::RemovesSubresource, format!("{name} {subresource}"));
            }
            self.schema(&version["schema"]["openAPIV3Schema"], &twin["schema"]["openAPIV3Schema"], &format!("{name} "));
        }
    }

    fn schema(&mut self, old: &Node, new: &Node, path: &str) {
        if old == new {
            return;
        }
        let was = type_of(old);
        let is = type_of(new);
        let widens = is == was
            || is == "any"
            || matches!((was, is), ("integer", "number") | ("integer" | "string", "int-or-string"));
        if !widens {
            return self.breaks(Harm::High, Change::Retypes, format!("{path}: {was} -> {is}"));
        }
        self.values(old, new, path);
        let required: HashSet<&str> = old["required"].strings().collect();
        // A required field with a default is filled in for the objects that lack it.
        for name in new["required"]
            .strings()
            .filter(|name| !required.contains(name) && new["properties"][name].get("default").is_none())
        {
            self.narrows(Harm::High, Change::NewlyRequires, &format!("{path}.{name}"), None);
        }
        for (name, property) in old["properties"].entries() {
            let is_top = path.ends_with(' ');
            let is_header = is_top && matches!(name, "apiVersion" | "kind" | "metadata");
            if is_top {
                self.is_status = name == "status";
            }
            match new["properties"].get(name).or(new.get("additionalProperties").filter(|values| values.is_map())) {
                Some(twin) => self.schema(property, twin, &format!("{path}.{name}")),
                None if is_header || new[PRESERVE].is_true() => {}
                None => {
                    let finding = self.finding(Harm::High, Change::RemovesField, format!("{path}.{name}"));
                    self.findings.push(Finding { follows_milder: required.contains(name), ..finding });
                }
            }
            self.is_status &= !is_top;
        }
        self.list_type(old, new, path);
        if old["items"].is_map() && new["items"].is_map() {
            self.schema(&old["items"], &new["items"], &format!("{path}[]"));
        }
        let old_values = &old["additionalProperties"];
        let new_values = &new["additionalProperties"];
        if old_values.is_map() && new_values.is_map() {
            self.schema(old_values, new_values, &format!("{path}.*"));
        } else if is == "object" && keeps_unknown(old) && !keeps_unknown(new) {
            self.breaks(Harm::High, Change::StartsPruning, path.trim_end());
        }
    }

    /// A set or a map refuses items that repeat.
    fn list_type(&mut self, old: &Node, new: &Node, path: &str) {
        let keys = |schema: &Node| -> HashSet<String> { schema[LIST_KEYS].strings().map(String::from).collect() };
        let spell = |schema: &Node| match schema[LIST_TYPE].text().unwrap_or("atomic") {
            "map" => format!("map by {}", listed(schema[LIST_KEYS].strings())),
            other => other.into(),
        };
        let is_stricter = match (old[LIST_TYPE].str(), new[LIST_TYPE].str()) {
            ("map", "map") => !keys(old).is_subset(&keys(new)),
            ("map" | "set", "set") => false,
            (_, is) => matches!(is, "map" | "set"),
        };
        if is_stricter {
            self.narrows(
                Harm::Medium,
                Change::NarrowsListType,
                path,
                Some(format!("{} -> {}", spell(old), spell(new))),
            );
        }
    }

    /// The constraints on one value.
    fn values(&mut self, old: &Node, new: &Node, path: &str) {
        let shown = |node: &Node| if node.is_null() { "none".into() } else { node.to_string() };
        let moved = |key: &str| format!("{key} {} -> {}", shown(&old[key]), shown(&new[key]));
        if old["default"] != new["default"] {
            let mut finding =
                self.finding(Harm::Medium, Change::ChangesDefault, format!("{path}: {}", moved("default")));
            if restated::means_the_same(path, &old["default"], &new["default"]) {
                finding = finding.routine("the field means the same with or without it");
            }
            self.findings.push(finding);
        }
        if !new["enum"].is_empty() {
            let allowed: HashSet<String> = new["enum"].items().iter().map(Node::to_string).collect();
            let dropped: Vec<String> =
                old["enum"].items().iter().map(Node::to_string).filter(|value| !allowed.contains(value)).collect();
            if old["enum"].is_empty() {
                self.narrows(
                    Harm::High,
                    Change::NarrowsEnum,
                    path,
                    Some(format!("now only {}", listed(new["enum"].items()))),
                );
            } else if !dropped.is_empty() {
                self.narrows(Harm::High, Change::NarrowsEnum, path, Some(format!("drops {}", listed(dropped))));
            }
        }
        for (keys, sign) in [(LOWER_BOUNDS, 1.0), (UPPER_BOUNDS, -1.0)] {
            for key in keys {
                // A length is never below zero, so that bound is no news.
                let unbounded = if sign > 0.0 && key != "minimum" { 0.0 } else { f64::NEG_INFINITY };
                let tightness = |schema: &Node| {
                    let exclusive = match key {
                        "minimum" => "exclusiveMinimum",
                        "maximum" => "exclusiveMaximum",
                        _ => "",
                    };
                    schema[key].float().map_or((unbounded, false), |bound| (bound * sign, schema[exclusive].is_true()))
                };
                if tightness(new) > tightness(old) {
                    self.narrows(Harm::Low, Change::NarrowsBound, path, Some(moved(key)));
                }
            }
        }
        // A number's format and int-or-string's `anyOf` only restate the type, and generators add both over time.
        let restates = |key: &str| {
            (key == "format" && type_of(new) != "string") || type_of(new) == "int-or-string" && key == "anyOf"
        };
        for key in CONSTRAINTS.into_iter().filter(|key| !new[key].is_null() && new[key] != old[key] && !restates(key)) {
            self.narrows(Harm::Low, Change::AddsConstraint, path, Some(moved(key)));
        }
        if old["nullable"].is_true() && !new["nullable"].is_true() {
            self.narrows(Harm::Low, Change::RefusesNull, path, None);
        }
        let rules = |schema: &Node| -> HashSet<String> {
            let text = |validation: &Node| validation["rule"].str().split_whitespace().collect::<Vec<_>>().join(" ");
            schema["x-kubernetes-validations"].items().iter().map(text).collect()
        };
        for rule in rules(new).difference(&rules(old)) {
            self.narrows(Harm::Low, Change::AddsConstraint, path, Some(format!("rule {rule}")));
        }
    }
}

fn type_of(schema: &Node) -> &str {
    if schema["x-kubernetes-int-or-string"].is_true() {
        "int-or-string"
    } else {
        schema["type"].text().unwrap_or("any")
    }
}

fn keeps_unknown(schema: &Node) -> bool {
    schema[PRESERVE].is_true() || schema["additionalProperties"].is_map() || schema["additionalProperties"].is_true()
}
