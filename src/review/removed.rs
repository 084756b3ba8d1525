//! Objects that leave the directory, and whose going no other finding tells of.

use std::collections::HashSet;

use super::{Change, Class, Finding, Side, Subject};
use crate::config::Tool;
use crate::k8s::{Identity, Object, schema};
use crate::layout::Folder;
use crate::render::{self, Rendered};

pub struct Departure<'a> {
    /// The folder that held it.
    pub folder: &'a Folder,
    pub what: Subject,
    pub why: &'static str,
}

/// What the user passed through, catalog servers, and what an operator shipped that holds data.
pub fn departures<'a>(old: &'a Rendered, new: &Rendered, tool: &Tool) -> Vec<Departure<'a>> {
    let staying: HashSet<Identity> = new.objects().map(Object::identity).collect();
    let mut departures = Vec::new();
    for (folder, objects) in &old.folders {
        for object in objects.iter().filter(|object| !staying.contains(&object.identity())) {
            let what = match folder {
                Folder::CatalogServer(source) if object.kind() == "Deployment" => {
                    Subject::CatalogServer(source.clone(), object.identity())
                }
                Folder::CatalogServer(_) if new.folders.contains_key(folder) && object.kind() == "CatalogSource" => {
                    Subject::object(object)
                }
                Folder::Resources | Folder::Foreign(_) => Subject::object(object),
                _ if !render::is_generated(object) && holds_data(object) => Subject::object(object),
                _ => continue,
            };
            departures.push(Departure { folder, what, why: consequence(object, tool) });
        }
    }
    departures
}

/// Whether deleting it can lose something that the next render does not bring back.
pub fn holds_data(object: &Object) -> bool {
    let is_operand = !schema::is_builtin_group(object.group()) && !crate::bundle::olm_installs(object.kind());
    let kinds = ["Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret", "StatefulSet"];
    is_operand || kinds.contains(&object.kind())
}

fn consequence(object: &Object, tool: &Tool) -> &'static str {
    if render::is_pruned(object, tool) {
        "a sync that prunes deletes it"
    } else {
        "it stays in the cluster, but is no longer managed here"
    }
}

pub(super) fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let tool = new.config.map_or(&Tool::Unstated, |config| &config.sync);
    for Departure { what, why, .. } in departures(old.rendered, new.rendered, tool) {
        findings.push(Finding::new(Class::ObjectRemoved, what, Change::IsRemoved, "").because(why));
    }
}
