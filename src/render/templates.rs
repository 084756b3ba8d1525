//! Makes objects from the embedded templates. Templates hold shape; the callers make the decisions.

use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

use crate::diagnostic::{Id, Place, Result};
use crate::k8s::Object;
use crate::memo::Memo;
use crate::yaml::{self, Node};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// What templates have given, by template, place and values.
pub type Filled = Memo<String, Result<Vec<Object>>>;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../templates/", $name, ".yaml.j2")))),*]
    };
}

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let sources = embed![
        "api-service",
        "authority",
        "authority-issuer",
        "binding",
        "catalog-server",
        "catalog-source",
        "certificate",
        "deployment",
        "group-role",
        "issuer",
        "namespace",
        "operator-condition",
        "role",
        "service",
        "service-account",
        "user-role",
        "webhook",
    ];
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // Every value lands as JSON, so no text from a bundle can become YAML syntax.
    environment.set_auto_escape_callback(|_| AutoEscape::Json);
    environment.set_auto_reload(false);
    environment.set_loader(move |name| {
        Ok(sources.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned()))
    });
    environment
});

/// The objects of a template, labelled as ours and placed at what they were made for.
pub fn objects(template: &str, values: &Node, place: &Place) -> Result<Vec<Object>> {
    let failed = |why: String| {
        Id::Internal.at(place.clone(), format!("the {template} template failed: {why}"), "report this, with the input")
    };
    let text = TEMPLATES.get_template(template).and_then(|template| template.render(Serde(values)));
    let text = yaml::escape_json_strings(text.map_err(|error| failed(error.to_string()))? + "\n");
    let documents = yaml::read_unplaced(&text).map_err(|error| failed(error.message))?;
    let finish = |mut body: Node| {
        body.make_path(&["metadata", "labels"]).set(MANAGED_BY, "olmrender");
        Object::new(body, place)
    };
    Ok(documents.into_iter().map(finish).collect())
}

/// Whether an object came from a template, and not from a bundle or the input.
pub fn is_generated(object: &Object) -> bool {
    object.labels()[MANAGED_BY].str() == "olmrender"
}
