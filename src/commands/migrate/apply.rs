//! `migrate apply`: check everything, save a backup, and run the takeover.

use super::check;
use super::steps::{self, Progress};
use crate::cli::migrate::Apply;
use crate::commands::outcome::{self, Outcome};
use crate::diagnostic::{Diagnostics, Id, Place, Result, listed};
use crate::k8s::Object;
use crate::live::Kubectl;
use crate::migrate::cluster::{Backup, Folder, Runner, Stage, survey};
use crate::migrate::overwrites::{self, Overwrite};
use crate::migrate::{
    Counterparts, Handover, Live, Running, SubscriptionName, agreement, effects, readiness, takeover,
};
use crate::pipeline::{Cluster, Comparison};

pub fn run(arguments: &Apply, found: &mut Diagnostics) -> Option<Outcome> {
    let Apply { writing, field_manager, .. } = arguments;
    let names = super::distinct(&arguments.subscriptions);
    let cluster = super::load(&arguments.config, &arguments.network, arguments.deny_warnings, found)?;
    let kubectl = writing.client.kubectl(&writing.context);
    let cluster_id = found.take(kubectl.cluster_id())?;
    let mut folder = found.take(Folder::open(&writing.backup, kubectl.limit))?;
    let earlier = found.take(folder.read())?;
    let has_ended = earlier.as_ref().is_some_and(|backup| backup.stage == Stage::GivenBack);
    let earlier = earlier.filter(|_| !has_ended);
    if let Some(backup) = &earlier {
        found.take(
            steps::check_cluster(backup, &cluster_id, writing).and_then(|()| check_same_run(backup, &names, arguments)),
        )?;
    }

    let mut now = found.take(survey(&kubectl))?;
    let mut live = earlier.as_ref().map_or_else(|| now.clone(), |backup| backup.live().collect());
    if let Some(backup) = &earlier {
        let installs = found.take(Running::all(&live, &names))?;
        found.take(readiness::check_resumable(&installs, &now))?;
        if backup.stage == Stage::TakenOver {
            let done = format!("{} left OLM already, so nothing was changed", listed(&names));
            let notes = [done].into_iter().chain(installs.iter().filter_map(effects::certificate_note)).collect();
            return Some(Outcome { notes, ..Outcome::default() });
        }
    }
    let built = check::build(&cluster, found);
    let counterparts = built.as_ref().map(check::counterparts);
    if let Some(counterparts) = &counterparts {
        now.join(found.take(kubectl.get(&check::questions(&live, &names, counterparts)))?);
    }
    refuse_blocked(&live, &now, &names, &cluster, counterparts.as_ref(), found)?;
    let (built, counterparts) = built.as_ref().zip(counterparts)?;
    let installs = found.take(Running::all(&live, &names))?;
    let rendered: Vec<Object> = counterparts.objects(&installs).into_iter().cloned().collect();
    let targets = Handover::targets(&installs, &rendered);
    let current = Live::from(found.take(kubectl.get(&targets))?);
    match &earlier {
        Some(backup) => found.take(check_same_objects(&backup.rendered(), &rendered))?,
        None => live.add(current.objects().cloned()),
    }
    let handover = found.take(Handover::new(&live, &names, &rendered))?;
    let applied = found.take(dry_run(&kubectl, &rendered, field_manager))?;
    let mut overwritten = overwrites::find(&live, &current, &applied, field_manager);
    report_overwrites(&overwritten, arguments.force_conflicts, found);
    handover.warn(found);
    agreement::warn_of_edited_roles(&handover, found);
    agreement::warn_of_others(&now, &names, &counterparts, found);
    let is_rendered = Comparison::new(&cluster, built, false, found)?.plan.changes.is_empty();
    cluster.settle(found)?;

    let plan = takeover::plan(&handover, field_manager);
    let leaving = handover.leaving();
    let effects = |running| effects::of(running, &leaving, Some(&counterparts.objects([running])));
    let notes = handover
        .installs
        .iter()
        .flat_map(|running| effects(running).into_iter().map(|effect| format!("{}: {effect}", running.name)));
    let mut notes: Vec<String> = notes.collect();
    if writing.dry_run {
        notes.push("The server accepts every object. Nothing was changed".into());
        return Some(Outcome { notes, ..Outcome::printing(steps::describe([&plan])) });
    }

    found.take(cluster.write_lock(&built.resolution))?;
    if has_ended {
        found.take(folder.set_aside())?;
    }
    let is_resumed = earlier.is_some();
    let mut backup = earlier
        .unwrap_or_else(|| Backup::new(cluster_id, writing.context.clone(), names.clone(), field_manager.clone()));
    backup.hold(if is_resumed { live.objects().collect() } else { handover.worth_saving() }, &rendered);
    overwritten.retain(|field| !backup.overwritten.contains(field));
    backup.overwritten.extend(overwritten);
    found.take(folder.save(&backup))?;
    outcome::report_now(found);
    let file = folder.file();
    outcome::say_now(&if is_resumed {
        format!("Carrying on from {}; what is done already is only checked", file.display())
    } else {
        format!("Saved {}, which may hold private keys. If this stops, the same command carries on", file.display())
    });
    let way_on = "run the same command to carry on, or `olmrender migrate rollback` to go back".into();
    let runner = Runner { writer: found.take(folder.writer(&kubectl))?, field_manager };
    found.take(Progress::new(runner, plan.steps.len(), way_on).run(&plan))?;
    backup.stage = Stage::TakenOver;
    found.take(folder.save(&backup))?;
    Some(Outcome { notes: closing_notes(arguments, &handover, &cluster, is_rendered, notes), ..Outcome::default() })
}

fn report_overwrites(overwritten: &[Overwrite], is_allowed: bool, found: &mut Diagnostics) {
    let (id, help) = if is_allowed {
        (Id::MigrationNote, "a rollback puts the old values back")
    } else {
        (Id::MigrationBlocked, "keep it with `patches` or `exclude`, or let it go with --force-conflicts")
    };
    for message in overwrites::in_words(overwritten) {
        found.add(id, Place::default(), message, help);
    }
}

/// The certificate comes last, since it is what is easiest to forget.
fn closing_notes(
    arguments: &Apply,
    handover: &Handover,
    cluster: &Cluster,
    is_rendered: bool,
    effects: Vec<String>,
) -> Vec<String> {
    let certificates: Vec<String> = handover.installs.iter().filter_map(effects::certificate_note).collect();
    let mut notes: Vec<String> =
        effects.into_iter().filter(|note| !certificates.iter().any(|other| note.ends_with(other))).collect();
    notes.push(format!("{} left OLM", listed(handover.installs.iter().map(|running| &running.name))));
    notes.push("Not checked: that the new pods become ready; follow them with `kubectl rollout status`".into());
    let output = cluster.config.output.display();
    if !is_rendered {
        notes.push(format!(
            "{output} does not hold what was applied; run `olmrender render {}`",
            arguments.config.display()
        ));
    }
    notes.push(format!("Next, commit {output} and the lock in place of the Subscription, and resume syncing"));
    notes.extend(certificates);
    notes
}

fn check_same_run(backup: &Backup, names: &[SubscriptionName], arguments: &Apply) -> Result<()> {
    let folder = arguments.writing.backup.display();
    let (message, help) = if backup.stage == Stage::GivingBack {
        (format!("a rollback from {folder} has begun"), "finish it with `olmrender migrate rollback`")
    } else if backup.subscriptions != names || backup.field_manager != arguments.field_manager {
        let run = format!("{} to {}", listed(&backup.subscriptions), backup.field_manager);
        (
            format!("the backup in {folder} is for handing {run}"),
            "repeat that command, or give this one a --backup of its own",
        )
    } else {
        return Ok(());
    };
    Err(Id::InvalidBackup.at(Place::default(), message, help))
}

/// The backup was chosen by the objects of the first run, and says nothing of others.
fn check_same_objects(saved: &[Object], rendered: &[Object]) -> Result<()> {
    let [saved, rendered] = [saved, rendered]
        .map(|objects| objects.iter().map(Object::identity).collect::<std::collections::BTreeSet<_>>());
    if saved == rendered {
        return Ok(());
    }
    let message = format!(
        "the config renders other objects than when this migration began: {}",
        listed(saved.symmetric_difference(&rendered))
    );
    Err(Id::MigrationBlocked.at(
        Place::default(),
        message,
        "finish with the earlier config, or roll back and start again",
    ))
}

fn refuse_blocked(
    live: &Live,
    now: &Live,
    names: &[SubscriptionName],
    cluster: &Cluster,
    counterparts: Option<&Counterparts>,
    found: &mut Diagnostics,
) -> Option<()> {
    for (name, reasons) in check::judge(live, now, names, Some(cluster), counterparts, found)? {
        for reason in reasons {
            let help = "nothing was changed; `olmrender migrate check --config` shows when it is ready";
            found.add(Id::MigrationBlocked, Place::default(), format!("{name} is blocked: {reason}"), help);
        }
    }
    (!found.failed()).then_some(())
}

fn dry_run(kubectl: &Kubectl, rendered: &[Object], field_manager: &str) -> Result<Vec<Object>> {
    kubectl.dry_run(rendered, field_manager).map_err(|failure| {
        let mut error = *failure.error;
        error.message = format!("the dry run on the server failed, and nothing was changed: {}", error.message);
        error.help = "correct the object with `patches` or `exclude`, or check your rights on the cluster".into();
        error
    })
}
