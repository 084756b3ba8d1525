//! CEL rules on which evaluators are apt to differ, with the API server's verdict on one object.

use super::{Value, crd, json, object};

/// Each rule, and whether [`widget`] meets it.
pub const RULES: [(&str, bool); 27] = [
    ("self.size <= 3", true),
    ("self.size > 3", false),
    ("self.mode == 'calm'", true),
    ("!has(self.mode)", false),
    ("has(self.__namespace__) && has(self.max_size) && has(self.a__dash__b)", true),
    ("has(self.namespace)", true),
    ("!has(self.max_size)", false),
    ("has(self.unset)", false),
    ("self.labels['a.b/c'] == 'x' && self.labels.all(key, key.contains('.'))", true),
    ("self.ratio / 4.0 == 0.5", true),
    ("size(self.title) == 4 && self.title.size() == 4", true),
    (r"self.title.matches('^\\w+$')", false),
    ("self.title.startsWith('ca') && self.title.upperAscii().endsWith('Fé')", true),
    ("self.wait > duration('30s')", true),
    ("self.wait > duration('1h')", false),
    ("self.since < timestamp('2021-01-01T00:00:00Z') && self.day.getFullYear() == 2020", true),
    ("size(self.blob) == 2", true),
    ("self.ports.all(a, self.ports.exists_one(b, a.name == b.name))", false),
    ("self.ports.map(port, port.number).sum() == 523", true),
    ("[has(self.size), has(self.unset)].filter(set, set).size() == 1", true),
    ("quantity(self.memory).isGreaterThan(quantity('1Gi'))", false),
    ("isURL(self.address) && url(self.address).getScheme() == 'https'", true),
    ("isCIDR(self.address) || isIP(self.address)", false),
    ("type(self.port) == string && type(self.size) == int", true),
    ("type(self.port) == int", false),
    (r"'a[&~]'.matches('^[[:alpha:]][\\w[&&~~]+[]]$')", true),
    ("self.port in [80, 443]", false),
];

/// The CRD of [`widget`], with these rules on its `spec`. The message of each is `rule-POSITION.`.
pub fn ruled_crd<'a>(rules: impl IntoIterator<Item = &'a str>) -> Value {
    let text = json!({"type": "string", "maxLength": 64});
    let formatted = |format: &str| json!({"type": "string", "format": format, "maxLength": 64});
    let port = json!({"type": "object", "properties": {"name": text, "number": {"type": "integer"}}});
    let fields = json!({
        "size": {"type": "integer"}, "ratio": {"type": "number"}, "port": {"x-kubernetes-int-or-string": true},
        "mode": {"type": "string", "default": "calm"}, "unset": {"type": "string", "nullable": true},
        "namespace": text, "max_size": text, "a-b": text, "title": text, "memory": text, "address": text,
        "wait": formatted("duration"), "since": formatted("date-time"), "day": formatted("date"), "blob": formatted("byte"),
        "labels": {"type": "object", "additionalProperties": text, "maxProperties": 8},
        "ports": {"type": "array", "items": port, "maxItems": 8},
    });
    let entry = |(position, rule)| json!({"rule": rule, "message": format!("rule-{position}.")});
    let rules: Value = rules.into_iter().enumerate().map(entry).collect();
    crd("Widget", &json!({"type": "object", "properties": fields, "x-kubernetes-validations": rules}))
}

pub fn widget() -> Value {
    let spec = json!({
        "size": 3, "ratio": 2, "port": "web", "unset": null, "namespace": "a", "max_size": "b", "a-b": "c", "title": "café",
        "memory": "512Mi", "address": "https://widget.example.test", "wait": "1m30s", "since": "2020-02-03T04:05:06Z",
        "day": "2020-02-03", "blob": "aGk=", "labels": {"a.b/c": "x"},
        "ports": [{"name": "web", "number": 80}, {"name": "web", "number": 443}],
    });
    object("example.test/v1", "Widget", "ops/db", json!({"spec": spec}))
}

/// Panics unless `report` names just the rules that [`widget`] breaks.
#[track_caller]
pub fn assert_names_broken_rules(report: &str) {
    for (position, (rule, holds)) in RULES.iter().enumerate() {
        assert_eq!(report.contains(&format!("rule-{position}.")), !holds, "{rule}\n{report}");
    }
}
