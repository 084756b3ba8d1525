//! The rules in `x-kubernetes-validations`, and a value as they see it.
//!
//! `kube-cel` supplies the functions. Its own validator is of no use here: it hides fields such as `namespace` and
//! `max_size` from `has()`, and so refuses objects that the API server accepts.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube_cel::cel::{self, functions};

use super::cel::{Expression, Scope};
use super::fault::{Fault, Problem};
use super::schema::schema_of;
use crate::yaml::{Node, Value};

/// A field with one of these names is `__NAME__` in a rule. Since Kubernetes 1.31 it is `NAME` too.
const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// The faults by the schema's own rules. `node` is pruned, and has its defaults.
pub fn faults(node: &Node, schema: &Node, path: &str) -> Vec<Fault> {
    let rules = schema["x-kubernetes-validations"].items();
    if rules.is_empty() || node.is_null() {
        return Vec::new();
    }
    let scope = Scope::new(to_cel(node, schema));
    let fault = |rule: &Node| {
        let problem = problem(rule, &scope)?;
        let verb = if problem == Problem::Invalid { "breaks" } else { "is not checked against" };
        let what = format!("{verb} the rule `{}`", on_one_line(&rule["rule"]));
        // `messageExpression` is never evaluated, since it quotes the object.
        let message =
            Some(on_one_line(&rule["message"])).filter(|text| !text.is_empty() && problem == Problem::Invalid);
        Some(Fault::new(problem, node, path, what).hinting(message))
    };
    rules.iter().filter_map(fault).collect()
}

fn problem(rule: &Node, scope: &Scope) -> Option<Problem> {
    let Some(expression) = Expression::of(rule["rule"].str()) else { return Some(Problem::Unchecked) };
    if expression.reads_old_self {
        let binds_a_create = rule["optionalOldSelf"].is_true();
        return Some(if binds_a_create { Problem::Unchecked } else { Problem::UpdateRule });
    }
    match expression.holds(scope) {
        Some(true) => None,
        Some(false) => Some(Problem::Invalid),
        None => Some(Problem::Unchecked),
    }
}

fn on_one_line(text: &Node) -> String {
    text.str().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn to_cel(node: &Node, schema: &Node) -> cel::Value {
    match &node.value {
        Value::Null(_) => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(_) => match node.int().filter(|_| schema["type"].str() != "number") {
            Some(whole) => whole.into(),
            None => node.float().into(),
        },
        Value::Text(text) => formatted(text, schema["format"].str()).unwrap_or_else(|| text.as_str().into()),
        Value::List(items) => items.iter().map(|item| to_cel(item, &schema["items"])).collect::<Vec<_>>().into(),
        Value::Map(_) => entries(node, schema).into(),
    }
}

fn formatted(text: &str, format: &str) -> Option<cel::Value> {
    match format {
        "byte" => BASE64_STANDARD.decode(text).ok().map(Into::into),
        "date" => functions::timestamp(Arc::new(format!("{text}T00:00:00Z"))).ok(),
        "date-time" => functions::timestamp(Arc::new(text.into())).ok(),
        "duration" => functions::duration(Arc::new(text.into())).ok(),
        _ => None,
    }
}

fn entries(node: &Node, schema: &Node) -> HashMap<String, cel::Value> {
    let has_fields = !schema["additionalProperties"].is_map();
    let mut entries = HashMap::new();
    // A field that is null counts as absent.
    for (key, value) in node.entries().filter(|(_, value)| !(has_fields && value.is_null())) {
        let value = to_cel(value, schema_of(schema, key).unwrap_or(&Node::default()));
        if has_fields && RESERVED.contains(&key) {
            entries.insert(format!("__{key}__"), value.clone());
        }
        entries.insert(if has_fields { escaped(key) } else { key.into() }, value);
    }
    entries
}

fn escaped(field: &str) -> String {
    field.replace("__", "__underscores__").replace('.', "__dot__").replace('-', "__dash__").replace('/', "__slash__")
}
