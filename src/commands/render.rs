//! `render`: write the directory, say what in it is stale, or print one stream.

use super::outcome::Outcome;
use crate::checks;
use crate::cli::{Permits, Render};
use crate::diagnostic::{Diagnostics, counted};
use crate::output::{self, DirectoryLock};
use crate::pipeline::{Built, Cluster, Comparison, Fleet, Mode, lock_options};
use crate::resolve::{LockMode, Options};
use crate::source::input;
use crate::{gate, yaml};

pub fn run(arguments: &Render) -> Outcome {
    let Render { inputs, one, output, .. } = arguments;
    let to_stdout = output.as_deref().map_or(one.bundle.is_some(), input::is_stdin);
    if to_stdout && arguments.check {
        return Outcome::usage(
            "--check compares with a directory, and this render goes to stdout",
            "name the directory with -o",
        );
    }
    if output.is_some() && inputs.configs.len() > 1 {
        return Outcome::usage("several configs cannot share one -o", "give each config its own `spec.output`");
    }
    let mode = match (to_stdout, arguments.check) {
        (true, _) => Mode::Stream,
        (false, true) => Mode::Compare,
        (false, false) => Mode::Write,
    };
    let mut fleet = Fleet::load(inputs, one, mode, output.as_deref().filter(|_| !to_stdout));
    if !to_stdout {
        fleet.refuse_overlapping_outputs();
    }
    let options = lock_options(inputs, arguments.locked);
    let permits = &arguments.permits;
    let mut outcome = Outcome::of_fleet(fleet, |cluster, found| match mode {
        Mode::Stream => stream(cluster, &options, permits, found),
        Mode::Compare => check(cluster, &options, permits, found),
        _ => write(cluster, &options, permits, found),
    });
    outcome.notes.retain(|_| !arguments.quiet);
    outcome
}

fn stream(cluster: &Cluster, options: &Options, permits: &Permits, found: &mut Diagnostics) -> Option<Outcome> {
    let _lock = cluster.hold_lock();
    let built = cluster.build(options, found)?;
    if matches!(options.mode, LockMode::Frozen) {
        cluster.refuse_lacking(&built, &permits.allow_removal, found);
    }
    cluster.gate_stream(&built, found)?;
    found.take(cluster.write_lock(&built.resolution))?;
    let result = yaml::stream(built.rendered.in_order().into_iter().map(|object| &object.body));
    Some(Outcome { notes: reminders(cluster, &built), ..Outcome::printing(result) })
}

fn check(cluster: &Cluster, options: &Options, permits: &Permits, found: &mut Diagnostics) -> Option<Outcome> {
    let config = &cluster.config;
    let _directory = DirectoryLock::to_read(&config.output);
    let built = cluster.build(options, found)?;
    let comparison = Comparison::new(cluster, &built, permits.adopt, found)?;
    comparison.gate_content(found);
    let plan = comparison.plan;
    gate::watch::check(&built.inventory, &built.resolution.operators, found);
    cluster.settle(found)?;
    let lock = built.resolution.lock_changes.then(|| ("update", config.lock.clone()));
    Some(Outcome::of_staleness(&config.output, lock.into_iter().chain(plan.stale(&config.output)), "render"))
}

fn write(cluster: &Cluster, options: &Options, permits: &Permits, found: &mut Diagnostics) -> Option<Outcome> {
    let root = &cluster.config.output;
    let _lock = cluster.hold_lock();
    // A config that is refused already goes on only to find its other faults, and must not make the directory.
    let _directory = if found.failed() { None } else { Some(found.take(DirectoryLock::to_write(root))?) };
    let built = cluster.build(options, found)?;
    let comparison = Comparison::new(cluster, &built, permits.adopt, found)?;
    let changes = comparison.gate(permits, found);
    cluster.settle(found)?;
    let Comparison { plan, tree, .. } = &comparison;
    found.take(output::apply(plan, tree, root, || cluster.write_lock(&built.resolution)))?;

    let mut notes = vec![format!(
        "{}: {} for {}; {}",
        root.display(),
        counted(built.rendered.objects().count(), "object"),
        counted(built.resolution.operators.len(), "operator"),
        plan.summary()
    )];
    notes.extend(changes.iter().map(|line| format!("  {line}")));
    notes.extend(reminders(cluster, &built));
    Some(Outcome { notes, steps: comparison.steps(), ..Outcome::default() })
}

/// What is left for the user to see to.
fn reminders(cluster: &Cluster, built: &Built) -> Vec<String> {
    let mut notes = Vec::new();
    if built.resolution.lock_changes {
        notes.push(format!("{} has changed; review and commit it", cluster.config.lock.display()));
    }
    if built.lock_is_withheld {
        notes.push(format!("{} is left as it is, since this is a preview of a move", cluster.config.lock.display()));
    }
    notes.extend(checks::notes(&cluster.config, &built.resolution.operators, &built.rendered));
    notes
}
