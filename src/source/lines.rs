//! The source lines that diagnostics show. They are read only when there is something to report.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use memchr::{memchr_iter, memmem, memrchr};

use super::disk;
use crate::diagnostic::Place;
use crate::yaml;

/// The text of each input that is not a file, by the name that places give it.
static STREAMS: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());

/// A file that has changed since, such as the lock, no longer has the lines that were read.
pub static RUN_STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

pub fn remember(name: &str, bytes: &[u8]) {
    STREAMS.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), bytes.into());
}

/// Holds the file that it read last, since diagnostics come sorted by file.
#[derive(Default)]
pub struct Lines {
    file: String,
    text: String,
    /// Where each line starts, and each document.
    row_starts: Vec<usize>,
    document_starts: Vec<usize>,
    /// Whether a document holds a secret, by its number.
    is_secret: HashMap<usize, bool>,
}

impl Lines {
    /// `None` also for a line that may hold a secret: diagnostics end up in CI logs.
    pub fn at(&mut self, place: &Place) -> Option<String> {
        let index = (place.pos.line as usize).checked_sub(1)?;
        if self.file != *place.file {
            *self = Self::new(&place.file, read(place).unwrap_or_default());
        }
        let is_secret = self.is_secret(*self.row_starts.get(index)?);
        let line = self.line(index)?;
        let before = index.checked_sub(1).and_then(|before| self.line(before)).unwrap_or_default();
        let is_login = line.contains('@') && before.to_lowercase().contains("proxy");
        let is_value_of_password = before.contains("name") && (has_password(before) || is_login);
        (!is_secret && !has_password(line) && !is_value_of_password).then(|| line.into())
    }

    fn new(file: &str, text: String) -> Self {
        let lines: Vec<usize> = [0].into_iter().chain(memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        let documents = lines.iter().copied().filter(|at| *at == 0 || text[*at..].starts_with("---")).collect();
        Self { file: file.into(), text, row_starts: lines, document_starts: documents, is_secret: HashMap::new() }
    }

    fn line(&self, index: usize) -> Option<&str> {
        self.text[*self.row_starts.get(index)?..].lines().next()
    }

    /// Of the document around this offset.
    fn is_secret(&mut self, offset: usize) -> bool {
        let next = self.document_starts.partition_point(|start| *start <= offset);
        let document =
            &self.text[self.document_starts[next - 1]..*self.document_starts.get(next).unwrap_or(&self.text.len())];
        *self.is_secret.entry(next).or_insert_with(|| holds_a_secret(document))
    }
}

fn read(place: &Place) -> Option<String> {
    let path = Path::new(&*place.file);
    let on_disk = || {
        let is_as_read =
            path.metadata().is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|at| at <= *RUN_STARTED));
        is_as_read.then(|| disk::read(path).ok()).flatten()
    };
    let remembered = STREAMS.lock().unwrap_or_else(PoisonError::into_inner).get(&*place.file).cloned();
    let bytes = remembered.or_else(on_disk)?;
    Some(yaml::decode(&bytes, place).ok()?.into_owned())
}

fn holds_a_secret(document: &str) -> bool {
    let is_kind = |line: &str| {
        let bare = line.replace([' ', '"', '\''], "");
        bare.split(['{', ',', '}', '#'])
            .any(|entry| matches!(entry.trim_start_matches('-'), "kind:Secret" | "kind:SecretList"))
    };
    let bytes = document.as_bytes();
    let mut done = 0;
    for at in memmem::find_iter(bytes, b"Secret") {
        if at >= done {
            let start = memrchr(b'\n', &bytes[..at]).map_or(0, |before| before + 1);
            let line = document[start..].lines().next().unwrap_or_default();
            done = start + line.len();
            if is_kind(line) {
                return true;
            }
        }
    }
    memmem::find(bytes, b"PRIVATE KEY").is_some()
}

fn has_password(line: &str) -> bool {
    let line = line.to_lowercase();
    let in_url =
        line.split("://").skip(1).any(|rest| rest.split(['/', ' ']).next().is_some_and(|host| host.contains('@')));
    let is_proxy_login = line.contains("proxy") && line.contains('@');
    in_url
        || is_proxy_login
        || ["password", "passwd", "token", "apikey", "api_key", "secretkey", "secret_key"]
            .iter()
            .any(|word| line.contains(word))
}
