//! Every diagnostic's id. The slug is also its entry in `docs/diagnostics.md` and its name in `ignore`.

use super::Severity;

/// What lets a run go on past a diagnostic, short of putting its cause right. `ignore` lifts all but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lift {
    Nothing,
    Ignore,
    /// Lines for the config or the input, which the message prints.
    Setting,
    /// A flag, which the message names.
    Flag,
}

macro_rules! ids {
    ($($severity:ident { $($name:ident = $slug:literal $(by $lift:ident)?,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Id { $($($name,)*)* }

        impl Id {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn slug(self) -> &'static str {
                match self { $($(Self::$name => $slug,)*)* }
            }

            pub fn severity(self) -> Severity {
                match self { $($(Self::$name => Severity::$severity,)*)* }
            }

            pub fn lift(self) -> Lift {
                match self { $($(Self::$name => ids!(@lift $severity $($lift)?),)*)* }
            }
        }
    };
    (@lift $severity:ident $lift:ident) => { Lift::$lift };
    (@lift Error) => { Lift::Nothing };
    (@lift $severity:ident) => { Lift::Ignore };
}

ids! {
    Error {
        Usage = "usage",
        Io = "io",
        NotText = "not-text",
        InvalidYaml = "invalid-yaml",
        MergeConflict = "merge-conflict",
        LimitExceeded = "limit-exceeded",
        UnsafePath = "unsafe-path",
        InvalidArchive = "invalid-archive",
        UnknownKey = "unknown-key",
        BlankKey = "blank-key" by Ignore,
        InvalidConfig = "invalid-config",
        EmptyConfig = "empty-config",
        KustomizationInput = "kustomization-input",
        Kustomize = "kustomize",
        PlatformRequired = "platform-required",
        OperatorGroup = "operator-group",
        UnsupportedCatalog = "unsupported-catalog",
        InvalidObject = "invalid-object",
        InvalidBundle = "invalid-bundle",
        MissingCrd = "missing-crd",
        ReservedRole = "reserved-role",
        UnsupportedInstallMode = "unsupported-install-mode",
        KubeVersion = "kube-version",
        InvalidWebhook = "invalid-webhook",
        CaExpired = "ca-expired",
        InvalidWorkload = "invalid-workload" by Ignore,
        InvalidName = "invalid-name" by Ignore,
        InvalidPatch = "invalid-patch",
        NoMatch = "no-match",
        ObjectClash = "object-clash",
        RuleNotGranted = "rule-not-granted" by Ignore,
        CannotDrop = "cannot-drop",
        OutputOverlap = "output-overlap",
        FileInTheWay = "file-in-the-way",
        OtherSet = "other-set",
        OperatorRemoval = "operator-removal",
        WatchChanged = "watch-changed",
        InvalidCatalog = "invalid-catalog",
        NotInCatalog = "not-in-catalog",
        AmbiguousPackage = "ambiguous-package",
        Unsolvable = "unsolvable",
        DisabledDependency = "disabled-dependency",
        NoUpgradeEdge = "no-upgrade-edge",
        InvalidLock = "invalid-lock",
        LockOutdated = "lock-outdated",
        DigestMismatch = "digest-mismatch",
        Registry = "registry",
        InvalidImage = "invalid-image",
        Offline = "offline",
        Git = "git",
        Cluster = "cluster",
        MigrationBlocked = "migration-blocked",
        InvalidBackup = "invalid-backup",
        Internal = "internal",
    }
    Refusal {
        ScopedInstall = "scoped-install",
        SyncOrder = "sync-order",
        ImmutableField = "immutable-field",
        SecretData = "secret-data" by Setting,
        UserEscalation = "user-escalation" by Setting,
        UserAccessLost = "user-access-lost" by Setting,
        CrdBreaking = "crd-breaking" by Setting,
        ObjectRemoved = "object-removed" by Flag,
        UncheckedMove = "unchecked-move",
    }
    Warning {
        DuplicateKey = "duplicate-key",
        DuplicateEntry = "duplicate-entry",
        DroppedField = "dropped-field",
        CorrectedField = "corrected-field",
        InvalidRule = "invalid-rule",
        ApiVersion = "api-version",
        ConvertedCrd = "converted-crd",
        UnreadableMetadata = "unreadable-metadata",
        UnsupportedKind = "unsupported-kind",
        SkippedFile = "skipped-file",
        SampleResource = "sample-resource",
        CrdNotShipped = "crd-not-shipped",
        ForeignSubject = "foreign-subject",
        ControlAnnotation = "control-annotation",
        PruneGuard = "prune-guard",
        RuntimeApi = "runtime-api",
        NeedsOlm = "needs-olm",
        SccViolation = "scc-violation",
        IgnoredSetting = "ignored-setting",
        RegistryPoll = "registry-poll",
        LiveOlmInstall = "live-olm-install",
        MigrationNote = "migration-note",
        UnlistedManifest = "unlisted-manifest",
        RecoveredVersion = "recovered-version",
        UncheckedConstraint = "unchecked-constraint",
        UnmetDependency = "unmet-dependency",
        DeprecatedBundle = "deprecated-bundle",
        OutdatedChoice = "outdated-choice",
        MaxOpenshiftVersion = "max-openshift-version",
        CertificateCycle = "certificate-cycle",
        OrphanedReference = "orphaned-reference",
        MissingPullSecret = "missing-pull-secret",
        CaExpiring = "ca-expiring",
        NamespaceLabels = "namespace-labels",
        ConsolePlugin = "console-plugin",
        ContestedField = "contested-field",
        ForeignService = "foreign-service",
        ClusterScopedPermission = "cluster-scoped-permission",
        MissingAccount = "missing-account",
        MissingRole = "missing-role",
        InvalidOperand = "invalid-operand",
        UncheckedOperand = "unchecked-operand",
        NotPromoted = "not-promoted",
        MissingFromTarget = "missing-from-target",
        UnusedAccept = "unused-accept",
        UnmirroredImage = "unmirrored-image",
        PodSecurity = "pod-security",
        FluxPath = "flux-path",
        LargeRelease = "large-release",
    }
}

impl Id {
    /// The ids that `ignore` may name.
    pub fn ignorable() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|id| id.lift() != Lift::Nothing)
    }
}
