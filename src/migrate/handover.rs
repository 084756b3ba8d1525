//! Sorts a cluster's objects by what a migration does with each.

use std::collections::{BTreeMap, BTreeSet};

use super::live::{CSV, Live, SubscriptionName, Target, owners, uid};
use super::marks::{self, MANAGED, OWNER_LABELS};
use super::running::Running;
use super::{Leaving, OLM};
use crate::diagnostic::{Diagnostics, Id, Place, Result, listed};
use crate::k8s::{Identity, Object, rbac};
use crate::yaml::{Node, map};

pub struct Handover<'a> {
    pub installs: Vec<Running<'a>>,
    pub rendered: &'a [Object],
    /// Live objects that stay where they are, and stop being OLM's.
    pub kept: Vec<Kept<'a>>,
    /// OLM's roles, bindings and webhook configurations, which go once the rendered ones are live.
    pub replaced: Vec<&'a Object>,
    /// The OperatorGroups that go.
    pub groups: Vec<Group<'a>>,
    live: &'a Live,
}

pub struct Kept<'a> {
    pub live: &'a Object,
    /// The marks that stay, because the render has them too or they are another operator's.
    pub spared: Node,
    pub standing: Standing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Rendered,
    /// The Secret with OLM's certificate.
    Certificate,
    /// Neither rendered nor replaced. It is left in place, with nothing to manage it.
    Stray,
    /// Also part of this CSV, which stays under OLM.
    SharedWith(String),
}

pub struct Group<'a> {
    pub live: &'a Object,
    /// Its `olm.og.*` roles as they are rendered, under the same names.
    pub roles: Vec<&'a Object>,
}

/// Whether making it beside OLM's counterpart changes nothing for the operator, and deleting it loses no data.
fn is_access_or_webhook(object: &Object) -> bool {
    object.group() == rbac::GROUP || object.kind().ends_with("WebhookConfiguration")
}

impl<'a> Handover<'a> {
    /// What must be read from a cluster, beyond a survey, to hand these installs over.
    pub fn targets(installs: &[Running], rendered: &[Object]) -> Vec<Target> {
        let of_install = |running: &Running| {
            [
                running.certificate_secrets(),
                running.serving_access(),
                running.condition_access().into(),
                running.components(),
            ]
            .concat()
        };
        rendered.iter().map(Target::named_as).chain(installs.iter().flat_map(of_install)).collect()
    }

    pub fn new(live: &'a Live, names: &[SubscriptionName], rendered: &'a [Object]) -> Result<Self> {
        let installs = Running::all(live, names)?;
        let by_identity: BTreeMap<Identity, &Object> =
            rendered.iter().map(|object| (object.identity(), object)).collect();
        let groups = groups(live, &installs, &by_identity);
        let mut handover = Self { installs, rendered, kept: Vec::new(), replaced: Vec::new(), groups, live };
        for object in live.objects().filter(|object| !object.is_namespace()) {
            let rendered = by_identity.get(&object.identity());
            let is_certificate = || handover.is_one_of(object, Running::certificate_secrets);
            let standing = if rendered.is_some() {
                Standing::Rendered
            } else if is_certificate() {
                Standing::Certificate
            } else if handover.installs.iter().any(|running| running.is_generated(object)) {
                handover.replaced.push(object);
                continue;
            } else if handover.is_stray(object) {
                Standing::Stray
            } else {
                continue;
            };
            let spared = rendered.map(|rendered| marks::of(&rendered.body["metadata"])).unwrap_or_default();
            let kept = handover.sparing_others(Kept { live: object, spared, standing });
            handover.kept.push(kept);
        }
        Ok(handover)
    }

    fn is_one_of<T: IntoIterator<Item = Target>>(&self, object: &Object, targets: impl Fn(&Running<'a>) -> T) -> bool {
        self.installs.iter().flat_map(targets).any(|target| target.identity == object.identity())
    }

    fn is_stray(&self, object: &Object) -> bool {
        let is_marked = |running: &Running| {
            running.owns(object)
                || running.labels().iter().any(|label| object.labels().get(label).is_some())
                || owners(object).iter().any(|owner| owner["uid"].str() == uid(running.csv))
        };
        object.group() != OLM
            && self.installs.iter().any(is_marked)
            && !self.is_one_of(object, Running::condition_access)
    }

    /// Two bundles may ship one object, such as a ServiceAccount or a ClusterRole.
    fn sparing_others(&self, mut kept: Kept<'a>) -> Kept<'a> {
        let object = kept.live;
        let is_leaving = |csv: &Object| self.installs.iter().any(|running| running.csv.identity() == csv.identity());
        for csv in self.live.of_olm(CSV).filter(|csv| !is_leaving(csv)) {
            let is_named = object.labels()["olm.owner"].str() == csv.name()
                && object.labels()["olm.owner.namespace"].text().is_none_or(|namespace| namespace == csv.namespace());
            let mut labels = object.labels().clone();
            labels.retain(|key, _| {
                (key.starts_with(marks::OPERATOR_LABEL) && csv.labels().get(key).is_some())
                    || (is_named && OWNER_LABELS.contains(&key))
            });
            let references: Vec<&Node> = owners(object).iter().filter(|owner| owner["uid"].str() == uid(csv)).collect();
            if !labels.is_empty() || !references.is_empty() {
                labels.set(MANAGED, "true");
                marks::restore(
                    &mut kept.spared,
                    &map! { "labels" => labels, "ownerReferences" => Node::list(references) },
                );
                kept.standing = Standing::SharedWith(csv.name().into());
            }
        }
        kept
    }

    /// The rendered roles, bindings and webhook configurations that the cluster did not have.
    pub fn made(&self) -> Vec<&'a Object> {
        let is_new = |object: &&Object| self.live.get(&object.identity()).is_none();
        self.rendered.iter().filter(|object| is_access_or_webhook(object)).filter(is_new).collect()
    }

    pub fn leaving(&self) -> Leaving<'a> {
        Leaving::new(self.live, &self.installs)
    }

    pub fn kept_targets(&self) -> Vec<Target> {
        self.kept.iter().map(|kept| Target::named_as(kept.live)).collect()
    }

    pub fn csv_targets(&self) -> Vec<Target> {
        self.installs.iter().map(|running| Target::exactly(running.csv)).collect()
    }

    pub fn keeps_condition(&self, running: &Running) -> bool {
        running
            .condition()
            .is_some_and(|condition| self.kept.iter().any(|kept| kept.live.identity() == condition.identity()))
    }

    /// An InstallPlan that a neighbour owns too outlives the Subscription.
    pub fn plans(&self, running: &Running<'a>) -> Vec<&'a Object> {
        let labels = running.labels();
        let is_labelled = |plan: &&Object| labels.iter().any(|label| plan.labels().get(label).is_some());
        self.live.of_olm_in("InstallPlan", running.namespace()).filter(is_labelled).collect()
    }

    /// What a rollback needs, and all that [`Self::new`] needs to come to the same result.
    pub fn worth_saving(&self) -> Vec<&'a Object> {
        let in_play: BTreeSet<Identity> =
            self.kept.iter().map(|kept| kept.live).chain(self.replaced.iter().copied()).map(Object::identity).collect();
        let is_nearby = |object: &Object| self.installs.iter().any(|running| running.namespace() == object.namespace());
        let shared: Vec<&Standing> = self.kept.iter().map(|kept| &kept.standing).collect();
        let is_wanted = |object: &&Object| {
            in_play.contains(&object.identity())
                || (object.group() == OLM && is_nearby(object))
                || (object.kind() == CSV && shared.contains(&&Standing::SharedWith(object.name().into())))
                || self.is_one_of(object, Running::condition_access)
                || (object.is_namespace() && self.installs.iter().any(|running| running.namespace() == object.name()))
        };
        self.live.objects().filter(is_wanted).collect()
    }

    pub fn warn(&self, found: &mut Diagnostics) {
        let strays = self.kept.iter().filter(|kept| kept.standing == Standing::Stray);
        let strays: Vec<Identity> = strays.map(|kept| kept.live.identity()).collect();
        if !strays.is_empty() {
            let message = format!(
                "these are marked as the operator's but are not rendered, and stay with nothing to manage them: {}",
                listed(strays)
            );
            found.add(Id::MigrationNote, Place::default(), message, "add them to git, or delete them afterwards");
        }
        for kept in &self.kept {
            if let Standing::SharedWith(csv) = &kept.standing {
                let message =
                    format!("{} is also part of {csv}, so OLM may go on to rewrite or delete it", kept.live.identity());
                found.add(
                    Id::MigrationNote,
                    Place::default(),
                    message,
                    "move that operator too, before it is next upgraded or removed",
                );
            }
        }
    }
}

/// A group goes when the render stands in for it, by having its roles.
fn groups<'a>(live: &'a Live, installs: &[Running<'a>], rendered: &BTreeMap<Identity, &'a Object>) -> Vec<Group<'a>> {
    let groups: BTreeMap<Identity, &Object> =
        installs.iter().filter_map(Running::group).map(|group| (group.identity(), group)).collect();
    let with_roles = |group: &'a Object| {
        let is_its = |role: &&Object| {
            let owner = OWNER_LABELS.map(|label| role.labels()[label].str());
            owner == [group.name(), "OperatorGroup", group.namespace()]
        };
        let roles: Vec<&Object> =
            live.objects().filter(is_its).filter_map(|role| rendered.get(&role.identity()).copied()).collect();
        (!roles.is_empty()).then_some(Group { live: group, roles })
    };
    groups.into_values().filter_map(with_roles).collect()
}
