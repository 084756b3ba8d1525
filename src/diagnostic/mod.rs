//! What went wrong, where, and what to do about it.

mod id;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

pub use id::{Id, Lift};

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    /// Harm that only the user can consent to. It is an error in a run that hands out objects, and a warning in one
    /// that helps people decide. Until the pipeline settles that, it stops nothing.
    Refusal,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning | Self::Refusal => "warning",
            Self::Error => "error",
        }
    }
}

/// A line and column, both from 1. Zero means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pos {
    pub line: u32,
    pub column: u32,
}

impl Pos {
    pub fn new(line: usize, column: usize) -> Self {
        let clamp = |n| u32::try_from(n).unwrap_or(u32::MAX);
        Self { line: clamp(line), column: clamp(column) }
    }
}

/// A position in a file, named as the user would name it. The default place is nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    pub pos: Pos,
}

impl Place {
    pub fn file(name: impl fmt::Display) -> Self {
        Self { file: name.to_string().into(), pos: Pos::default() }
    }

    /// Another position in the same file, or this one if `pos` is unknown.
    pub fn at(&self, pos: Pos) -> Self {
        Self { file: self.file.clone(), pos: if pos.line == 0 { self.pos } else { pos } }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pos {
            Pos { line: 0, .. } => write!(f, "{}", self.file),
            Pos { line, column } => write!(f, "{}:{line}:{column}", self.file),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub severity: Severity,
    pub place: Place,
    pub id: Id,
    pub message: String,
    pub help: String,
    /// What to paste, one line each, printed as they are below the help.
    pub lines: Box<[String]>,
    /// The operator that this is about, whose `ignore` applies to it.
    pub operator: Option<Arc<str>>,
    /// Where two things clash, the place of the second.
    pub other: Option<Box<Place>>,
    /// In a run over several clusters, those that this is true of.
    pub clusters: Box<[Arc<str>]>,
}

impl Id {
    pub fn at(self, place: Place, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: self.severity(),
            place,
            id: self,
            message: message.into(),
            help: help.into(),
            lines: Box::default(),
            operator: None,
            other: None,
            clusters: Box::default(),
        }
    }
}

impl Diagnostic {
    /// Two operators with one bundle hear of its faults alike.
    fn says_the_same(&self, other: &Self) -> bool {
        (self.id, &self.place, &self.message, &self.help, &self.lines)
            == (other.id, &other.place, &other.message, &other.help, &other.lines)
    }

    pub fn with_lines(self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { lines: lines.into_iter().map(Into::into).collect(), ..self }
    }

    /// For the harmless cases of an id that is otherwise a refusal.
    pub fn only_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Makes a refusal an error that says what lifts it.
    fn enforce(&mut self, has_config: bool) {
        self.severity = Severity::Error;
        let slug = self.id.slug();
        match self.id.lift() {
            Lift::Ignore | Lift::Setting if !has_config => {
                self.help = format!(
                    "pass `--ignore {slug}` to go on as it is, or make a config with `olmrender init` to put it right"
                );
                self.lines = Box::default();
            }
            Lift::Ignore | Lift::Setting if self.lines.is_empty() => {
                let (place, indent) = match &self.operator {
                    Some(name) => (format!("to the entry of {name}"), "      "),
                    None => ("under `spec`".into(), "  "),
                };
                self.help = format!("{}; to go on as it is, add this {place}:", self.help);
                self.lines = [format!("{indent}ignore: [{slug}]")].into();
            }
            _ => {}
        }
    }

    pub fn clashing_with(self, other: &Place) -> Self {
        Self { other: Some(Box::new(other.clone())), ..self }
    }

    /// Points a diagnostic that has no place of its own at the setting that led to it.
    pub fn or_at(mut self, place: &Place) -> Self {
        if self.place.file.is_empty() {
            self.place = place.clone();
        }
        self
    }
}

/// Collects problems, so that one run reports all of them.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn add(&mut self, id: Id, place: Place, message: impl Into<String>, help: impl Into<String>) {
        self.push(id.at(place, message, help));
    }

    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// The value, or `None` once the error is recorded.
    pub fn take<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// Runs `step`, and keeps its value only if it reported no error.
    pub fn strictly<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut found = Self::default();
        let value = step(&mut found).filter(|_| !found.failed());
        self.append(found);
        value
    }

    pub fn has(&self, id: Id) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.id == id)
    }

    pub fn failed(&self) -> bool {
        self.0.iter().any(|d| d.severity == Severity::Error)
    }

    /// Runs `step`, and notes that what it reports is about this operator.
    pub fn about<T>(&mut self, operator: &str, step: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.0.len();
        let value = step(self);
        for diagnostic in &mut self.0[before..] {
            diagnostic.operator.get_or_insert_with(|| operator.into());
        }
        value
    }

    /// Adds a diagnostic that is about this operator, if there is one.
    pub fn push_about(&mut self, operator: Option<&str>, diagnostic: Diagnostic) {
        self.push(Diagnostic { operator: operator.map(Into::into), ..diagnostic });
    }

    pub fn retain(&mut self, keep: impl FnMut(&Diagnostic) -> bool) {
        self.0.retain(keep);
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Diagnostic> {
        self.0.iter_mut()
    }

    pub fn name_cluster(&mut self, cluster: &str) {
        let name: Arc<str> = cluster.into();
        self.0.iter_mut().for_each(|diagnostic| diagnostic.clusters = [name.clone()].into());
    }

    /// With `--bundle` there is no config to paste anything into.
    pub fn enforce_refusals(&mut self, has_config: bool) {
        for refusal in self.0.iter_mut().filter(|diagnostic| diagnostic.severity == Severity::Refusal) {
            refusal.enforce(has_config);
        }
    }

    pub fn deny_warnings(&mut self) {
        for diagnostic in &mut self.0 {
            diagnostic.severity = Severity::Error;
        }
    }

    pub fn or_at(self, place: &Place) -> Self {
        Self(self.0.into_iter().map(|d| d.or_at(place)).collect())
    }

    /// Each problem once, by place, with errors last so that they stay on screen.
    pub fn sorted(mut self) -> Vec<Diagnostic> {
        self.0.sort();
        let merge = |alike: &[Diagnostic]| {
            let clusters: BTreeSet<_> = alike.iter().flat_map(|diagnostic| &diagnostic.clusters).cloned().collect();
            Diagnostic { clusters: clusters.into_iter().collect(), ..alike[0].clone() }
        };
        self.0.chunk_by(|a, b| a.severity == b.severity && a.says_the_same(b)).map(merge).collect()
    }
}

/// The candidate that `word` is a slip for: one with a few letters changed, or that it is a large part of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::osa_distance(&word, &candidate);
        let is_slip = edits <= (word.len().max(candidate.len()) / 4).clamp(1, 3);
        let is_part =
            word.len().min(candidate.len()) >= 4 && (candidate.starts_with(&word) || word.starts_with(&candidate));
        (is_slip || is_part).then_some(edits)
    };
    candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(candidate)?, candidate)))
        .min()
        .map(|(_, candidate)| candidate)
}

/// Help for a word that is not among the candidates: the near one, or else `otherwise`.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    otherwise: impl Into<String>,
) -> String {
    nearest(word, candidates).map_or_else(|| otherwise.into(), |near| format!("did you mean `{near}`?"))
}

/// Words joined by commas for a message, cut short when there are many.
pub fn listed(words: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const MOST: usize = 30;
    let mut words = words.into_iter();
    let shown = words.by_ref().take(MOST).map(|word| word.to_string()).collect::<Vec<_>>().join(", ");
    match words.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A count with its noun: "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
