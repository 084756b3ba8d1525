//! Every sync comes to its end under the replays of Flux and Argo CD, and both replays stall on a flat layout.

mod operators;

use std::collections::BTreeMap;

use operators::{catalog, entry, resources};

use crate::replay::{Argo, Flux, Key, Replay, Tool};
use crate::support::*;

/// A repository, and a cluster that syncs from it.
struct Estate<T> {
    project: Project,
    replay: Replay<T>,
    /// More of the set's `spec`.
    settings: Value,
}

impl<T: Tool> Estate<T> {
    fn new() -> Self {
        let project = Project::new();
        project.write_all("c", catalog(&["1.0.0"]).files(None));
        Self { project, replay: Replay::start(), settings: json!({"sync": T::setting()}) }
    }

    /// `operators` are separated by spaces.
    fn configure(&self, operators: &str, input: &[Value]) -> &Project {
        let operators = Value::from_iter(operators.split(' ').map(|operator| entry(&self.project, operator)));
        let spec = json!({"catalogs": [{"name": "c", "path": "c"}], "operators": operators});
        self.project.config(merged(spec, self.settings.clone()), input)
    }

    #[track_caller]
    fn push(&mut self, operators: &str, input: &[Value]) -> &mut Replay<T> {
        self.configure(operators, input).run("render").ok();
        self.replay.push(&self.project)
    }

    /// The conversion webhooks that go with these operators take the consent that the refusal prints.
    #[track_caller]
    fn uninstall(&self, flags: &str) -> Run {
        let render = format!("render {flags}");
        let refusal = self.configure("other/1.0.0", &resources()[1..2]).run(&render).fails("crd-breaking");
        self.project.paste(&refusal).run(&render).ok()
    }

    /// As `git revert` would, it brings back files that no render has checked against the present ones.
    fn revert_to(&mut self, rendered: BTreeMap<String, String>) -> &mut Replay<T> {
        self.replay.push(self.project.write_all("rendered", rendered))
    }

    fn rendered(&self) -> BTreeMap<String, String> {
        files(self.project.path("rendered"))
    }

    fn uids(&mut self, objects: &[Value]) -> BTreeMap<Key, Value> {
        let uid = |object| self.replay.plane.get(object).map_err(String::from).unwrap()["metadata"]["uid"].take();
        objects.iter().map(Key::of).zip(objects.iter().map(uid)).collect()
    }

    fn await_outage_of_kite(&mut self) {
        self.replay
            .until(|replay, _| !replay.pods.is_running("kite") && replay.plane.dry_run(&resources()[0]).is_err());
    }
}

fn goes_through_its_whole_life<T: Tool>(uninstall: impl FnOnce(&mut Estate<T>) -> Run) {
    let (mut estate, mine) = (Estate::<T>::new(), resources());
    estate.push("cert-manager/1.0.0 kite/1.0.0 sail", &mine).converge();
    let uids = estate.uids(&mine);

    estate.project.write_all("c", catalog(&["1.0.0", "2.0.0"]).files(None)).run("update").ok();
    estate.push("cert-manager/2.0.0 kite/2.0.0 sail other/1.0.0", &mine).converge();
    for deployment in ["cert-manager", "cert-manager-webhook", "kite", "sail", "air"] {
        assert!(estate.replay.pods.runs(deployment, "2.0.0"), "{deployment}");
    }
    assert_eq!(estate.uids(&mine), uids);

    // The pods go on serving their old certificates, and then all must come back from nothing.
    estate.replay.cert_manager.renew_all();
    estate.replay.converge();
    estate.replay.until(|replay, _| mine.iter().all(|object| replay.plane.dry_run(object).is_ok()));
    estate.replay.pods.evict_all(&estate.replay.plane);
    estate.replay.converge();

    let good = estate.rendered();
    estate.push("cert-manager/2.0.0 kite/2.1.0 sail other/1.0.0", &mine);
    estate.await_outage_of_kite();
    let replay = estate.push("cert-manager/2.0.0 kite/2.1.0 sail other/1.0.0 meter/1.0.0", &mine);
    replay.until(|replay, _| replay.pods.is_running("meter"));
    replay.stalls("ServiceMonitor");
    let replay = estate.push("cert-manager/2.0.0 kite/2.1.0 sail other/2.0.0 meter/2.0.0", &mine);
    replay.until(|replay, _| replay.pods.runs("other", "2.0.0") && replay.pods.runs("meter", "2.0.0"));

    estate.revert_to(good).converge();
    assert!(estate.replay.pods.runs("kite", "2.0.0") && !estate.replay.pods.is_running("meter"));
    assert_eq!(estate.uids(&mine), uids);

    let run = uninstall(&mut estate);
    estate.replay.push(&estate.project).converge();
    assert_eq!(estate.replay.follow(&run), 2, "{}", run.stderr);
    let plane = &mut estate.replay.plane;
    assert_eq!(plane.list("apps/v1", "Deployment").len(), 1);
    assert!(plane.list("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration").is_empty());
    assert_eq!(estate.uids(&mine[1..2]).values().next(), uids.get(&Key::of(&mine[1])));
    // The CRDs stay, and can be used with no operator.
    for object in [&mine[0], &mine[2]] {
        assert_eq!(estate.replay.plane.get(object).err().map(|refusal| refusal.status), Some(404));
        estate.replay.until(|replay, _| replay.plane.dry_run(object).is_ok());
    }
}

const REMOVE_RESOURCES: &str = "--allow-removal Kite/team-a/mine --allow-removal Gust/team-a/mine";
const REMOVE_OPERATORS: &str =
    "--allow-removal cert-manager --allow-removal kite --allow-removal sail --allow-removal wind";

#[test]
fn flux_installs_upgrades_reverts_and_uninstalls() {
    goes_through_its_whole_life::<Flux>(|estate| {
        let kept = &resources()[1..2];
        estate
            .configure("other/1.0.0", kept)
            .run(&format!("render {REMOVE_RESOURCES} {REMOVE_OPERATORS}"))
            .fails("sync-order");
        estate
            .configure("cert-manager/2.0.0 kite/2.0.0 sail other/1.0.0", kept)
            .run(&format!("render {REMOVE_RESOURCES}"))
            .ok();
        estate.replay.push(&estate.project).converge();
        estate.uninstall(REMOVE_OPERATORS)
    });
}

#[test]
fn argo_cd_installs_upgrades_reverts_and_uninstalls() {
    goes_through_its_whole_life::<Argo>(|estate| estate.uninstall(&format!("{REMOVE_RESOURCES} {REMOVE_OPERATORS}")));
}

/// Leaves the cluster with no pod for `kite`, and with a revert that cannot be applied.
fn stalls_when_flat<T: Tool>(
    estate: &mut Estate<T>,
    flatten: impl Fn(&mut Replay<T>),
    [unknown_kind, dead_webhook]: [&str; 2],
) {
    let mine = &resources()[..2];
    flatten(estate.push("cert-manager/1.0.0 kite/1.0.0 meter/1.0.0", mine));
    estate.replay.stalls(unknown_kind);
    assert!(estate.replay.plane.list("apps/v1", "Deployment").is_empty());

    estate.configure("cert-manager/1.0.0 kite/1.0.0", mine).run("render --allow-removal meter").ok();
    flatten(estate.replay.push(&estate.project));
    estate.replay.converge();
    let good = estate.rendered();
    let crashing = good.iter().map(|(path, text)| (path.clone(), text.replace("kite:1.0.0", "kite:broken")));
    flatten(estate.revert_to(crashing.collect()));
    estate.await_outage_of_kite();
    flatten(estate.revert_to(good));
    estate.replay.stalls(dead_webhook);
    assert!(!estate.replay.pods.is_running("kite"));
}

#[test]
fn argo_cd_stalls_with_no_waves_and_a_server_side_diff() {
    let mut estate = Estate::<Argo>::new();
    let application = &mut estate.replay.tool.application;
    application["metadata"]["annotations"] = json!({"argocd.argoproj.io/compare-options": "ServerSideDiff=true"});
    application["spec"]["syncPolicy"]["syncOptions"] = json!(["ServerSideApply=true"]);
    let flatten = |replay: &mut Replay<Argo>| {
        replay.commit.edit(|object| {
            if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
                annotations
                    .retain(|key, value| !key.ends_with("/sync-wave") && value != "SkipDryRunOnMissingResource=true");
            }
        });
    };
    stalls_when_flat(&mut estate, flatten, ["is of an unknown kind", "the comparison fails: Kite"]);
}

#[test]
fn one_flux_kustomization_stalls_and_the_move_to_units_and_back_keeps_every_uid() {
    let mut estate = Estate::<Flux>::new();
    let flat = json!({"path": "rendered"});
    Flux::point(&mut estate.replay.plane, &flat);
    stalls_when_flat(&mut estate, |_| (), ["no matches for kind", "the dry run fails: Kite"]);
    let objects = estate.replay.commit.build("rendered").unwrap();
    let uids = estate.uids(&objects);

    for changes in [json!({"prune": false}), json!({})] {
        Flux::point(&mut estate.replay.plane, &changes);
        estate.replay.converge();
        assert_eq!(estate.uids(&objects), uids);
    }

    let with_units = estate.rendered();
    estate.settings = json!({"ignore": ["sync-order"]});
    Flux::point(&mut estate.push("cert-manager/1.0.0 kite/1.0.0", &resources()[..2]).plane, &flat);
    estate.replay.converge();
    assert_eq!(estate.uids(&objects), uids);
    assert_eq!(estate.replay.plane.list("kustomize.toolkit.fluxcd.io/v1", "Kustomization").len(), 1);

    // This is why the move starts with `prune: false`.
    Flux::point(&mut estate.revert_to(with_units).plane, &json!({}));
    estate.replay.until(|replay, _| replay.plane.get(&resources()[1]).is_err());
}

#[test]
fn under_flux_a_dead_webhook_on_built_in_kinds_lets_its_revert_through_and_no_real_write() {
    let mut estate = Estate::<Flux>::new();
    estate.push("cert-manager/1.0.0 warden/1.0.0", &[]).converge();
    let good = estate.rendered();
    let edit = json!({"metadata": {"labels": {"a": "b"}}});
    let namespace = object("v1", "Namespace", "team-a", edit);
    estate.push("cert-manager/1.0.0 warden/2.1.0", &[]).until(|replay, _| {
        !replay.pods.is_running("warden") && replay.plane.send("PATCH", &namespace, "?dryRun=All", &namespace).is_err()
    });
    let refusal = estate.replay.plane.apply(&namespace).err().unwrap();
    assert!(refusal.message.contains("failed calling webhook"), "{}", refusal.message);
    estate.revert_to(good).converge();
}
