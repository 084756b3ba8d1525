//! What OLM would hold against an operator's move from the bundle that runs.

use std::collections::HashMap;

use super::{Results, Scene};
use crate::baseline::Installed;
use crate::diagnostic::Result;
use crate::k8s::Seen;
use crate::resolve::{Resolved, Way};
use crate::review::{Change, Class, Finding, Subject, steps};

#[expect(clippy::unnecessary_wraps, reason = "every check has this type")]
pub fn check(scene: &Scene, results: &mut Results) -> Result<()> {
    let operators = scene.upgrade.context.iter().flat_map(|context| context.operators);
    let resolved: HashMap<&str, &Resolved> = operators.map(|it| (it.operator.name.as_str(), it)).collect();
    for (&name, presence) in &scene.survey.operators {
        if presence.running.is_unknown() {
            results.gaps.add(format_args!("the move of {name}"), "the cluster does not show which version runs");
        }
        let Some(running) = presence.other_bundle() else { continue };
        let mut findings = Vec::new();
        match scene.survey.objection(presence) {
            Seen::Present(reason) => findings.push(objection(name, running, &reason)),
            Seen::Absent => {}
            Seen::Unknown => {
                results.gaps.add(format_args!("whether {name} is upgradeable"), "the cluster would not show it");
            }
        }
        let from = running.describe(&presence.rendered.package);
        match scene.upgrade.ways.zip(resolved.get(name)).map(|(ways, resolved)| ways.between(&from, resolved)) {
            None | Some(Way::Unconfirmed) => {
                results.gaps.add(format_args!("the upgrade edge of {name}"), "its bundle or catalog is not at hand");
            }
            Some(way) => findings.extend(skip(name, running, presence.rendered, way)),
        }
        results.findings.extend(findings.into_iter().map(|it| Finding { operator: Some(name.into()), ..it }));
    }
    Ok(())
}

fn objection(name: &str, running: &Installed, reason: &str) -> Finding {
    let detail = format!("{} ({reason})", running.version);
    Finding::new(Class::NotUpgradeable, Subject::Operator(name.into()), Change::IsNotUpgradeable, detail)
        .because("its OperatorCondition says so, and OLM would wait")
}

/// Whatever is not one edge counts here, a step back too.
fn skip(name: &str, running: &Installed, rendered: &Installed, way: Way) -> Option<Finding> {
    let way = if matches!(way, Way::Undeclared | Way::Backwards) { Way::NoEdge } else { way };
    let finding = steps::finding(name, &running.version, &rendered.version, &way)?;
    Some(finding.because("the cluster runs the first, and no single upgrade edge leads from there"))
}
