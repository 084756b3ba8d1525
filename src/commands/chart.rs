//! `chart`: write one bundle as a Helm chart, or say what in that chart is stale.

use super::outcome::Outcome;
use crate::chart;
use crate::cli::Chart;
use crate::diagnostic::Diagnostics;
use crate::output::{self, DirectoryLock, Files, Plan};
use crate::pipeline::{Cluster, Fleet, Inputs, Mode, OneBundle, lock_options, refuse_inside_render};
use crate::source::input;

pub fn run(arguments: &Chart) -> Outcome {
    let Chart { bundle, output, platform, deny_warnings, ignore, network, .. } = arguments;
    if input::is_stdin(output) {
        return Outcome::usage("a chart is a directory, and cannot go to stdout", "name the directory with -o");
    }
    let inputs =
        Inputs { platform: *platform, deny_warnings: *deny_warnings, network: network.clone(), ..Inputs::default() };
    let one = OneBundle {
        bundle: Some(bundle.clone()),
        namespace: Some(chart::NAMESPACE.into()),
        watch: None,
        ignore: ignore.clone(),
    };
    let mut fleet = Fleet::load(&inputs, &one, Mode::Chart, Some(output));
    fleet.refuse_overlapping_outputs();
    let mut outcome = Outcome::of_fleet(fleet, |cluster, found| make(cluster, &inputs, arguments, found));
    chart::unmark(&mut outcome.found);
    outcome.notes.retain(|_| !arguments.quiet);
    outcome
}

fn make(cluster: &Cluster, inputs: &Inputs, arguments: &Chart, found: &mut Diagnostics) -> Option<Outcome> {
    let root = &arguments.output;
    let resolved = cluster.select(&lock_options(inputs, false), found)?.resolution.operators.pop()?;
    let render =
        |resolved: &_, install: &_, reuse: &_, found: &mut _| cluster.render_for_chart(resolved, install, reuse, found);
    let files = chart::make(&cluster.config, resolved, &render, found)?;
    refuse_inside_render(root.join("Chart.yaml").as_path(), found);
    cluster.settle(found)?;
    let _directory =
        if arguments.check { DirectoryLock::to_read(root) } else { found.take(DirectoryLock::to_write(root))? };
    let plan = Plan::new(&files, root, arguments.adopt, found);
    let plan = found.take(plan)?;
    cluster.settle(found)?;
    if arguments.check {
        return Some(Outcome::of_staleness(root, plan.stale(root), "chart"));
    }
    found.take(output::apply(&plan, &files, root, || Ok(())))?;
    Some(Outcome::noting(format!("{}: the chart {}; {}", root.display(), files.author(), plan.summary())))
}
