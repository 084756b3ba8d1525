//! Tells the findings that an operator's move to another version brings from those of an edit of the config.
//!
//! The old config is not at hand. So the old directory is reviewed against itself with only the new bundles put in, as
//! they are before the user's changes. What that review finds too is the doing of the move.

use std::collections::{BTreeMap, HashSet};

use foldhash::HashMap;

use super::{Change, Context, Finding, Grant, Side, Step, Subject, permissions};

use crate::diagnostic::Diagnostics;
use crate::install::Install;
use crate::k8s::{Identity, Object, rbac};
use crate::layout::Folder;
use crate::render::{self, Rendered, Reuse};

struct Move {
    step: Step,
    /// The user also has it run in or watch other namespaces, which changes where all of its rights hold.
    is_resettled: bool,
}

/// Sets the step of each finding that a move brings. `review` is what made these findings.
pub fn assign(
    findings: &mut [Finding],
    [old, new]: [&Side; 2],
    context: Option<Context>,
    review: impl Fn(&Side, &Side) -> Vec<Finding>,
) {
    let with_findings: HashSet<&str> = findings.iter().filter_map(|finding| finding.operator.as_deref()).collect();
    let mut moves = moves(old, new, context);
    moves.retain(|name, _| with_findings.contains(name));
    if moves.is_empty() {
        return;
    }
    let moved = only_moved(old, new, &moves, context);
    let of_bundles = review(old, &Side::new(&moved));
    let of_bundles = Known::new(&of_bundles);
    for finding in findings {
        let Some(Move { step, is_resettled }) = finding.operator.as_deref().and_then(|name| moves.get(name)) else {
            continue;
        };
        let is_the_same_anywhere = matches!(finding.subject, Subject::Crd(_)) || finding.change == Change::Moves;
        if (is_the_same_anywhere || !is_resettled) && of_bundles.has(finding) {
            finding.step = Some(step.clone());
        }
    }
}

/// The operators that are new, or that have another version of the same package.
fn moves<'a>(old: &Side, new: &Side<'a>, context: Option<Context>) -> BTreeMap<&'a str, Move> {
    let operators = context.iter().flat_map(|context| &context.config.operators);
    let stating_watch: HashSet<&str> = operators.filter(|it| it.watch.is_some()).map(|it| it.name.as_str()).collect();
    let mut moves = BTreeMap::new();
    for (name, is) in new.rendered.inventory.operators().filter(|(_, is)| !is.version.is_empty()) {
        let was = old.rendered.inventory.operator(name);
        if was.is_some_and(|was| was.version == is.version || !was.may_be_of(&is.package)) {
            continue;
        }
        let is_resettled = was.is_some_and(|was| {
            was.namespace != is.namespace || (was.watch != is.watch && stating_watch.contains(name))
        });
        let from = was.map(|was| was.version.clone()).filter(|version| !version.is_empty());
        moves.insert(name, Move { step: Step { from, to: is.version.clone() }, is_resettled });
    }
    moves
}

/// The old directory as it would be if nothing had changed but these operators' bundles.
fn only_moved(old: &Side, new: &Side, moves: &BTreeMap<&str, Move>, context: Option<Context>) -> Rendered {
    let resolved = context.iter().flat_map(|context| context.operators);
    let resolved: HashMap<&str, _> = resolved.map(|resolved| (resolved.operator.name.as_str(), resolved)).collect();
    let mut moved = old.rendered.clone();
    moved.folders.insert(Folder::Shared, new.rendered.in_folder(&Folder::Shared).into());
    for &name in moves.keys() {
        let install = || Install::new(context?.config, resolved.get(name)?, &mut Diagnostics::default());
        // A directory that is read back has no bundles, so the patches in it cannot be told from them.
        let mut objects = install().map_or_else(|| new.objects_of(name).cloned().collect(), |it| unedited(&it));
        let granted: HashSet<Identity> = grants(objects.iter()).map(Object::identity).collect();
        objects.retain(|object| !object.is_namespace() && !granted.contains(&object.identity()));
        for binding in grants(old.objects_of(name).collect::<Vec<_>>().into_iter()) {
            let role = Identity::new(rbac::GROUP, "ClusterRole", "", binding.body["roleRef"]["name"].str());
            objects.extend(
                new.objects.get(&role).or(old.objects.get(&role)).copied().into_iter().chain([binding]).cloned(),
            );
        }
        moved.folders.insert(Folder::operator(name), objects);
        moved.inventory.folders.extend(new.rendered.inventory.folders.get(name).map(|it| (name.into(), it.clone())));
    }
    moved
}

fn unedited(install: &Install) -> Vec<Object> {
    let install = Install { aggregate: true, mirrors: install.mirrors.clone(), ..install.without_changes() };
    render::operator(&install, &Reuse::default(), &mut Diagnostics::default())
}

/// The bindings of `access.grants` among one operator's objects: ours, and for none of its accounts.
fn grants<'a>(objects: impl Iterator<Item = &'a Object> + Clone) -> impl Iterator<Item = &'a Object> {
    let accounts: HashSet<rbac::Subject> = objects.clone().filter_map(permissions::account_of).collect();
    objects.filter(move |object| {
        let mut subjects = rbac::Subject::of_binding(object).peekable();
        render::is_generated(object) && subjects.peek().is_some() && subjects.all(|it| !accounts.contains(&it))
    })
}

/// Findings, ready to be looked up.
#[derive(Default)]
struct Known<'a> {
    details: HashSet<(&'a Subject, Change, &'a str)>,
    by_target: HashMap<(&'a Subject, Change, &'a str), Vec<&'a Grant>>,
}

impl<'a> Known<'a> {
    fn new(findings: &'a [Finding]) -> Self {
        let mut known = Self::default();
        for Finding { subject, change, detail, permission, .. } in findings {
            match permission {
                Some(grant) => known.by_target.entry((subject, *change, &grant.target)).or_default().push(grant),
                None => _ = known.details.insert((subject, *change, detail)),
            }
        }
        known
    }

    /// Part of a permission counts, since `rbac.drop` may have taken the rest.
    fn has(&self, Finding { subject, change, detail, permission, .. }: &Finding) -> bool {
        let Some(grant) = permission else { return self.details.contains(&(subject, *change, detail.as_str())) };
        let is_within = |part: &[String], whole: &[String]| {
            whole.iter().any(|word| word == "*") || part.iter().all(|word| whole.binary_search(word).is_ok())
        };
        let mut alike = self.by_target.get(&(subject, *change, grant.target.as_str())).into_iter().flatten();
        alike.any(|known| is_within(&grant.verbs, &known.verbs) && is_within(&grant.namespaces, &known.namespaces))
    }
}
