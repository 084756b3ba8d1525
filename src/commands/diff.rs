//! `diff`: review the step from one rendered directory to the next.

use std::collections::HashMap;
use std::path::Path;

use super::contexts;
use super::outcome::{Outcome, Status};
use crate::cli::{Diff, OneBundle, ReportFormat};
use crate::config::is_operator_set;
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Result};
use crate::k8s::Object;
use crate::live::Kubectl;
use crate::live::upgrade::{self, Upgrade};
use crate::pipeline::{Cluster, Fleet, Mode, lock_options};
use crate::render::Rendered;
use crate::report::review::{self as report, Extent};
use crate::resolve::{Resolution, Ways};
use crate::review::{Context, Finding, Inquiry, Review};
use crate::source::rendered;

pub fn run(arguments: &Diff) -> Outcome {
    let Diff { inputs, old, new, .. } = arguments;
    if inputs.configs.len() > 1 && (old.is_some() || new.is_some()) {
        return Outcome::usage(
            "--old and --new are one cluster's directories",
            "name one CONFIG, or compare with --base",
        );
    }
    if let Some(new) = new.as_ref().filter(|_| inputs.configs.is_empty() && inputs.resources.is_empty()) {
        return Outcome::of(|found| {
            let before = read_old(arguments, new, found);
            let after = read_new(new, found);
            let name = new.display().to_string();
            let is_asked = !arguments.asking.context.is_empty();
            let clients =
                if is_asked { found.take(contexts::pair(&[&name], &arguments.asking))? } else { HashMap::new() };
            let review =
                judge(&Upgrade { old: &before?, new: &after?, context: None, ways: None }, &name, clients.get(&name));
            Some(print(vec![(name, review)], false, arguments))
        });
    }
    let fleet = Fleet::load(inputs, &OneBundle::default(), Mode::Review, None);
    let is_fleet = fleet.is_several();
    let (reviews, found) = contexts::gather(fleet, &arguments.asking, |cluster, kubectl, found| {
        review(cluster, kubectl, arguments, found)
    });
    let outcome = Outcome { found, ..Outcome::default() };
    // A report that lacks a cluster would read as if nothing changed there.
    if outcome.found.failed() {
        return outcome;
    }
    outcome.join(print(reviews, is_fleet, arguments))
}

fn read_old(arguments: &Diff, default: &Path, found: &mut Diagnostics) -> Option<Rendered> {
    let root = arguments.old.as_deref().unwrap_or(default);
    let old = match &arguments.base {
        Some(revision) => rendered::in_git(root, revision, found),
        // Before the first render, everything is new.
        None if arguments.old.is_none() && !root.exists() => Some(Rendered::default()),
        None => rendered::on_disk(root, found),
    };
    found.take(as_render(old?, root))
}

fn read_new(root: &Path, found: &mut Diagnostics) -> Option<Rendered> {
    let new = rendered::on_disk(root, found)?;
    let is_empty = new.objects().next().is_none();
    found.take(if is_empty { Err(no_render(root, "no manifest")) } else { as_render(new, root) })
}

/// What a render is made from has no roles or pods of its own, so a review of it would find nothing.
fn as_render(read: Rendered, root: &Path) -> Result<Rendered> {
    let is_input = |object: &&Object| object.kind() == "ClusterServiceVersion" || is_operator_set(object);
    let input = read.objects().find(is_input).filter(|_| read.inventory.owner.is_none());
    match input.map(Object::identity) {
        Some(input) => Err(no_render(root, &format!("the {input}"))),
        None => Ok(read),
    }
}

fn no_render(root: &Path, contents: &str) -> Diagnostic {
    let help =
        "name a rendered directory; `olmrender render --bundle BUNDLE -n NAMESPACE -o DIR` makes one of a bundle";
    Id::Usage.at(Place::default(), format!("{} is no render: it holds {contents}", root.display()), help)
}

fn review(cluster: &Cluster, kubectl: Option<&Kubectl>, arguments: &Diff, found: &mut Diagnostics) -> Option<Review> {
    let config = &cluster.config;
    let before = read_old(arguments, arguments.new.as_ref().unwrap_or(&config.output), found);
    let (after, resolution) = if let Some(new) = &arguments.new {
        (read_new(new, found)?, Resolution::default())
    } else {
        let options = lock_options(&arguments.inputs, arguments.locked);
        let mut built = cluster.build(&options, found)?;
        rendered::add_unmarked(&mut built.rendered, arguments.old.as_deref().unwrap_or(&config.output), found);
        (built.rendered, built.resolution)
    };
    let ways = Ways::new(config, &resolution.lock, &cluster.session);
    let context = Context { config, operators: &resolution.operators };
    let upgrade = Upgrade { old: &before?, new: &after, context: Some(context), ways: Some(&ways) };
    Some(judge(&upgrade, &cluster.name, kubectl))
}

fn judge(upgrade: &Upgrade, cluster: &str, kubectl: Option<&Kubectl>) -> Review {
    let mut review = Review::new(upgrade.old, upgrade.new, upgrade.context, upgrade.ways);
    if let Some(kubectl) = kubectl {
        let (findings, inquiry) = upgrade::ask(kubectl, upgrade);
        review.add_live(findings, Inquiry { cluster: cluster.into(), ..inquiry }, upgrade.context);
    }
    review
}

/// `reviews` has each cluster's, by its name.
fn print(mut reviews: Vec<(String, Review)>, is_fleet: bool, arguments: &Diff) -> Outcome {
    let extent = if arguments.all { Extent::All } else { Extent::Folded };
    let fails =
        |finding: &&Finding| !finding.accepted && arguments.fail_on.iter().any(|asked| asked.contains(finding.class));
    let failing: Vec<&Finding> = reviews.iter().flat_map(|(_, review)| &review.findings).filter(fails).collect();
    let to_paste = (!failing.is_empty()).then(|| report::acceptances(&failing, extent));
    let review = if is_fleet { Review::of_fleet(reviews) } else { reviews.pop().unwrap_or_default().1 };
    let mut outcome = match arguments.format {
        ReportFormat::Text => Outcome { styled: true, ..Outcome::printing(report::text(&review, extent)) },
        ReportFormat::Markdown => report::markdown(&review).map(Outcome::printing).into(),
        ReportFormat::Json => Outcome::printing(report::json(&review)),
    };
    if let Some(lines) = to_paste {
        outcome.status = Status::No;
        outcome.notes = lines;
        if arguments.new.is_some() && arguments.inputs.configs.is_empty() {
            outcome.notes.push("With --new, `accept` is read only from a CONFIG that you name.".into());
        }
    }
    if review.inquiries.iter().any(|inquiry| inquiry.error.is_some()) {
        outcome.status = Status::Failed;
    }
    outcome
}
