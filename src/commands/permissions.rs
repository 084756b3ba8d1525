//! `permissions`: what each operator may do, going by a config, a rendered directory or one bundle.

use super::outcome::Outcome;
use crate::cli::{Permissions, ReportFormat};
use crate::diagnostic::listed;
use crate::pipeline::{Fleet, Mode, lock_options};
use crate::render::Rendered;
use crate::report::permissions;
use crate::review;
use crate::source::rendered;

pub fn run(arguments: &Permissions) -> Outcome {
    if let Some(root) = &arguments.dir {
        return Outcome::of(|found| Some(report(&rendered::on_disk(root, found)?, arguments)));
    }
    if arguments.inputs.configs.len() > 1 {
        return Outcome::usage("this report is for one cluster at a time", "name one CONFIG");
    }
    let options = lock_options(&arguments.inputs, false);
    let fleet = Fleet::load(&arguments.inputs, &arguments.one, Mode::Inspect, None);
    Outcome::of_fleet(fleet, |cluster, found| {
        let mut rendered = cluster.build(&options, found)?.rendered;
        if cluster.has_config() {
            rendered::add_unmarked(&mut rendered, &cluster.config.output, found);
        }
        Some(report(&rendered, arguments))
    })
}

fn report(rendered: &Rendered, arguments: &Permissions) -> Outcome {
    let mut operators = review::holdings(rendered);
    let names: Vec<&str> = operators.iter().map(|operator| operator.name).collect();
    if let Some(unknown) = arguments.operator.iter().find(|name| !names.contains(&name.as_str())) {
        return Outcome::usage(format!("there is no operator {unknown}"), format!("name one of: {}", listed(names)));
    }
    if names.is_empty() {
        return Outcome::usage(
            "there is no operator here",
            "name the directory that `olmrender render` wrote, or its config",
        );
    }
    operators.retain(|operator| {
        arguments.operator.is_empty() || arguments.operator.iter().any(|name| name == operator.name)
    });
    Outcome::printing(match arguments.format {
        ReportFormat::Text => permissions::text(&operators),
        ReportFormat::Markdown => permissions::markdown(&operators),
        ReportFormat::Json => permissions::json(&operators),
    })
}
