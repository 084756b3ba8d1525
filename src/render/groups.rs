//! The three ClusterRoles of an OperatorGroup, which gather the user roles of its operators.

use std::collections::BTreeSet;

use sha2::{Digest, Sha224};

use super::{Draft, user_roles};
use crate::config::Group;
use crate::install::Install;
use crate::k8s::rbac::USER_ROLES;
use crate::yaml::{Node, map};

pub fn roles(group: &Group, installs: &[Install], draft: &mut Draft) {
    let members = installs.iter().filter(|install| install.namespace() == group.namespace);
    let apis: Vec<_> = members.flat_map(user_roles::apis).collect();
    for level in USER_ROLES {
        let labels: BTreeSet<String> = apis.iter().map(|api| api.group_label(level)).collect();
        let name = format!("olm.og.{}.{level}-{}", group.name, suffix(&group.namespace, &group.name, level));
        draft.generate("group-role", &map! { "name" => name, "labels" => Node::list(labels) }, &group.place);
    }
}

/// OLM parity: people have bindings to these names.
fn suffix(namespace: &str, name: &str, level: &str) -> String {
    const DIGITS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let mut number: Vec<usize> =
        Sha224::digest(format!("{namespace}/{name}/{level}")).iter().map(|byte| usize::from(*byte)).collect();
    let mut digits = Vec::new();
    while number.iter().any(|byte| *byte != 0) {
        let remainder = number.iter_mut().fold(0, |carry, byte| {
            let value = carry * 256 + *byte;
            *byte = value / 62;
            value % 62
        });
        digits.push(char::from(DIGITS[remainder]));
    }
    digits.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_suffix_is_olms() {
        assert_eq!(super::suffix("ops", "og", "admin"), "4rfQSNh4pH8BUayUJCxURDotvEaeKEq5oSbLhA");
    }
}
