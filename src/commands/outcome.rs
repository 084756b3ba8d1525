//! What a command has to say, and the one place where it is printed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Result, counted};
use crate::pipeline::{Cluster, Fleet};
use crate::source::lines::Lines;
use crate::{parallel, report};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Done = 0,
    No = 1,
    Failed = 2,
}

#[derive(Default)]
pub struct Outcome {
    /// For stdout.
    pub result: String,
    /// Whether `result` has colour codes, to be stripped unless stdout is a terminal.
    pub styled: bool,
    /// For stderr, like the lines of `notes`. An error here also fails the command.
    pub found: Diagnostics,
    pub notes: Vec<String>,
    /// What the user must do by hand. It comes last, and nothing silences it.
    pub steps: Vec<String>,
    pub status: Status,
}

impl Outcome {
    pub fn printing(result: impl Into<String>) -> Self {
        Self { result: result.into(), ..Self::default() }
    }

    pub fn noting(note: String) -> Self {
        Self { notes: vec![note], ..Self::default() }
    }

    pub fn usage(message: impl Into<String>, help: impl Into<String>) -> Self {
        Id::Usage.at(Place::default(), message, help).into()
    }

    /// The outcome of `step`, or of its failure, with whatever it reported.
    pub fn of(step: impl FnOnce(&mut Diagnostics) -> Option<Self>) -> Self {
        let mut found = Diagnostics::default();
        let mut outcome = step(&mut found).unwrap_or_else(|| Self { status: Status::Failed, ..Self::default() });
        outcome.found.append(found);
        outcome
    }

    /// The outcomes of `job` for each cluster, joined.
    pub fn of_fleet(fleet: Fleet, job: impl Fn(&Cluster, &mut Diagnostics) -> Option<Self> + Sync) -> Self {
        let failed = || Self { status: Status::Failed, ..Self::default() };
        let (outcomes, found) = fleet.gather(|cluster, found| Some(job(cluster, found).unwrap_or_else(failed)));
        outcomes.into_iter().map(|(_, outcome)| outcome).fold(Self { found, ..Self::default() }, Self::join)
    }

    /// The answer of `--check`, given what `command` would do to each file.
    pub fn of_staleness(root: &Path, stale: impl Iterator<Item = (&'static str, PathBuf)>, command: &str) -> Self {
        let root = root.display();
        let lines: Vec<String> =
            stale.map(|(verb, path)| format!("{verb} {}\n", report::inert(&path.to_string_lossy()))).collect();
        if lines.is_empty() {
            return Self::noting(format!("{root} is up to date"));
        }
        let note = format!("{root} is stale in {}; run `olmrender {command}`", counted(lines.len(), "file"));
        Self { result: lines.concat(), status: Status::No, ..Self::noting(note) }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.result += &other.result;
        self.styled |= other.styled;
        self.found.append(other.found);
        self.notes.extend(other.notes);
        self.steps.extend(other.steps);
        self.status = self.status.max(other.status);
        self
    }

    pub fn finish(mut self) -> ExitCode {
        let bytes = self.result.as_bytes();
        let written =
            if self.styled { anstream::stdout().lock().write_all(bytes) } else { io::stdout().lock().write_all(bytes) };
        // A reader that has seen enough, such as `head`, is no failure, and needs no summary either.
        match written.and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.notes.clear(),
            Err(error) => self.found.add(
                Id::Io,
                Place::default(),
                format!("cannot write to stdout: {error}"),
                "check where it leads",
            ),
            Ok(()) => {}
        }
        let status = if self.found.failed() { Status::Failed } else { self.status };
        let mut text = as_text(&self.found.sorted());
        for note in self.notes.iter().chain(&self.steps) {
            text += &report::inert(note);
            text.push('\n');
        }
        print_to_stderr(text);
        ExitCode::from(status as u8)
    }
}

/// Diagnostics for people, each with its source line.
pub fn as_text(diagnostics: &[Diagnostic]) -> String {
    let by_file: Vec<_> = diagnostics.chunk_by(|a, b| a.place.file == b.place.file).collect();
    let of_file = |diagnostics: &&[Diagnostic]| {
        let mut lines = Lines::default();
        report::diagnostics::text(diagnostics, |place| lines.at(place))
    };
    parallel::map(&by_file, of_file).concat()
}

/// For a command that takes long enough for the user to follow it. A reader that has gone must not stop that.
pub fn say_now(line: &str) {
    _ = writeln!(io::stdout(), "{}", report::inert(line));
}

/// Prints what has been found so far, ahead of a change that it warns of.
pub fn report_now(found: &mut Diagnostics) {
    print_to_stderr(as_text(&std::mem::take(found).sorted()));
}

fn print_to_stderr(mut text: String) {
    // Stripping up front makes this one write, not one for each run of plain text.
    if anstream::AutoStream::choice(&io::stderr()) == anstream::ColorChoice::Never {
        text = anstream::adapter::strip_str(&text).to_string();
    }
    _ = anstream::stderr().write_all(text.as_bytes());
}

impl From<Diagnostic> for Outcome {
    fn from(error: Diagnostic) -> Self {
        Self::of(|found| found.take(Err(error)))
    }
}

impl From<Result<Outcome>> for Outcome {
    fn from(result: Result<Self>) -> Self {
        result.unwrap_or_else(Self::from)
    }
}
