//! The user's last word on an operator's objects: `exclude` and `patches`.

use std::collections::BTreeSet;

use regex::Regex;

use super::{Draft, prune_guards, runnable};
use crate::config::Located;
use crate::config::spec::{Patch, Target};
use crate::diagnostic::{Diagnostics, Id, Place, Result, listed};
use crate::install::Install;
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::Shape;
use crate::k8s::{Identity, Object, patch};
use crate::yaml::{self, Node};

pub fn exclude(install: &Install, draft: &mut Draft) {
    let mut excluded = Vec::new();
    for target in &install.operator.settings.exclude {
        let selected = select(target, draft, target.place.clone());
        excluded.extend(draft.found.take(selected).unwrap_or_default());
    }
    for identity in &excluded {
        draft.objects.remove(identity);
    }
}

pub fn patches(install: &Install, draft: &mut Draft) {
    for entry in &install.operator.settings.patches {
        let result = apply(entry, draft);
        draft.found.take(result);
    }
}

/// A key that is there twice is a fault, since only one of the two would be applied.
fn read_patch(text: &str) -> Result<Vec<Node>> {
    let mut slips = Diagnostics::default();
    yaml::read(text, &Place::default(), &mut slips)?;
    slips.sorted().into_iter().next().map_or_else(|| yaml::read_unplaced(text), Err)
}

pub fn apply(entry: &Located<Patch>, draft: &mut Draft) -> Result<()> {
    let place = &entry.place;
    let invalid = |why: String| {
        Id::InvalidPatch.at(place.clone(), format!("this patch fails: {why}"), "compare it with the rendered object")
    };
    let documents = match entry.patch.text() {
        Some(text) => read_patch(text).map_err(|error| invalid(error.message))?,
        None => vec![entry.patch.clone()],
    };
    if documents.is_empty() || documents.iter().any(|document| !document.is_map() && !document.is_list()) {
        return Err(invalid("it is neither a map nor a list of operations".into()));
    }
    for document in &documents {
        let text = |node: &Node| node.text().map(String::from);
        let own_target =
            || Target { kind: text(&document["kind"]), name: text(&document["metadata"]["name"]), ..Target::default() };
        for identity in select(&entry.target.clone().unwrap_or_else(own_target), draft, place.clone())? {
            let object = &draft.objects[&identity];
            let body = patch::apply(object, document).map_err(|why| invalid(format!("{why} (in {identity})")))?;
            let patched = body.map(|body| Object::new(body, &object.place).complete()).transpose();
            let patched = patched.map_err(|error| invalid(error.message))?;
            let (Some(before), Some(mut object)) = (draft.objects.remove(&identity), patched) else { continue };
            prune_guards::outlive_patch(&before, &mut object, document, place, draft.found);
            let shape = Shape::of(object.api_version(), object.kind());
            let mut faults = Diagnostics::default();
            conform(&mut object.body.clone(), &shape, Mode::Strict, place, &mut faults);
            if let Some(fault) = faults.sorted().pop() {
                return Err(Id::InvalidPatch.at(
                    place.clone(),
                    format!("after this patch, {}", fault.message),
                    fault.help,
                ));
            }
            runnable::blame(&before, &object, place, draft);
            if let Some(other) = draft.objects.insert(object.identity(), object) {
                return Err(invalid(format!("it renames {identity} to {}, which exists", other.identity())));
            }
        }
    }
    Ok(())
}

fn select(target: &Target, draft: &Draft, place: Place) -> Result<Vec<Identity>> {
    let Target { group, version, kind, name, namespace } = target;
    if [group, version, kind, name, namespace].iter().all(|field| field.is_none()) {
        return Err(Id::InvalidConfig.at(
            place,
            "this entry does not say which objects it is for",
            "give it a `kind`, a `name` or both",
        ));
    }
    let pattern = name.as_ref().and_then(|name| Regex::new(&format!("^(?:{name})$")).ok());
    let is = |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|wanted| wanted == actual);
    let matches = |object: &&Object| {
        is(group, object.group())
            && is(version, object.api_version().rsplit('/').next().unwrap_or_default())
            && is(kind, object.kind())
            && is(namespace, object.namespace())
            && (is(name, object.name()) || pattern.as_ref().is_some_and(|pattern| pattern.is_match(object.name())))
    };
    let selected: Vec<Identity> = draft.objects.values().filter(matches).map(Object::identity).collect();
    if !selected.is_empty() {
        return Ok(selected);
    }
    let of_kind: Vec<&Identity> =
        draft.objects.keys().filter(|identity| Some(identity.kind.as_str()) == kind.as_deref()).collect();
    let kinds: BTreeSet<_> = draft.objects.keys().map(|identity| &identity.kind).collect();
    let present = if of_kind.is_empty() { listed(kinds) } else { listed(of_kind) };
    let wanted = [kind, name].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ");
    Err(Id::NoMatch.at(
        place,
        format!("this entry matches nothing: {wanted}"),
        format!("correct or remove it; there is: {present}"),
    ))
}
