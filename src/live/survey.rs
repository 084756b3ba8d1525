//! What a cluster has of a render: the objects, and the bundle that each operator runs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::gaps::is_secret;
use super::health::{condition, reason};
use super::reader::{Collection, Reader};
use crate::baseline::Installed;
use crate::diagnostic::Result;
use crate::k8s::{Identity, Object, Seen, Snapshot, Target};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::version::split_csv_name;

/// For more namespaces than this, one list of the whole cluster's Deployments takes the place of a list for each.
const MAX_LISTS: usize = 4;

pub struct Survey<'a> {
    pub snapshot: Snapshot,
    pub operators: BTreeMap<&'a str, Presence<'a>>,
}

/// One operator of the render, as the cluster has it.
pub struct Presence<'a> {
    pub rendered: &'a Installed,
    pub running: Seen<Installed>,
    /// Its Deployments that still run but are not rendered. `None` if Deployments cannot be listed.
    pub leftovers: Option<Vec<Identity>>,
}

/// By namespace, and by the name of their bundle less its version.
type Deployments = HashMap<(String, String), Vec<Object>>;

pub fn is_deployment(object: &Object) -> bool {
    object.is("apps", "Deployment")
}

/// Some operators hand their own variables on to what they create.
fn is_operand(deployment: &Object) -> bool {
    let owners = deployment.body["metadata"]["ownerReferences"].items();
    owners.iter().any(|owner| owner["kind"].str() != "ClusterServiceVersion")
}

impl<'a> Survey<'a> {
    /// Asks for the objects of the folders that are `wanted`.
    pub fn new(reader: &Reader, rendered: &'a Rendered, wanted: impl Fn(&Folder) -> bool) -> Result<Self> {
        let objects = rendered.folders.iter().filter(|(folder, _)| wanted(folder)).flat_map(|(_, objects)| objects);
        let targets: Vec<Target> = objects.filter(|object| !is_secret(object)).map(Target::named_as).collect();
        let mut survey = Self { snapshot: reader.kubectl.ask(&targets)?, operators: BTreeMap::new() };

        let identities: HashSet<&Identity> = targets.iter().map(|target| &target.identity).collect();
        let (mut others, unlisted) = unrendered_deployments(reader, rendered, &identities)?;
        for (name, installed) in rendered.inventory.operators() {
            let key = (installed.namespace.clone(), split_csv_name(&installed.bundle).0.into());
            let is_listed = !unlisted.contains(&*installed.namespace);
            let leftovers = is_listed.then(|| others.remove(&key).unwrap_or_default());
            let running = survey.running(installed, rendered.in_folder(&Folder::operator(name)), leftovers.as_deref());
            let identities = leftovers.as_ref().map(|all| all.iter().map(Object::identity).collect());
            survey.snapshot.join(leftovers.into_iter().flatten().collect());
            survey.operators.insert(name, Presence { rendered: installed, running, leftovers: identities });
        }

        let conditions: Vec<Target> = survey.operators.values().filter_map(Presence::condition).collect();
        survey.snapshot.join(reader.kubectl.ask(&conditions)?);
        Ok(survey)
    }

    /// While only some of its Deployments have moved, an operator still runs the bundle of the others.
    fn running(&self, installed: &Installed, objects: &[Object], leftovers: Option<&[Object]>) -> Seen<Installed> {
        let deployments = objects.iter().filter(|object| is_deployment(object));
        let own: Vec<Seen<&Object>> = deployments.map(|object| self.snapshot.look(&object.identity())).collect();
        let bundles = own.iter().filter_map(|seen| Installed::from_deployment(seen.present()?));
        let of_own = bundles.min_by_key(|running| running.bundle == installed.bundle);
        let is_hidden = own.iter().any(Seen::is_unknown);
        let of_leftovers = || leftovers.filter(|_| !is_hidden)?.iter().find_map(Installed::from_deployment);
        match of_own.or_else(of_leftovers) {
            // A CSV's name need not spell its version.
            Some(running) if running.bundle == installed.bundle => Seen::Present(installed.clone()),
            Some(running) => Seen::Present(running),
            None if leftovers.is_some() && own.iter().all(Seen::is_absent) => Seen::Absent,
            None => Seen::Unknown,
        }
    }

    /// The reason for which an operator says that it must not be upgraded. OLM would copy that to `status`, and an
    /// administrator's override wins.
    pub fn objection(&self, operator: &Presence) -> Seen<String> {
        let Some(target) = operator.condition() else { return Seen::Absent };
        let spec = match self.snapshot.look(&target.identity) {
            Seen::Present(object) => object.spec(),
            Seen::Absent => return Seen::Absent,
            Seen::Unknown => return Seen::Unknown,
        };
        let stated = ["overrides", "conditions"].into_iter().find_map(|key| condition(&spec[key], "Upgradeable"));
        match stated.filter(|stated| stated["status"].str() != "True") {
            Some(stated) => Seen::Present(reason(stated).into()),
            None => Seen::Absent,
        }
    }
}

impl Presence<'_> {
    /// The OperatorCondition of the bundle that runs.
    pub fn condition(&self) -> Option<Target> {
        let Seen::Present(running) = &self.running else { return None };
        Some(Target::new("operators.coreos.com/v2", "OperatorCondition", &self.rendered.namespace, &running.bundle))
    }

    /// What runs, if that is not the rendered bundle.
    pub fn other_bundle(&self) -> Option<&Installed> {
        match &self.running {
            Seen::Present(running) if running.bundle != self.rendered.bundle => Some(running),
            _ => None,
        }
    }
}

/// A Deployment that a new version has renamed is found only by a list. Also returns the namespaces that have none.
fn unrendered_deployments<'a>(
    reader: &Reader,
    rendered: &'a Rendered,
    identities: &HashSet<&Identity>,
) -> Result<(Deployments, BTreeSet<&'a str>)> {
    let list = |namespace| {
        let mut found = Vec::new();
        let collection = Collection { api_version: "apps/v1", kind: "Deployment", resource: "deployments", namespace };
        let listed = reader.each(&collection, |deployment| {
            let runs = deployment.spec()["replicas"].int() != Some(0) && !is_operand(&deployment);
            if runs && !identities.contains(&deployment.identity()) {
                found.extend(Installed::from_deployment(&deployment).map(|running| (running.bundle, deployment)));
            }
        });
        listed.map(|listed| listed.ok().map(|()| found))
    };
    let mut unlisted: BTreeSet<&str> = rendered.inventory.operators().map(|(_, it)| it.namespace.as_str()).collect();
    let scopes = if unlisted.len() > MAX_LISTS { vec![None] } else { unlisted.iter().copied().map(Some).collect() };
    let mut deployments = Deployments::new();
    for scope in scopes {
        let Some(found) = list(scope)? else { continue };
        unlisted.retain(|namespace| scope.is_some_and(|scope| scope != *namespace));
        for (bundle, deployment) in found {
            let key = (deployment.namespace().into(), split_csv_name(&bundle).0.into());
            deployments.entry(key).or_default().push(deployment);
        }
    }
    Ok((deployments, unlisted))
}
