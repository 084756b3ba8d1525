//! What can happen to the subject of a finding.

use serde::Serialize;

macro_rules! changes {
    ($($name:ident = $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub enum Change {
            $(#[serde(rename = $words)] $name,)*
        }

        impl Change {
            pub fn words(self) -> &'static str {
                match self { $(Self::$name => $words,)* }
            }
        }
    };
}

// Programs read these words in JSON, and users have committed them in `accept` entries: they must not change.
changes! {
    // Of anything.
    Adds = "adds",
    Changes = "changes",
    Drops = "drops",
    IsAdded = "is added",
    IsAddedFor = "is added for",
    IsRemoved = "is removed",
    IsRenamed = "is renamed to",
    IsReplaced = "is replaced by",
    // Of an operator.
    IsInstalled = "is installed",
    IsUninstalled = "is uninstalled",
    Moves = "moves",
    NeedsApi = "newly needs the API",
    ChangesWatch = "changes what it watches:",
    // Of a webhook.
    Blocks = "newly fails closed on",
    Mutates = "newly mutates",
    Sees = "newly sees",
    // Of a workload.
    Needs = "newly needs",
    // Of what someone may do.
    Admits = "admits",
    Gains = "gains",
    Loses = "loses",
    LoosensPodSecurity = "loosens Pod Security:",
    NoLongerSets = "no longer sets",
    RunsAs = "now runs as",
    Sets = "sets",
    // Of one of the user's objects.
    DoesNotFit = "does not fit the new CRD:",
    IsUnchecked = "may not fit the new CRD:",
    UsesDeprecated = "is written in the deprecated version",
    LosesCrd = "loses its CRD",
    // Of what a live cluster has.
    DoesNotAdmit = "no longer admits",
    DropsStoredVersion = "drops the version",
    IsNotUpgradeable = "is not upgradeable from",
    IsRefused = "fails the dry run:",
    LosesField = "would lose the field",
    // Of a CRD.
    ChangesKind = "changes kind",
    ChangesScope = "changes scope",
    ChangesStorage = "changes its storage version",
    Deprecates = "deprecates the version",
    RemovesServedVersion = "removes the served version",
    RemovesStoredVersion = "removes the stored version",
    RemovesUnservedVersion = "removes the unserved version",
    StopsServing = "stops serving",
    RemovesField = "removes the field",
    Retypes = "retypes",
    StartsPruning = "starts to prune unknown fields in",
    LosesConversion = "loses its conversion webhook",
    LosesConversionService = "stays, but its conversion webhook goes with",
    RemovesSubresource = "removes the subresource",
    ChangesDefault = "changes a default",
    NewlyRequires = "newly requires",
    NarrowsEnum = "narrows an enum",
    NarrowsListType = "makes a list type stricter",
    AddsConstraint = "adds a constraint",
    NarrowsBound = "narrows a bound",
    RefusesNull = "no longer allows null in",
}
