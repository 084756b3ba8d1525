//! `invalid-operand` against the API server's strict validation, on the examples that bundles publish.

use crate::support::cluster::Cluster;
use crate::support::rules::{RULES, assert_names_broken_rules, ruled_crd, widget};
use crate::support::*;

/// Every value below `value`, as a JSON pointer.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
        }
        Value::Array(list) => list.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(key, child)| pointers(child, &format!("{at}/{key}")))
        .chain([at.to_owned()])
        .collect()
}

fn spoiled(example: &Value, random: &mut fastrand::Rng) -> Option<Value> {
    let mut copy = example.clone();
    let value = copy.pointer_mut(&random.choice(pointers(example.get("spec")?, "/spec"))?)?;
    *value = match (random.u8(..4), value.take()) {
        (0, _) => Value::Null,
        (1, Value::String(_)) => json!("Not Valid!"),
        (1, Value::Number(_)) => json!(-1),
        (1 | 2, map @ Value::Object(_)) => merged(map, json!({"unheardOf": 1})),
        (_, Value::String(_)) => json!(7),
        _ => json!("text"),
    };
    Some(copy)
}

fn examples(bundle: &str) -> Vec<Value> {
    let manifests = files(bundle).into_values().filter(|file| file.contains("alm-examples"));
    let csvs = manifests.filter_map(|file| serde_yaml::from_str::<Value>(&file).ok());
    let lists = csvs.filter_map(|csv| {
        serde_json::from_str::<Vec<Value>>(text(&csv["metadata"]["annotations"]["alm-examples"])).ok()
    });
    lists.flatten().collect()
}

/// These give a text another type in CEL rules, so a CRD cannot do without them.
const TYPED_FORMATS: [&str; 4] = ["byte", "date", "date-time", "duration"];

/// The manual says that the formats of text are not checked.
fn without_unchecked(value: &mut Value) {
    match value {
        Value::Object(map) => {
            if map.get("type").is_some_and(|kind| kind == "string") {
                map.retain(|key, value| key != "format" || TYPED_FORMATS.iter().any(|format| value == format));
            }
            map.values_mut().for_each(without_unchecked);
        }
        Value::Array(list) => list.iter_mut().for_each(without_unchecked),
        _ => {}
    }
}

/// Installs the CRD under a group of its own, since bundles share groups. Returns where its objects are posted.
fn install(cluster: &Cluster, crd: &Value, group: &str) -> String {
    let plural = text(&crd["spec"]["names"]["plural"]);
    let spec = merged(crd["spec"].clone(), json!({"group": group, "conversion": null, "scope": "Namespaced"}));
    let mut crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("{plural}.{group}"),
        json!({"spec": spec}),
    );
    without_unchecked(&mut crd);
    let (status, answer) = cluster.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd);
    assert_eq!(status, 201, "{answer}");
    format!("/apis/{group}/VERSION/namespaces/ops/{plural}")
}

/// A published example, and where its CRD is installed.
struct Example {
    object: Value,
    api_version: String,
    path: String,
}

/// The server holds back each write to a CRD that is only seconds old, so all are installed before the first is used.
fn install_examples(cluster: &Cluster, position: usize, operator: &Value) -> Vec<Example> {
    let rendered = Project::new().config(json!({"operators": [operator]}), &[]).run("render -o -").ok().objects();
    let published = examples(text(&operator["bundle"]));
    let mut installed = Vec::new();
    for crd in rendered.of_kind("CustomResourceDefinition").into_iter().take(3) {
        let prefix = format!("{}/", text(&crd["spec"]["group"]));
        let is_its = |example: &&Value| {
            example["kind"] == crd["spec"]["names"]["kind"] && text(&example["apiVersion"]).starts_with(&prefix)
        };
        let Some(example) = published.iter().find(is_its) else { continue };
        let group = format!("g{position}-{}.example.test", installed.len());
        let version = &text(&example["apiVersion"])[prefix.len()..];
        let path = install(cluster, crd, &group).replace("VERSION", version);
        installed.push(Example { object: example.clone(), api_version: format!("{group}/{version}"), path });
    }
    installed
}

#[test]
fn invalid_operand_agrees_with_the_api_server() {
    let cluster = Cluster::start();
    let mut random = fastrand::Rng::with_seed(13);
    let mut verdicts = Vec::new();
    let mut unchecked = 0;
    let operators: Vec<(String, Value)> = corpus_operators().into_iter().step_by(*STRIDE).collect();
    let installed: Vec<Vec<Example>> = operators
        .iter()
        .enumerate()
        .map(|(position, (_, operator))| install_examples(&cluster, position, operator))
        .collect();
    let widgets = install(&cluster, &ruled_crd(RULES.map(|(rule, _)| rule)), "example.test").replace("VERSION", "v1");
    std::thread::sleep(std::time::Duration::from_secs(6));
    assert_names_broken_rules(text(&cluster.request("POST", &widgets, &widget()).1["message"]));
    for ((bundle, operator), examples) in operators.into_iter().zip(installed) {
        let project = Project::new();
        let mut operands = Vec::new();
        let mut refused = Vec::new();
        for Example { object, api_version, path } in examples {
            let versions = [Some(object.clone()), spoiled(&object, &mut random), spoiled(&object, &mut random)];
            for mut operand in versions.into_iter().flatten() {
                operand["metadata"] = json!({"name": format!("operand{}", operands.len()), "namespace": "ops"});
                let posted = merged(operand.clone(), json!({"apiVersion": api_version}));
                let (status, answer) =
                    cluster.request("POST", &format!("{path}?dryRun=All&fieldValidation=Strict"), &posted);
                refused.push((status != 201).then_some(answer["message"].clone()));
                operands.push(operand);
            }
        }
        let ours = project.config(json!({"operators": [operator]}), &operands).run("check --format json").json();
        for (index, refusal) in refused.into_iter().enumerate() {
            let warning = |id: &str| {
                let names_it =
                    |entry: &&Value| entry["id"] == id && text(&entry["message"]).contains(&format!("operand{index}:"));
                items(&ours["diagnostics"]).iter().find(names_it).map(|entry| entry["message"].clone())
            };
            let is_of_format = |message: &Value| {
                TYPED_FORMATS.iter().any(|format| text(message).contains(&format!("must be of type {format}")))
            };
            if warning("unchecked-operand").is_some() || refusal.as_ref().is_some_and(is_of_format) {
                unchecked += 1;
            } else {
                verdicts.push((bundle.clone(), refusal, warning("invalid-operand")));
            }
        }
    }
    let refusals = verdicts.iter().filter(|(_, refusal, _)| refusal.is_some()).count();
    eprintln!("{} objects, {refusals} refused, and {unchecked} more unchecked", verdicts.len());
    assert!(unchecked * 20 <= verdicts.len());
    let differing: Vec<_> =
        verdicts.iter().filter(|(_, refusal, warning)| refusal.is_some() != warning.is_some()).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    assert!(verdicts.len() >= at_least(500) && refusals.min(verdicts.len() - refusals) * 4 >= verdicts.len());
}
