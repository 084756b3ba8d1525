//! Moves that an operator's publisher has not tested: back to an older version, or past one.

use foldhash::HashMap;

use super::{Change, Class, Context, Finding, Side, Step, Subject, accept, inventory};
use crate::diagnostic::listed;
use crate::resolve::{Resolved, Way, Ways};

pub fn review(old: &Side, new: &Side, context: Option<Context>, ways: Option<&Ways>) -> Vec<Finding> {
    let baseline = inventory::baseline(old, new);
    let operators = context.iter().flat_map(|context| context.operators);
    let resolved: HashMap<&str, &Resolved> = operators.map(|it| (it.operator.name.as_str(), it)).collect();
    let mut findings = Vec::new();
    for (name, is) in new.rendered.inventory.operators() {
        let Some((_, was)) = baseline.before(name).filter(|(_, was)| was.may_be_of(&is.package)) else { continue };
        let way = match ways.zip(resolved.get(name)) {
            Some((ways, resolved)) => ways.between(&was.describe(&is.package), resolved),
            None => Way::between(was.semver().as_ref(), is.semver().as_ref()),
        };
        let step = Step { from: Some(was.version.clone()), to: is.version.clone() };
        let of_move = |finding| Finding { operator: Some(name.into()), step: Some(step), ..finding };
        findings.extend(finding(name, &was.version, &is.version, &way).map(of_move));
    }
    accept::mark(&mut findings, context.map_or(&[], |context| &context.config.accepted));
    findings
}

/// Many bundles name no edges at all, so a move between two of those is no finding.
pub fn finding(operator: &str, from: &str, to: &str, way: &Way) -> Option<Finding> {
    let (class, past, why) = match way {
        Way::Stays | Way::OneEdge | Way::Undeclared => return None,
        Way::Backwards => (Class::Downgrade, None, "an older operator may not understand what a newer one has stored"),
        Way::Past(versions) => {
            (Class::VersionSkipped, Some(versions), "a migration that only a version between performs would not happen")
        }
        Way::NoEdge => (Class::VersionSkipped, None, "no upgrade edge leads there, so OLM would not make this move"),
        Way::Unconfirmed => (Class::VersionSkipped, None, "the catalog could not be read to confirm an upgrade edge"),
    };
    let past = past.map(|versions| format!(", past {}", listed(versions))).unwrap_or_default();
    Some(
        Finding::new(class, Subject::Operator(operator.into()), Change::Moves, format!("{from} -> {to}{past}"))
            .because(why),
    )
}
