//! What each operator may do, as text, Markdown and JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use super::markdown::whole_code;
use super::{JSON_VERSION, inert};
use crate::diagnostic::listed;
use crate::review::{Class, Finding, Holdings, Subject};

/// The words of a report, in one of the two formats for people.
struct Markup {
    heading: &'static str,
    subheading: &'static str,
    bullet: &'static str,
    quote: fn(&str) -> String,
}

pub fn text(operators: &[Holdings]) -> String {
    write(operators, &Markup { heading: "", subheading: "  ", bullet: "    - ", quote: |text| inert(text).into() })
}

pub fn markdown(operators: &[Holdings]) -> String {
    write(operators, &Markup { heading: "### ", subheading: "\n", bullet: "- ", quote: whole_code })
}

fn write(operators: &[Holdings], Markup { heading, subheading, bullet, quote }: &Markup) -> String {
    let mut out = String::new();
    for Holdings { name, installed, findings } in operators {
        let about = installed.map(|it| format!("{name}: {} in {}, watch: {}", it.bundle, it.namespace, it.watch));
        _ = writeln!(
            out,
            "{}{heading}{}",
            if out.is_empty() { "" } else { "\n" },
            quote(about.as_deref().unwrap_or(name))
        );
        if findings.is_empty() {
            _ = writeln!(out, "{subheading}It is granted nothing.");
        }
        for of_class in findings.chunk_by(|a, b| a.class == b.class) {
            let title = if of_class[0].class == Class::Escalation { "Can lead to more" } else { "Other permissions" };
            let mut subjects: Vec<&Subject> = Vec::new();
            for finding in of_class {
                if !subjects.contains(&&finding.subject) {
                    subjects.push(&finding.subject);
                }
            }
            for subject in subjects {
                _ = writeln!(out, "{subheading}{title}, for {}:", quote(&subject.to_string()));
                let own: Vec<&Finding> = of_class.iter().filter(|finding| finding.subject == *subject).collect();
                for alike in own.chunk_by(|a, b| (a.harm, a.why) == (b.harm, b.why)) {
                    let why = if alike[0].why.is_empty() { String::new() } else { format!("{}: ", alike[0].why) };
                    for line in folded(alike) {
                        _ = writeln!(out, "{bullet}{why}{}", quote(&line));
                    }
                }
            }
        }
    }
    out
}

/// One line for all the targets that have the same verbs in the same scope: cluster-wide first, and writing before reading.
fn folded(findings: &[&Finding]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut targets: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for finding in findings {
        match &finding.permission {
            Some(grant) => {
                targets.entry((&grant.namespaces, grant.only_reads(), &grant.verbs)).or_default().push(&grant.target);
            }
            None => lines.push(finding.detail.clone()),
        }
    }
    for ((namespaces, _, verbs), targets) in targets {
        let scope = if namespaces == &["*"] { "cluster-wide".into() } else { format!("in {}", listed(namespaces)) };
        lines.push(format!("{scope}, {} on {}", verbs.join(", "), targets.join(", ")));
    }
    lines
}

pub fn json(operators: &[Holdings]) -> String {
    let permission = |finding: &Finding| {
        let mut entry = json!({
            "subject": finding.subject,
            "detail": finding.detail,
            "escalation": finding.class == Class::Escalation,
            "harm": finding.harm,
            "why": finding.why,
        });
        if let Some(grant) = &finding.permission {
            entry["permission"] = json!(grant);
        }
        entry
    };
    let operator = |Holdings { name, installed, findings }: &Holdings| {
        json!({
            "name": name,
            "bundle": installed.map(|it| &it.bundle),
            "namespace": installed.map(|it| &it.namespace),
            "permissions": findings.iter().map(permission).collect::<Value>(),
        })
    };
    super::json(&json!({"version": JSON_VERSION, "operators": operators.iter().map(operator).collect::<Value>()}))
}
