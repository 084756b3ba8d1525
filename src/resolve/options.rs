//! What one resolution may do to the lock.

use super::peer::Peer;

pub struct Options {
    pub mode: LockMode,
    /// Allows a move that has no upgrade edge.
    pub force: bool,
    /// How the user can bring the lock up to date.
    pub lock_help: String,
}

pub enum LockMode {
    /// The lock must already have every answer.
    Frozen,
    /// There is no lock and none is written, so only what cannot move is allowed.
    Absent,
    /// The lock is followed, and extended where the config has changed.
    Extend,
    Update(Update),
}

pub struct Update {
    pub reach: Reach,
    /// The cluster whose bundles are the goal, in place of each channel's head.
    pub peer: Option<Box<Peer>>,
    /// The operators or packages to move, or none for all.
    pub only: Vec<String>,
    /// Choose, but fetch no bundle that was chosen. The lock that results is not fit to be written.
    pub dry_run: bool,
}

/// How far `update` goes toward its goal.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    OneEdge,
    Latest,
}

impl Options {
    pub fn update(&self) -> Option<&Update> {
        match &self.mode {
            LockMode::Update(update) => Some(update),
            _ => None,
        }
    }

    pub fn peer(&self) -> Option<&Peer> {
        self.update()?.peer.as_deref()
    }

    pub fn reaches(&self, reach: Reach) -> bool {
        self.update().is_some_and(|update| update.reach == reach)
    }

    pub fn is_dry_run(&self) -> bool {
        self.update().is_some_and(|update| update.dry_run)
    }

    /// Whether `update` is to move the operator with this name or package.
    pub fn updates(&self, name: &str, package: &str) -> bool {
        let is_named = |asked: &String| asked == name || asked == package;
        self.update().is_some_and(|update| update.only.is_empty() || update.only.iter().any(is_named))
    }
}
