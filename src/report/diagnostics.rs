//! Diagnostics as text, JSON and GitHub annotations.

use std::fmt::Write;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::{Value, json};

use super::{JSON_VERSION, inert};
use crate::diagnostic::{Diagnostic, Place, Severity, listed};

/// The most characters that are shown on either side of a place. A file may be one long line.
const REACH: usize = 300;

/// With colour codes, which the output stream strips unless it is a terminal. `line_at` reads a place's source line.
pub fn text(diagnostics: &[Diagnostic], mut line_at: impl FnMut(&Place) -> Option<String>) -> String {
    let renderer = Renderer::styled();
    let mut out = String::new();
    for diagnostic in diagnostics {
        let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        // The bar keeps a later line from reading as a command to a CI runner.
        let message = diagnostic.message.split('\n').map(inert).collect::<Vec<_>>().join("\n| ");
        let mut group = Group::with_title(level.primary_title(message).id(diagnostic.id.slug()));
        let places = [
            (Some(&diagnostic.place), AnnotationKind::Primary),
            (diagnostic.other.as_deref(), AnnotationKind::Context),
        ];
        let mut has_excerpt = false;
        for (place, kind) in places {
            if let Some(place) = place.filter(|place| !place.file.is_empty()) {
                let excerpt = line_at(place).and_then(|line| excerpt(place, line, kind));
                has_excerpt |= excerpt.is_some();
                group = match excerpt {
                    Some(excerpt) => group.element(excerpt),
                    None => group.element(Origin::path(inert(&place.to_string()).into_owned())),
                };
            }
        }
        let clusters = clusters(diagnostic).map(|clusters| Level::NOTE.message(inert(&clusters).into_owned()));
        group = group.elements(clusters).element(Level::HELP.message(inert(&diagnostic.help)));
        // The margin is as wide as the line numbers, so with none the arrow would touch the edge.
        let line_start = if has_excerpt { "\n" } else { "\n " };
        _ = writeln!(out, "{}", renderer.render(&[group]).replace('\n', line_start));
        for line in &diagnostic.lines {
            _ = writeln!(out, "{}", inert(line));
        }
        out.push('\n');
    }
    out
}

fn excerpt(place: &Place, mut line: String, kind: AnnotationKind) -> Option<Snippet<'_, Annotation<'_>>> {
    let column = place.pos.column.saturating_sub(1) as usize;
    // What `inert` would change is left out whole, so that the column stays true.
    if column > REACH || inert(&line.replace('\t', " ")).len() != line.len() {
        return None;
    }
    let (start, _) = line.char_indices().nth(column)?;
    line.truncate(line.floor_char_boundary(start + REACH));
    let word = line[start..].split([' ', ',', '}', ']']).next().unwrap_or_default().trim_end_matches(':');
    let annotation = kind.span(start..start + word.len());
    Some(Snippet::source(line).path(inert(&place.file)).line_start(place.pos.line as usize).annotation(annotation))
}

/// In a fleet, which clusters a diagnostic is about.
fn clusters(diagnostic: &Diagnostic) -> Option<String> {
    let noun = if diagnostic.clusters.len() == 1 { "cluster" } else { "clusters" };
    (!diagnostic.clusters.is_empty()).then(|| format!("in the {noun} {}", listed(&diagnostic.clusters)))
}

/// All that a diagnostic says but its place, for formats that have one field for it.
pub(super) fn whole_message(diagnostic: &Diagnostic) -> String {
    let clusters = clusters(diagnostic).map(|clusters| format!("\nnote: {clusters}")).unwrap_or_default();
    format!("{}{clusters}\nhelp: {}", diagnostic.message, whole_help(diagnostic))
}

pub fn whole_help(diagnostic: &Diagnostic) -> String {
    diagnostic.lines.iter().fold(diagnostic.help.clone(), |help, line| help + "\n" + line)
}

pub fn json(diagnostics: &[Diagnostic]) -> Value {
    let entry = |d: &Diagnostic| {
        let known = |number: u32| (number > 0).then_some(number);
        json!({
            "id": d.id.slug(),
            "severity": d.severity.name(),
            "file": Some(&*d.place.file).filter(|file| !file.is_empty()),
            "line": known(d.place.pos.line),
            "column": known(d.place.pos.column),
            "message": d.message,
            "help": whole_help(d),
            "clusters": d.clusters,
        })
    };
    json!({"version": JSON_VERSION, "diagnostics": diagnostics.iter().map(entry).collect::<Value>()})
}

pub fn github(diagnostics: &[Diagnostic]) -> String {
    let data = |text: &str| inert(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned();
    let mut out = String::new();
    for d in diagnostics {
        _ = write!(out, "::{} ", d.severity.name());
        if !d.place.file.is_empty() {
            _ = write!(out, "file={},", data(&d.place.file).replace(':', "%3A").replace(',', "%2C"));
        }
        if d.place.pos.line > 0 {
            _ = write!(out, "line={},col={},", d.place.pos.line, d.place.pos.column);
        }
        _ = writeln!(out, "title={}::{}", d.id.slug(), data(&whole_message(d)));
    }
    out
}
