//! Admission webhooks that newly have a say over resources which their operator does not ship.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::own_apis::OwnApis;
use super::{Change, Class, Finding, Hook, Side, Subject, hooks};
use crate::diagnostic::listed;
use crate::k8s::{Identity, admission, selector};
use crate::render;
use crate::yaml::Node;

const SELECTORS: [(&str, &str); 2] = [("namespaceSelector", "in namespaces with"), ("objectSelector", "labelled")];

/// What a webhook can do to a write. The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Power {
    SeesSecrets,
    Mutates,
    Blocks,
}

impl Power {
    fn words(self) -> (Change, &'static str) {
        match self {
            Self::SeesSecrets => (Change::Sees, "it gets the content of Secrets"),
            Self::Mutates => (Change::Mutates, "it can change what others write"),
            Self::Blocks => (Change::Blocks, "those writes are refused while it is down"),
        }
    }
}

/// One sort of write that a webhook's rules name. Each part may be a wildcard.
#[derive(Clone, Copy)]
struct Write<'a> {
    group: &'a str,
    resource: &'a str,
    operation: &'a str,
}

struct Webhook<'a> {
    hook: Hook,
    settings: &'a Node,
    operator: Option<&'a str>,
}

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let before = webhooks(old);
    let mut by_operator: HashMap<&str, Vec<&Webhook>> = HashMap::default();
    for (operator, webhook) in before.iter().filter_map(|webhook| Some((webhook.operator?, webhook))) {
        by_operator.entry(operator).or_default().push(webhook);
    }
    let by_name: HashMap<_, _> = before.iter().map(|webhook| (webhook.name(), webhook)).collect();
    let apis = OwnApis::by_operator(new);
    for webhook in &webhooks(new) {
        // Either the webhook or its operator may have a new name.
        let of_operator = webhook.operator.and_then(|name| by_operator.get(name)).into_iter().flatten();
        let former: Vec<&Webhook> = by_name.get(&webhook.name()).into_iter().chain(of_operator).copied().collect();
        let own = webhook.operator.and_then(|name| apis.get(name));
        let mut reached: BTreeMap<(Power, String), BTreeSet<&str>> = BTreeMap::new();
        for write in webhook.writes().filter(|write| !own.is_some_and(|own| write.is_on(own))) {
            let is_new = |power: &Power| !former.iter().any(|former| former.has(*power, write, webhook));
            if let Some(power) = webhook.powers(write).find(is_new) {
                reached.entry((power, write.target())).or_default().insert(write.operation);
            }
        }
        for ((power, target), operations) in reached {
            let (change, why) = power.words();
            let detail = format!("{} of {target}{}", listed(operations), webhook.limits());
            let subject = Subject::Hook(webhook.hook.clone());
            let finding = Finding::new(Class::WebhookReach, subject, change, detail);
            findings.push(Finding { operator: webhook.operator.map(String::from), ..finding.because(why) });
        }
    }
}

fn webhooks<'a>(side: &Side<'a>) -> Vec<Webhook<'a>> {
    let mut operators: HashMap<Identity, &str> = HashMap::default();
    for operator in side.operators() {
        let configurations = side.objects_of(operator).filter(|object| admission::is_configuration(object));
        operators.extend(configurations.map(|object| (object.identity(), operator)));
    }
    let mut all = Vec::new();
    for (identity, object) in side.objects.iter().filter(|(_, object)| admission::is_configuration(object)) {
        let operator = operators.get(identity).copied();
        all.extend(hooks::of(object).into_iter().map(|(hook, settings)| Webhook { hook, settings, operator }));
    }
    all
}

impl<'a> Webhook<'a> {
    /// With the namespace that serves it.
    fn name(&self) -> (&Hook, &'a str) {
        (&self.hook, self.settings["clientConfig"]["service"]["namespace"].str())
    }

    fn url(&self) -> Option<&'a str> {
        self.settings["clientConfig"]["url"].text()
    }

    fn writes(&self) -> impl Iterator<Item = Write<'a>> + use<'a> {
        self.settings["rules"].items().iter().flat_map(|rule| {
            rule["apiGroups"].strings().flat_map(move |group| {
                rule["resources"].strings().flat_map(move |resource| {
                    rule["operations"].strings().map(move |operation| Write { group, resource, operation })
                })
            })
        })
    }

    fn powers(&self, write: Write) -> impl Iterator<Item = Power> + use<> {
        let powers = [
            (Power::SeesSecrets, write.includes(Write { group: "", resource: "secrets", ..write })),
            (Power::Mutates, matches!(self.hook, Hook::Mutating(_))),
            (Power::Blocks, admission::fails_closed(self.settings)),
        ];
        powers.into_iter().filter_map(|(power, has)| has.then_some(power))
    }

    /// Whether it has this power over every object for which `other` gets this write.
    fn has(&self, power: Power, write: Write, other: &Self) -> bool {
        let selects_as_much = |key: &str| selector::includes(&self.settings[key], &other.settings[key]);
        self.powers(write).any(|own| own == power)
            && other.url().is_none_or(|url| self.url() == Some(url))
            && self.writes().any(|own| own.includes(write))
            && SELECTORS.into_iter().all(|(key, _)| selects_as_much(key))
            && self.conditions().all(|own| other.conditions().any(|theirs| theirs == own))
    }

    /// Less the one by which it passes over its own operator's objects.
    fn conditions(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let conditions = self.settings["matchConditions"].items().iter();
        conditions.filter(|it| it["name"].str() != render::OWN_OBJECTS_CONDITION).map(|it| it["expression"].str())
    }

    /// What narrows its rules. It is part of a finding, so that accepting one does not accept a wider one.
    fn limits(&self) -> String {
        let selectors = SELECTORS.into_iter().filter(|(key, _)| !selector::is_empty(&self.settings[*key]));
        let selectors = selectors.map(|(key, words)| format!(", {words} {}", selector::spelled(&self.settings[key])));
        let conditions = self.conditions().map(|condition| format!(", if {condition}"));
        selectors.chain(conditions).chain(self.url().map(|url| format!(", at {url}"))).collect()
    }
}

impl Write<'_> {
    fn includes(self, other: Write) -> bool {
        ["*", other.group].contains(&self.group)
            && ["*", other.operation].contains(&self.operation)
            && admission::names_resource(self.resource, other.resource)
    }

    fn is_on(self, own: &OwnApis) -> bool {
        own.has(self.group, self.resource) || (self.resource.starts_with('*') && own.fills(self.group))
    }

    fn target(self) -> String {
        if self.group.is_empty() { self.resource.into() } else { format!("{}.{}", self.resource, self.group) }
    }
}
