//! Changes to CRDs. Those that can lose stored data are refused, and one that is only stricter warns.

use std::collections::{BTreeMap, BTreeSet};

use super::{Write, consent};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, counted};
use crate::k8s::immutable;
use crate::review::{Change, Class, Finding, Subject};

/// How many changes a refusal spells out.
const SHOWN: usize = 5;

pub fn report(write: &Write, findings: &[Finding], found: &mut Diagnostics) {
    let mut losing: BTreeMap<Option<&str>, Vec<&Finding>> = BTreeMap::new();
    let mut stricter: BTreeMap<&Subject, Vec<&Finding>> = BTreeMap::new();
    for finding in findings {
        if finding.loses_data() {
            losing.entry(finding.operator.as_deref()).or_default().push(finding);
        } else if finding.class == Class::CrdBreaking {
            stricter.entry(&finding.subject).or_default().push(finding);
        }
    }
    for (operator, changes) in losing {
        found.push_about(operator, refusal(write, &changes));
    }
    for (crd, changes) in stricter {
        let count = counted(changes.len(), "change");
        let message = format!("this render makes {crd} stricter, in {count}; the worst: it {}", told(changes[0]));
        let help = "check stored objects against it with `olmrender diff --base HEAD --context NAME`";
        let warning = Id::CrdBreaking.at(write.place.clone(), message, help).only_warning();
        found.push_about(changes[0].operator.as_deref(), warning);
    }
}

fn told(Finding { change, detail, why, .. }: &Finding) -> String {
    let what = [change.words(), detail].join(" ");
    if why.is_empty() { what } else { format!("{}: {why}", what.trim_end()) }
}

fn refusal(write: &Write, changes: &[&Finding]) -> Diagnostic {
    let mut message = vec!["this render can lose stored data, or leave it unreadable:".to_owned()];
    message.extend(changes.iter().take(SHOWN).map(|finding| format!("{} {}", finding.subject, told(finding))));
    message.extend((changes.len() > SHOWN).then(|| format!("and {} more", changes.len() - SHOWN)));
    let orphans = changes.iter().filter(|finding| finding.change == Change::LosesConversionService);
    let orphans: BTreeSet<&Subject> = orphans.map(|finding| &finding.subject).collect();
    let remedy = if orphans.is_empty() {
        "see whether any stored object is touched, with `olmrender diff --context NAME`; to go on,".to_owned()
    } else {
        let commands: Vec<String> = orphans.iter().map(|crd| immutable::reset_conversion(&crd.to_string())).collect();
        format!(
            "once this is synced, turn the conversion off with `{}`, or delete the CRD; to go on,",
            commands.join("; ")
        )
    };
    let (how, lines) = consent::cheapest(changes);
    Id::CrdBreaking.at(write.place.clone(), message.join("\n"), format!("{remedy} {how}")).with_lines(lines)
}
