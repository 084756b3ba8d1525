//! What a real API server allows once our RBAC is applied.

use std::path::PathBuf;

use super::{Applied, render_samples};
use crate::SAMPLES;
use crate::support::cluster::Cluster;
use crate::support::process::eventually;
use crate::support::*;

/// The attributes of every request that a rule allows in `namespace`.
fn requests(rule: &Value, namespace: &str) -> Vec<Value> {
    let mut all = Vec::new();
    let names = if items(&rule["resourceNames"]).is_empty() { &json!([""]) } else { &rule["resourceNames"] };
    for verb in items(&rule["verbs"]) {
        all.extend(items(&rule["nonResourceURLs"]).iter().map(|path| json!({"verb": verb, "path": path})));
        for (group, full) in items(&rule["apiGroups"])
            .iter()
            .flat_map(|group| items(&rule["resources"]).iter().map(move |full| (group, text(full))))
        {
            let (resource, subresource) = full.split_once('/').unwrap_or((full, ""));
            all.extend(items(names).iter().map(|name| json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name, "namespace": namespace})));
        }
    }
    all
}

fn bind_users(cluster: &Cluster) {
    let binding = |role: &str| {
        rbac(
            "RoleBinding",
            &format!("team-a/{role}"),
            json!({"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": "User", "name": format!("bound-to-{role}")}]}),
        )
    };
    cluster.put(&["admin", "edit", "view"].map(binding));
}

#[test]
fn applied_operators_have_their_rules_and_users_their_access() {
    let cluster = Cluster::start();
    bind_users(&cluster);
    let grants = json!([{"role": "edit", "subjects": [{"kind": "ServiceAccount", "name": "app", "namespace": "team-a"}], "namespaces": ["team-a"]}]);
    for Applied { bundle, namespace, watch, committed, apis } in (SAMPLES.applied)() {
        let project = Project::new();
        project
            .operator(
                &bundle,
                json!({"namespace": namespace, "watch": watch, "access": {"apis": [apis[1]], "grants": grants}}),
            )
            .render();
        let folder = committed.map_or_else(|| project.path("rendered"), PathBuf::from);
        cluster.apply(&folder, "").ok();
        cluster.await_aggregation();

        let csv = files(&bundle)
            .values()
            .flat_map(|text| documents(text))
            .find(|object| object["kind"] == "ClusterServiceVersion")
            .unwrap();
        for (section, scope) in
            [("permissions", if watch == "all" { "" } else { namespace }), ("clusterPermissions", "")]
        {
            for entry in items(&csv["spec"]["install"]["spec"][section]) {
                let account = format!("system:serviceaccount:{namespace}:{}", text(&entry["serviceAccountName"]));
                for request in items(&entry["rules"]).iter().flat_map(|rule| requests(rule, scope)) {
                    eventually(&format!("{account} to be allowed {request}"), || {
                        cluster.allows(&account, &[], &request)
                    });
                }
            }
        }
        for (api, verb) in
            apis.iter().flat_map(|api| ["get", "list", "create", "update", "delete"].map(|verb| (api, verb)))
        {
            let may = |user: &str, namespace| {
                cluster.allows(user, &[], &requests(&rule(&format!("{verb} {api}")), namespace)[0])
            };
            for user in ["bound-to-admin", "system:serviceaccount:team-a:app"] {
                eventually(&format!("{user} to {verb} {api}"), || may(user, "team-a"));
                assert!(!may(user, "team-b") && !may(user, ""));
            }
            assert_eq!(
                (may("bound-to-view", "team-a"), may("bound-to-view", "team-b")),
                (matches!(verb, "get" | "list"), false)
            );
        }

        cluster.kubectl("wait --for=condition=Established crd --all", "").ok();
        let stored = || {
            cluster.kubectl(&format!("get -R -f {} -o json --show-managed-fields", folder.display()), "").ok().json()
        };
        let before = stored();
        cluster.apply(&folder, "").ok();
        let after = stored();
        assert!(!items(&before["items"]).is_empty() && items(&before["items"]).len() == items(&after["items"]).len());
        for (before, after) in items(&before["items"]).iter().zip(items(&after["items"])) {
            assert!(before == after, "a second apply changed\n{before}\nto\n{after}");
        }
    }
}

/// Starts from a request that some rule allows, and half the time changes one thing about it.
fn question(random: &mut fastrand::Rng, pool: &[Value], users: &[String]) -> (String, Value) {
    let mut request = random.choice(pool).unwrap().clone();
    let other = random.choice(pool).unwrap();
    let mut pick = |words: &[&str]| Value::from(*random.choice(words).unwrap());
    let changes = [
        ("verb", pick(&["get", "delete", "patch", "escalate", "*"])),
        ("namespace", pick(&["", "ops", "team-a", "kube-system"])),
        ("subresource", pick(&["", "status", "scale", "exec"])),
        ("name", pick(&["", "some-name"])),
        ("group", other["group"].clone()),
        ("resource", other["resource"].clone()),
        ("user", Value::from(random.choice(users).unwrap().as_str())),
    ];
    if let Some((key, value)) = changes.get(random.usize(..changes.len() + 3)).filter(|(_, value)| !value.is_null()) {
        request[key] = value.clone();
    }
    (text(&request["user"]).into(), merged(request, json!({"user": null})))
}

fn can_i(project: &Project, folder: &str, user: &str, request: &Value) -> bool {
    let mut command = project.command(&BINARY);
    command.args(["can-i", text(&request["verb"]), "--dir", folder]);
    match request["path"].as_str() {
        Some(path) => command.arg(path),
        None => {
            command.arg(format!("{}.{}", text(&request["resource"]), text(&request["group"])).trim_end_matches('.'))
        }
    };
    for flag in ["namespace", "subresource", "name"].into_iter().filter(|flag| !text(&request[flag]).is_empty()) {
        command.arg(format!("--{flag}={}", text(&request[flag])));
    }
    let run = Run::of(command.args(["--as", user, "--as-group", "devs"]), "");
    assert!(run.status < 2, "{run:?}");
    run.stdout == "yes\n"
}

#[test]
fn can_i_agrees_with_the_api_server() {
    let cluster = Cluster::start();
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(2);
    let mut answers = [0; 2];
    let names =
        render_samples(&project).into_iter().enumerate().filter(|(index, name)| (SAMPLES.is_questioned)(*index, name));
    let names: Vec<String> = names.map(|(_, name)| name).collect();
    for name in &names {
        let folder = format!("samples/{name}");
        let people = [("admin", "User", "ada"), ("edit", "User", "bo"), ("view", "Group", "devs")];
        let people = people.map(|(role, kind, name)| {
            rbac(
                "RoleBinding",
                &format!("team-a/{name}"),
                json!({"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": kind, "name": name}]}),
            )
        });
        project.write(&format!("{folder}/people.yaml"), stream(&people));
        let objects = Objects::in_folder(project.path(&folder));
        let of_rbac: Vec<Value> =
            objects.0.values().filter(|object| text(&object["apiVersion"]).starts_with("rbac.")).cloned().collect();
        cluster.put(&of_rbac);
        cluster.await_aggregation();

        let mut pool = Vec::new();
        let mut users = vec!["nobody".to_owned()];
        for binding in of_rbac.iter().filter(|object| object["roleRef"].is_object()) {
            let namespace = text(&binding["metadata"]["namespace"]);
            let role = text(&binding["roleRef"]["name"]);
            let path = if binding["roleRef"]["kind"] == "Role" {
                format!("namespaces/{namespace}/roles/{role}")
            } else {
                format!("clusterroles/{role}")
            };
            let role = cluster.request("GET", &format!("/apis/rbac.authorization.k8s.io/v1/{path}"), &Value::Null).1;
            for subject in items(&binding["subjects"]) {
                let home = subject["namespace"].as_str().unwrap_or(namespace);
                let user = if subject["kind"] == "ServiceAccount" {
                    format!("system:serviceaccount:{home}:{}", text(&subject["name"]))
                } else {
                    text(&subject["name"]).into()
                };
                // The built-in rules of admin, edit and view would otherwise drown out the operator's.
                let requests =
                    items(&role["rules"]).iter().flat_map(|rule| requests(rule, namespace)).collect::<Vec<_>>();
                pool.extend(
                    random
                        .choose_multiple(requests, 60)
                        .into_iter()
                        .map(|request| merged(request, json!({"user": user}))),
                );
                users.push(user);
            }
        }
        // Sloppy rules name groups such as `apps/v1`, which no request has and RESOURCE.GROUP cannot spell.
        pool.retain(|request| !text(&request["group"]).contains('/') && !text(&request["resource"]).contains('.'));
        pool.retain(|request| request["path"].as_str().is_none_or(|path| path.starts_with('/')));
        // A rule's answer changes only when the authorizer has seen it, so the last binding applied must show first.
        let marker = json!({"verb": "get", "resource": "pods", "namespace": "team-b"});
        cluster.put(&[rbac(
            "RoleBinding",
            "team-b/marker",
            json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "User", "name": name}]}),
        )]);
        eventually("the authorizer", || cluster.allows(name, &[], &marker));
        for _ in 0..220 {
            let (user, request) = question(&mut random, &pool, &users);
            let allowed = cluster.allows(&user, &["devs"], &request);
            assert_eq!(can_i(&project, &folder, &user, &request), allowed, "{name}: {user} {request}");
            answers[usize::from(allowed)] += 1;
        }
        cluster.kubectl("delete --wait=false -f -", &stream(&of_rbac)).ok();
    }
    let total = answers[0] + answers[1];
    println!("{total} questions over {} bundles: {} allowed, {} refused", names.len(), answers[1], answers[0]);
    assert!(total >= at_least(SAMPLES.least_questions) && answers.iter().all(|count| count * 4 >= total));
}
