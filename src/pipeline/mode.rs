//! What a run may read and write.

use crate::checks::Depth;

/// What a command does with a cluster's render.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It writes the directory and the lock.
    Write,
    /// It says whether a write would change anything.
    Compare,
    /// It reports all that a write would meet, with every rule on.
    Check,
    /// It shows a reviewer what a write would do.
    Review,
    /// It hands the render to a live cluster, or asks whether that can be done.
    Migrate,
    /// It prints the objects, and writes the lock.
    Stream,
    /// It prints the objects for kustomize, and touches no file.
    Plugin,
    /// It makes a chart of one bundle, and knows no earlier render.
    Chart,
    /// It answers a question, or moves the lock, and leaves the directory alone.
    Inspect,
}

/// Where a cluster's settings come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Config,
    /// With `--bundle` there is no config file, and names come from the package.
    OneBundle {
        has_lock: bool,
    },
}

/// What the output directory is to a run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stance {
    /// The run writes the directory, or shows what writing it would do.
    Writes,
    /// The run leaves the directory alone, but must not drift from it.
    Follows,
    Ignores,
}

impl Mode {
    pub(super) fn stance(self, origin: Origin) -> Stance {
        match (self, origin) {
            (Self::Plugin | Self::Chart, _) | (Self::Check, Origin::OneBundle { .. }) => Stance::Ignores,
            (Self::Write | Self::Compare | Self::Check | Self::Review | Self::Migrate, _) => Stance::Writes,
            (Self::Stream | Self::Inspect, _) => Stance::Follows,
        }
    }

    /// Whether a refusal stops the run. People decide by what the others report.
    pub(super) fn refuses(self) -> bool {
        !matches!(self, Self::Review | Self::Inspect)
    }

    pub(super) fn depth(self) -> Depth {
        if self == Self::Check { Depth::Thorough } else { Depth::Basic }
    }
}

impl Origin {
    pub(super) fn keeps_lock(self) -> bool {
        self != Self::OneBundle { has_lock: false }
    }
}
