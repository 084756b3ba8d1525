//! What is wrong with one field of a custom resource, or could not be checked.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::diagnostic::Pos;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    /// A strict create is refused, and an object that is already stored loses the field.
    UnknownField,
    UnservedVersion,
    Invalid,
    /// A pattern or a rule that only the API server can evaluate.
    Unchecked,
    /// A rule on `oldSelf`, which holds an update against the stored object.
    UpdateRule,
    /// The format of a text, which is not evaluated here.
    Format,
}

/// It prints as a path and words of the CRD. It never holds a value of the object, since reports are published.
#[derive(Clone, Debug, Eq)]
pub struct Fault {
    pub pos: Pos,
    pub path: String,
    pub problem: Problem,
    what: String,
    hint: Option<String>,
}

impl Fault {
    pub(super) fn new(problem: Problem, node: &Node, path: &str, what: impl Into<String>) -> Self {
        Self { pos: node.pos, path: path.into(), problem, what: what.into(), hint: None }
    }

    pub(super) fn hinting(self, hint: Option<String>) -> Self {
        Self { hint, ..self }
    }

    /// False if the field could not be checked.
    pub fn is_certain(&self) -> bool {
        !matches!(self.problem, Problem::Unchecked | Problem::UpdateRule | Problem::Format)
    }

    /// Without the line and the hint, so that two versions of an object or of a CRD can have the same fault.
    fn key(&self) -> (&str, &str) {
        (&self.path, &self.what)
    }
}

impl PartialEq for Fault {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Hash for Fault {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() { "the object" } else { &self.path };
        write!(f, "{path} {}", self.what)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}
