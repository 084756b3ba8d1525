//! `migrate rollback`: give the operators of a backup back to OLM, however far their migration got.

use super::steps::{self, Progress};
use crate::cli::migrate::Writing;
use crate::commands::outcome::Outcome;
use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::migrate::cluster::{Folder, Runner, Stage, survey};
use crate::migrate::{Handover, Live, Plan, readiness, rollback};

pub fn run(writing: &Writing, found: &mut Diagnostics) -> Option<Outcome> {
    let kubectl = writing.client.kubectl(&writing.context);
    let mut folder = found.take(Folder::open(&writing.backup, kubectl.limit))?;
    let Some(mut backup) = found.take(folder.read())? else {
        let help = "name the --backup of a `migrate apply`; one that stopped before saving it has changed nothing";
        found.add(Id::InvalidBackup, Place::default(), format!("there is no {}", folder.file().display()), help);
        return None;
    };
    found.take(kubectl.cluster_id().and_then(|cluster| steps::check_cluster(&backup, &cluster, writing)))?;
    let names = listed(&backup.subscriptions);
    if backup.stage == Stage::GivenBack {
        return Some(Outcome::noting(format!("{names} went back to OLM already, so nothing was changed")));
    }
    let live: Live = backup.live().collect();
    let rendered = backup.rendered();
    let field_manager = backup.field_manager.clone();
    let handover = found.take(Handover::new(&live, &backup.subscriptions, &rendered))?;
    let mut now = found.take(survey(&kubectl))?;
    // A held CSV may be hidden from the survey.
    let targets = [handover.kept_targets(), handover.csv_targets()].concat();
    now.join(found.take(kubectl.get(&targets))?);

    // The stage is saved between the two plans.
    let (first, second) = if rollback::is_untouched(&handover, &now) {
        (rollback::abort(&handover), None)
    } else {
        found.strictly(|found| {
            rollback::check_ground(&handover, &now, found);
            Some(())
        })?;
        let mut first = Plan::default();
        if backup.stage != Stage::GivingBack {
            found.take(rollback::check_unchanged(&handover, &now))?;
            found.take(readiness::check_not_returned(&handover.installs, &now))?;
            first = rollback::finish_detaching(&handover, &now);
        }
        (first, Some(rollback::give_back(&handover, &now, &field_manager, &backup.overwritten)))
    };
    let plans = || [&first].into_iter().chain(&second);
    if writing.dry_run {
        return Some(Outcome {
            notes: vec!["Nothing was changed".into()],
            ..Outcome::printing(steps::describe(plans()))
        });
    }
    let runner = Runner { writer: found.take(folder.writer(&kubectl))?, field_manager: &field_manager };
    let mut progress =
        Progress::new(runner, plans().map(|plan| plan.steps.len()).sum(), "run the same command to carry on".into());
    found.take(progress.run(&first))?;
    let mut notes = vec![format!("OLM runs {names} again")];
    if let Some(second) = &second {
        backup.stage = Stage::GivingBack;
        found.take(folder.save(&backup))?;
        found.take(progress.run(second))?;
        notes.push("Before you resume syncing, put the Subscription back in git, and take the rendered operator out without pruning it".into());
    }
    backup.stage = Stage::GivenBack;
    found.take(folder.save(&backup))?;
    Some(Outcome { notes, ..Outcome::default() })
}
