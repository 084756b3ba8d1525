//! `invalid-operand` against the API server's strict validation, on the examples that bundles publish.

use crate::spoil;
use crate::support::cluster::Cluster;
use crate::support::process::eventually;
use crate::support::rules::{RULES, assert_names_broken_rules, ruled_crd, widget};
use crate::support::*;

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
    schema: Value,
    api_version: String,
    path: String,
}

/// The examples of the first `most` CRDs, and of every one that has rules.
fn install_examples(cluster: &Cluster, position: usize, operator: &Value, most: usize) -> Vec<Example> {
    let rendered = Project::new().config(json!({"operators": [operator]}), &[]).run("render -o -").ok().objects();
    let published = examples(text(&operator["bundle"]));
    let mut installed = Vec::new();
    for (index, crd) in rendered.of_kind("CustomResourceDefinition").into_iter().enumerate() {
        let prefix = format!("{}/", text(&crd["spec"]["group"]));
        let is_its = |example: &&Value| {
            example["kind"] == crd["spec"]["names"]["kind"] && text(&example["apiVersion"]).starts_with(&prefix)
        };
        let is_wanted = index < most || spoil::has_rules(crd);
        let Some(example) = published.iter().find(is_its).filter(|_| is_wanted) else { continue };
        let group = format!("g{position}-{index}.example.test");
        let version = &text(&example["apiVersion"])[prefix.len()..];
        let served = items(&crd["spec"]["versions"]).iter().find(|served| served["name"] == version);
        installed.push(Example {
            object: example.clone(),
            schema: served.map(|served| served["schema"]["openAPIV3Schema"].clone()).unwrap_or_default(),
            api_version: format!("{group}/{version}"),
            path: install(cluster, crd, &group).replace("VERSION", version),
        });
    }
    installed
}

/// How many copies of one example are spoiled for its rules, at most.
const MOST_FOR_RULES: usize = 200;

impl Example {
    fn copies(&self, random: &mut fastrand::Rng) -> Vec<Value> {
        let mut copies = spoil::for_rules(&self.object, &self.schema, "");
        copies.retain(|copy| ["apiVersion", "kind"].iter().all(|key| copy[key] == self.object[key]));
        random.shuffle(&mut copies);
        copies.truncate(MOST_FOR_RULES / *STRIDE);
        copies.extend((0..2).filter_map(|_| spoil::at_random(&self.object, random)));
        copies.push(self.object.clone());
        copies
    }

    /// Why the server refuses this copy, if it does.
    fn refusal(&self, cluster: &Cluster, copy: &Value) -> Option<String> {
        let posted = merged(copy.clone(), json!({"apiVersion": self.api_version}));
        let path = format!("{}?dryRun=All&fieldValidation=Strict", self.path);
        let (status, answer) = cluster.request("POST", &path, &posted);
        (status != 201).then(|| text(&answer["message"]).into())
    }
}

/// What the server and `check` say of one object.
#[derive(Debug)]
struct Verdict {
    refusal: Option<String>,
    warnings: Vec<String>,
    is_unchecked: bool,
    has_rules: bool,
}

fn verdicts(cluster: &Cluster, operator: &Value, examples: &[Example], random: &mut fastrand::Rng) -> Vec<Verdict> {
    let mut operands = Vec::new();
    let mut verdicts = Vec::new();
    for example in examples {
        for mut copy in example.copies(random) {
            copy["metadata"] = json!({"name": format!("operand{}", operands.len()), "namespace": "ops"});
            let refusal = example.refusal(cluster, &copy);
            let is_of_format =
                |why: &String| TYPED_FORMATS.iter().any(|format| why.contains(&format!("must be of type {format}")));
            verdicts.push(Verdict {
                is_unchecked: refusal.as_ref().is_some_and(is_of_format),
                refusal,
                warnings: Vec::new(),
                has_rules: spoil::has_rules(&example.schema),
            });
            operands.push(copy);
        }
    }
    let ours = Project::new().config(json!({"operators": [operator]}), &operands).run("check --format json").json();
    for entry in items(&ours["diagnostics"]).iter().filter(|entry| text(&entry["id"]).ends_with("-operand")) {
        let message = text(&entry["message"]);
        let (number, _) = message.split_once("operand").unwrap().1.split_once(':').unwrap();
        let verdict = &mut verdicts[number.parse::<usize>().unwrap()];
        verdict.is_unchecked |= entry["id"] == "unchecked-operand";
        verdict.warnings.extend((entry["id"] == "invalid-operand").then(|| message.into()));
    }
    verdicts
}

#[test]
fn invalid_operand_agrees_with_the_api_server() {
    let cluster = Cluster::start();
    // Few bundles have rules, so none of those is left out.
    let install_one = |(position, operator): (usize, Value)| {
        let is_sampled = position % *STRIDE == 0;
        let has_rules = || files(text(&operator["bundle"])).values().any(|file| file.contains("-validations"));
        let most = if is_sampled { 3 } else { 0 };
        (is_sampled || has_rules()).then(|| (install_examples(&cluster, position, &operator, most), operator))
    };
    // The server holds back each write to a CRD that is only seconds old, so all are installed before the first is used.
    let installed: Vec<_> = corpus_operators().into_values().enumerate().filter_map(install_one).collect();
    let widgets = install(&cluster, &ruled_crd(RULES.map(|(rule, _)| rule)), "example.test").replace("VERSION", "v1");
    let examples = installed.iter().flat_map(|(examples, _)| examples).filter(|example| !example.schema.is_null());
    for path in examples.map(|example| &example.path).chain([&widgets]) {
        eventually(path, || cluster.request("GET", path, &Value::Null).0 == 200);
    }

    let mut random = fastrand::Rng::with_seed(13);
    let all = installed.iter().flat_map(|(examples, operator)| verdicts(&cluster, operator, examples, &mut random));
    let (unchecked, checked): (Vec<_>, Vec<_>) = all.partition(|verdict| verdict.is_unchecked);
    let count = |is_counted: fn(&Verdict) -> bool| checked.iter().filter(|verdict| is_counted(verdict)).count();
    let refused = count(|verdict| verdict.refusal.is_some());
    let under_rules = count(|verdict| verdict.has_rules);
    let refused_by_rules = count(|verdict| {
        !verdict.warnings.is_empty() && verdict.warnings.iter().all(|warning| warning.contains("breaks the rule"))
    });
    eprintln!("{} objects, {refused} refused, and {} more unchecked", checked.len(), unchecked.len());
    eprintln!("{under_rules} have a CRD with rules, and {refused_by_rules} are refused by those alone");

    let differs = |verdict: &&Verdict| verdict.refusal.is_some() == verdict.warnings.is_empty();
    let differing: Vec<_> = checked.iter().filter(differs).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    assert!(unchecked.len() * 10 <= checked.len(), "{unchecked:#?}");
    assert!(checked.len() >= at_least(1000) && refused.min(checked.len() - refused) * 4 >= checked.len());
    assert!(refused_by_rules >= at_least(100));
    assert_names_broken_rules(text(&cluster.request("POST", &widgets, &widget()).1["message"]));
}
