//! Defaults that CRD generators copy from the Kubernetes types that an operator embeds.
//!
//! Kubernetes fills in the same value when the operator passes such a field on, so the CRD's default changes nothing.

use crate::yaml::Node;

/// The end of a path, and its default as JSON.
const DEFAULTS: &[(&str, &str)] = &[
    (".azureDisk.cachingMode", r#""ReadWrite""#),
    (".azureDisk.fsType", r#""ext4""#),
    (".azureDisk.kind", r#""Shared""#),
    (".azureDisk.readOnly", "false"),
    (".fileKeyRef.optional", "false"),
    (".iscsi.iscsiInterface", r#""default""#),
    (".ports[].protocol", r#""TCP""#),
    (".rbd.keyring", r#""/etc/ceph/keyring""#),
    (".rbd.pool", r#""rbd""#),
    (".rbd.user", r#""admin""#),
    (".scaleIO.fsType", r#""xfs""#),
    (".scaleIO.storageMode", r#""ThinProvisioned""#),
];

/// Whether a field means the same with either default. A zero or `false` of the operator's own does not, since the
/// operator can tell those from an absent field.
pub fn means_the_same(path: &str, old: &Node, new: &Node) -> bool {
    let is_restated = |default: &Node| {
        let json = default.to_string();
        json == r#""""# || DEFAULTS.iter().any(|(end, value)| path.ends_with(end) && json == *value)
    };
    (old.is_null() && is_restated(new)) || (new.is_null() && is_restated(old))
}
