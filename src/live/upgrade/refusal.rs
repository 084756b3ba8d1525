//! The server's words for a refusal, less the values that they quote.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostic::listed;

/// Whatever follows one of these is someone else's free text.
const JUDGES: [(&str, &str); 3] = [
    (r#"admission webhook "([\w.-]+)" denied"#, "the webhook $1 denies it"),
    (r"ValidatingAdmissionPolicy '([\w.-]+)'", "the policy $1 denies it"),
    (r"exceeded quota: ([\w.-]+)", "it exceeds the quota $1"),
];
const QUOTED: &str = r#""(?:[^"\\]|\\.)*""#;
const FIELD: &str = r"(?m)(?:^\* |is invalid: \[?|\): |^ +)([\w.\[\]/=,-]+): (Invalid value|Required value|Unsupported value|Duplicate value|Forbidden|Not found|Too long|Too many|field not declared in schema|expected)(.*)";

#[expect(clippy::unwrap_used, reason = "the patterns are constants")]
static PATTERNS: LazyLock<([Regex; 3], [Regex; 2])> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).unwrap();
    (JUDGES.map(|(pattern, _)| compile(pattern)), [QUOTED, FIELD].map(compile))
});

pub fn without_values(said: &str) -> String {
    let (judges, [quoted, field]) = &*PATTERNS;
    for (judge, (_, template)) in judges.iter().zip(JUDGES) {
        if let Some(found) = judge.captures(said) {
            let mut words = String::new();
            found.expand(template, &mut words);
            return words;
        }
    }
    let unquoted = quoted.replace_all(said, "");
    let fault = |found: regex::Captures| {
        let what = match &found[2] {
            _ if found[3].contains("immutable") || found[3].contains("cannot change") => "immutable".into(),
            "expected" => "wrong type".into(),
            other => other.to_lowercase(),
        };
        format!("{} ({what})", &found[1])
    };
    let faults: BTreeSet<String> = field.captures_iter(&unquoted).map(fault).collect();
    if faults.is_empty() { "`kubectl apply --server-side --dry-run=server` shows why".into() } else { listed(faults) }
}

#[cfg(test)]
mod tests {
    use super::without_values;

    #[test]
    fn only_paths_and_names_are_left() {
        let several = "The Deployment \"a\" is invalid: \n\
                       * spec.replicas: Invalid value: -1: must be greater than or equal to 0\n\
                       * spec.selector: Invalid value: {\"a\":\"x): hush: Forbidden\"}: field is immutable";
        assert_eq!(without_values(several), "spec.replicas (invalid value), spec.selector (immutable)");
        let denied =
            "Error from server: admission webhook \"a.example\" denied the request: hush is invalid: b: Too long";
        assert_eq!(without_values(denied), "the webhook a.example denies it");
        let unknown = "failed to create typed patch object (a/b; apps/v1, Kind=Deployment): .spec.c: field not declared in schema";
        assert_eq!(without_values(unknown), ".spec.c (field not declared in schema)");
        assert!(!without_values("Error from server: hush").contains("hush"));
    }
}
