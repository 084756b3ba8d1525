//! Keeps the manual true: it names what the binary has, no less and no more.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::support::*;

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

/// The first group of each match.
fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|captures| captures[1].to_owned()).collect()
}

#[test]
fn the_command_reference_has_every_command_and_flag() {
    let project = Project::new();
    let page = read("docs/commands.md");
    let section = |heading: &str| {
        page.split("\n## ")
            .find(|section| section.starts_with(&format!("{heading}\n")))
            .unwrap_or_else(|| panic!("no section for {heading}"))
    };
    let flags = |text: &str| found(r"(--[a-z][a-z-]+)", text);
    let mut pending = vec![String::new()];
    let mut all = BTreeSet::new();
    while let Some(command) = pending.pop() {
        let help = project.run(&format!("{command} -h")).ok().stdout;
        if let Some((_, commands)) = help.split_once("Commands:") {
            pending.extend(
                found(r"(?m)^  ([a-z][a-z-]+) ", commands)
                    .iter()
                    .filter(|name| *name != "help")
                    .map(|name| format!("{command} {name}")),
            );
            continue;
        }
        let shared = if help.contains("[CONFIG]") { section("Flags for reading configs") } else { "" };
        let documented = flags(&format!("--help {shared} {}", section(command.trim())));
        assert_eq!(flags(&help).difference(&documented).next(), None, "{command}");
        all.extend(flags(&help));
    }
    assert_eq!(flags(&page).difference(&all).next(), None);
}

#[test]
fn the_config_reference_has_every_key() {
    fn paths(schema: &Value, above: &str, all: &mut BTreeSet<String>) {
        for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
            all.insert(format!("{above}{key}"));
            paths(inner, &format!("{above}{key}."), all);
            paths(&inner["items"], &format!("{above}{key}[]."), all);
        }
    }
    let page = read("docs/config.md");
    let mut all = BTreeSet::from(["metadata.name".to_owned()]);
    paths(&Project::new().run("schema").ok().json()["properties"]["spec"], "", &mut all);
    let all: BTreeSet<String> = all.iter().map(|path| path.trim_start_matches("operators[].").into()).collect();
    let rows = found(r"(?m)^\| `([\w.\[\]]+)` \|", page.split("## Exclude and patches").next().unwrap());
    assert_eq!(rows.difference(&all).next(), None);
    for path in &all {
        let key = path.rsplit('.').next().unwrap();
        let has_rows = rows
            .iter()
            .any(|row| row == path || row.starts_with(&format!("{path}.")) || row.starts_with(&format!("{path}[]")));
        let described_in_text = (path.contains('.') || path == "operators") && page.contains(&format!("`{key}"));
        assert!(has_rows || described_in_text, "{path}");
    }
}

#[test]
fn the_diagnostics_page_has_every_id_under_its_severity() {
    let source = read("src/diagnostic/id.rs");
    let page = read("docs/diagnostics.md");
    let in_source = Regex::new(r"    (Refusal|Warning) \{").unwrap();
    let on_page = Regex::new("## (Refusals|Warnings)").unwrap();
    assert_eq!([in_source.split(&source).count(), on_page.split(&page).count()], [3, 3]);
    for (source, page) in in_source.split(&source).zip(on_page.split(&page)) {
        assert_eq!(found(r#"= "([a-z-]+)"[, ]"#, source), found(r"(?m)^\| `([a-z-]+)` \|", page));
    }
}

#[test]
fn every_link_leads_somewhere() {
    let pages = files(format!("{ROOT}/docs"))
        .into_keys()
        .map(|page| format!("docs/{page}"))
        .chain(["README.md".into(), "CHANGELOG.md".into()]);
    for page in pages {
        for link in found(r"\]\(([^)]+)\)", &read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let own = Path::new(ROOT).join(&page);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            let headings = found(r"(?m)^#+ (.+)$", &std::fs::read_to_string(&target).unwrap_or_default());
            assert!(
                target.exists()
                    && (anchor.is_empty()
                        || headings
                            .iter()
                            .any(|h| h.to_lowercase().replace(' ', "-").replace(['\'', ','], "") == anchor)),
                "{link} in {page}"
            );
        }
    }
}

#[test]
fn the_readmes_report_is_real() {
    let project = Project::new();
    let at = |version| project.operator(&fixture(&format!("bundles/lighthouse/{version}")), json!({}));
    at("0.9.0").render();
    let excerpt = found(r"(?s)```text\n(.*?)```", &read("README.md")).pop_first().unwrap();
    at("1.0.0").run("diff").ok().says(&excerpt);
}

#[test]
fn modules_import_only_from_those_below_them_in_the_architecture() {
    let page = read("docs/architecture.md");
    let table = page.split("\n## ").next().unwrap();
    let rows: Vec<BTreeSet<String>> =
        table.lines().filter_map(|line| line.split('|').nth(1)).map(|cell| found(r"`(\w+)`", cell)).collect();
    let rank = |module: &str| rows.iter().position(|row| row.contains(module));
    for (path, source) in files(format!("{ROOT}/src")) {
        let module = path.split(['/', '.']).next().unwrap();
        if matches!(module, "lib" | "main" | "fuzzing") {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("the table lacks {module}"));
        let grouped = found(r"crate::\{([^}]*)\}", &source).into_iter().flat_map(|list| found(r"(\w+)", &list));
        for imported in found(r"crate::(\w+)", &source).into_iter().chain(grouped) {
            assert!(rank(&imported).is_none_or(|theirs| theirs >= own), "{path} imports {imported}");
        }
    }
}
