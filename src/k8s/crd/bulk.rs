//! Which schemas of a bundle's CRDs need no tree: those that conform as they are, and are stored as they are.

use std::sync::LazyLock;

use crate::diagnostic::{Diagnostics, Place};
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::Shape;
use crate::k8s::{Object, stored};
use crate::yaml::{Bulk, Guide, Node, map};

static SCHEMA: LazyLock<Shape> = LazyLock::new(|| Shape::named("apiextensions.v1.JSONSchemaProps"));

/// Each `spec.versions[].schema.openAPIV3Schema`. They are nine tenths of what bundles hold.
pub fn schemas() -> Bulk<'static> {
    Bulk { key: "openAPIV3Schema", depth: 4, guide: &*SCHEMA }
}

/// Holds the schemas that were read as trees as bulk too, so that the clusters of a fleet share their text. The CRD has
/// been conformed.
pub fn hold_schemas(crd: &mut Object) {
    let bulk = schemas();
    for version in crd.body.path_mut(&["spec", "versions"]).into_iter().flat_map(Node::children_mut) {
        if let Some(schema) = version.path_mut(&["schema", bulk.key]).filter(|schema| stored::is_kept(schema, &SCHEMA))
        {
            bulk.hold(schema);
        }
    }
}

impl Guide for Shape {
    fn inner(&self, key: &str) -> Option<&dyn Guide> {
        match self.field(key) {
            inner @ (Shape::Struct { .. } | Shape::Map(_)) => Some(inner),
            _ => None,
        }
    }

    fn admits(&self, key: &str, value: &Node) -> bool {
        // Nearly all values are a `type` or a `description`.
        if value.text().is_some() && matches!(self.field(key), Shape::Text) {
            return true;
        }
        let mut entry = map! { key => value };
        let mut found = Diagnostics::default();
        conform(&mut entry, self, Mode::Faithful, &Place::default(), &mut found);
        found.sorted().is_empty() && stored::is_kept(&entry, self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Diagnostic;
    use crate::yaml;

    /// A CRD with this schema under the field `size`, in each of two versions.
    fn crd(field: &str) -> String {
        let field = field.replace('\n', "\n            ");
        let schema = format!("      openAPIV3Schema:\n        properties:\n          size:\n            {field}\n");
        let head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  versions:\n";
        format!("{head}  - schema:\n{schema}    name: v1\n  - schema:\n{schema}    name: v2\n")
    }

    fn is_bulk(crd: &Object) -> bool {
        crd.spec()["versions"].items().iter().all(|version| version["schema"]["openAPIV3Schema"].bulk().is_some())
    }

    /// What is written for a bundle's CRD, and what is reported.
    fn rendered(mut crd: Object, hold: fn(&mut Object)) -> (String, Vec<Diagnostic>) {
        let mut found = Diagnostics::default();
        let shape = Shape::of(crd.api_version(), crd.kind());
        conform(&mut crd.body, &shape, Mode::Faithful, &crd.place, &mut found);
        hold(&mut crd);
        stored::normalize(&mut crd);
        (yaml::stream([&crd.body]), found.sorted())
    }

    /// Returns whether the schemas needed no tree.
    fn assert_renders_as_a_tree_does(field: &str) -> bool {
        let (text, place) = (crd(field), Place::file("crd.yaml"));
        let mut found = Diagnostics::default();
        let as_tree = yaml::load(text.as_bytes(), &place, &mut found).unwrap().remove(0);
        let as_bulk = yaml::load_around(schemas(), text.as_bytes(), &place, &mut found).unwrap().remove(0);
        let [as_tree, as_bulk] = [as_tree, as_bulk].map(|body| Object::new(body, &place));
        let needed_no_tree = is_bulk(&as_bulk);
        assert_eq!(rendered(as_bulk.clone(), hold_schemas), rendered(as_tree.clone(), |_| {}), "{field}");
        assert_eq!(as_bulk, as_tree, "{field}");
        needed_no_tree
    }

    #[test]
    fn what_generators_write_needs_no_tree() {
        let long = format!("description: {}\ntype: string", "word ".repeat(100));
        let fields = [
            "type: string",
            "default: 0x10\nformat: int32\nminimum: 0\ntype: integer",
            "description: |-\n  Two\n  lines: of text\nenum:\n- 'on'\n- null",
            "anyOf:\n- type: integer\n- type: string\npattern: ^(\\+|-)?$",
            "additionalProperties: false\nitems: {}",
            "properties:\n  Zone:\n    type: string\n  'y':\n    type: string",
            "default:\n  openAPIV3Schema:\n    type: string",
            &long,
        ];
        for field in fields {
            assert!(assert_renders_as_a_tree_does(field), "{field}");
        }
    }

    #[test]
    fn what_is_sorted_repaired_reported_or_dropped_is_read_as_a_tree() {
        let fields = [
            "type: integer\nformat: int32",
            "Type: string",
            "type: string\nunit: bytes",
            "description: 1.0",
            "description: ''",
            "description:",
            "maxItems: '3'",
            "nullable: false",
            "required: []",
            "required:\n  name: 1",
            "properties: {}",
            "properties:\n  name: string",
            "anyOf:\n- type: string\n  nullable: false",
            "x-kubernetes-validations:\n- rule: self > 0\n  severity: high",
            "type: string\ntype: integer",
        ];
        for field in fields {
            assert!(!assert_renders_as_a_tree_does(field), "{field}");
        }
    }
}
