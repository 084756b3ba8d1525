//! Runs the real binary in a scratch folder. Shared by every suite, each of which uses only part of it.

#![allow(dead_code, unused_imports)]

mod api;
mod bundle;
mod catalog;
pub mod cluster;
mod image;
pub mod olm;
pub mod process;
mod registry;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub use api::Api;
pub use bundle::{Bundle, crd, rule};
pub use catalog::Catalog;
pub use image::{Image, tar};
pub use registry::{Fault, Registry};
use serde::Deserialize;
pub use serde_json::{Value, json};

/// The slow suites name a release build in `OLMRENDER`.
pub static BINARY: LazyLock<String> =
    LazyLock::new(|| std::env::var("OLMRENDER").unwrap_or_else(|_| env!("CARGO_BIN_EXE_olmrender").into()));
/// The slowest tests take only one in this many of their cases. CI sets it, to stay within its time.
pub static STRIDE: LazyLock<usize> = LazyLock::new(|| std::env::var("STRIDE").map_or(1, |text| text.parse().unwrap()));
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The least that a test must cover, if that is `whole` with every case. A sample may be a poor one.
pub fn at_least(whole: usize) -> usize {
    if *STRIDE == 1 { whole } else { (whole / *STRIDE / 4).max(1) }
}

pub fn fixture(path: &str) -> String {
    format!("{ROOT}/fixtures/{path}")
}

/// The `sh` blocks in one section of a page of the manual. An empty heading stands for the whole page.
pub fn manual_script(page: &str, heading: &str) -> String {
    let page = fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let sections = page.split("\n## ").filter(|section| section.starts_with(heading));
    let blocks = sections.flat_map(|section| section.split("```sh\n").skip(1));
    let script: String = blocks.filter_map(|rest| rest.split("```").next()).collect();
    assert!(!script.is_empty(), "no commands under {heading}");
    script
}

pub fn corpus(path: &str) -> String {
    let root = std::env::var("CORPUS").expect("CORPUS names the folder of published bundles; use the Makefile");
    format!("{}/{path}", fs::canonicalize(&root).unwrap_or_else(|_| panic!("no corpus at {root}")).display())
}

/// The first recorded install of each corpus bundle: a name, and the `operators` entry for it.
pub fn corpus_operators() -> BTreeMap<String, Value> {
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(corpus("cases.json")).unwrap()).unwrap();
    let entry = |case: &Value| {
        let watch = if case["watch"] == json!([]) { json!("all") } else { case["watch"].clone() };
        let bundle = text(&case["bundle"]);
        (
            bundle.replace('/', "_"),
            json!({"name": "operator", "bundle": corpus(&format!("bundles/{bundle}")), "namespace": "ops", "watch": watch}),
        )
    };
    cases.iter().rev().map(entry).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn documents(text: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(text).map(|document| Value::deserialize(document).unwrap());
    all.filter(|document| !document.is_null()).collect()
}

pub fn stream(documents: &[Value]) -> String {
    documents.iter().map(|document| format!("---\n{document:#}\n")).collect::<Vec<_>>().concat()
}

/// Every file below `root`, by relative path.
pub fn files(root: impl AsRef<Path>) -> BTreeMap<String, String> {
    let entries =
        walkdir::WalkDir::new(&root).into_iter().filter_map(Result::ok).filter(|entry| entry.file_type().is_file());
    let read = |path: &Path| {
        (
            path.strip_prefix(&root).unwrap().display().to_string(),
            String::from_utf8_lossy(&fs::read(path).unwrap()).into(),
        )
    };
    entries.map(|entry| read(entry.path())).collect()
}

/// Objects by `Kind namespace/name`.
#[derive(Debug, PartialEq)]
pub struct Objects(pub BTreeMap<String, Value>);

impl Objects {
    pub fn parse(stream: &str) -> Self {
        let mut objects = BTreeMap::new();
        for object in documents(stream) {
            let metadata = &object["metadata"];
            let namespace = metadata["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
            let key = format!("{} {namespace}{}", text(&object["kind"]), text(&metadata["name"]));
            assert!(objects.insert(key.clone(), object).is_none(), "{key} appears twice");
        }
        Self(objects)
    }

    pub fn in_folder(root: impl AsRef<Path>) -> Self {
        let manifests =
            files(root).into_iter().filter(|(path, _)| Path::new(path).extension().is_some_and(|e| e == "yaml"));
        Self::parse(&manifests.map(|(_, text)| text).collect::<Vec<_>>().join("---\n"))
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or_else(|| panic!("no {key} among {:#?}", self.0.keys()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.0.values().filter(|object| object["kind"] == kind).collect()
    }

    #[track_caller]
    pub fn pod(&self, deployment: &str) -> &Value {
        &self.get(&format!("Deployment {deployment}"))["spec"]["template"]
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut pipe = child.stdin.take().unwrap();
        let stdin = stdin.to_owned();
        std::thread::spawn(move || pipe.write_all(stdin.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Fails with this diagnostic, which comes with a remedy.
    #[track_caller]
    pub fn fails(self, id: &str) -> Self {
        self.exits(2).says(&format!("error[{id}]")).says("= help: ")
    }

    #[track_caller]
    pub fn warns(self, id: &str) -> Self {
        self.ok().says(&format!("warning[{id}]"))
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(
            !self.stdout.contains(words) && !self.stderr.contains(words),
            "`{words}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn objects(&self) -> Objects {
        Objects::parse(&self.stdout)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A scratch folder that is also the home directory, so that no cache, credential or proxy of the machine is used.
pub struct Project {
    folder: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    /// With the demo's bundle as the operator `lighthouse` in `ops`, and these further settings for it.
    pub fn lighthouse(settings: Value) -> Self {
        let project = Self::new();
        project.operator(&fixture("bundles/lighthouse/1.0.0"), merged(json!({"name": "lighthouse"}), settings));
        project
    }

    /// With `bundle` as the operator `op` in `ops`.
    pub fn with(bundle: &Bundle, settings: Value) -> Self {
        let project = Self::new();
        project.bundle("bundle", bundle).operator("bundle", settings);
        project
    }

    /// As [`Self::with`], and with more settings for the set and more objects in the input.
    pub fn in_set(bundle: &Bundle, settings: Value, spec: Value, input: &[Value]) -> Self {
        let project = Self::new();
        let operator = merged(json!({"name": "op", "bundle": "bundle", "namespace": "ops"}), settings);
        project.bundle("bundle", bundle).config(merged(json!({"operators": [operator]}), spec), input);
        project
    }

    /// A config that asks for these packages in one namespace, from the catalog in the folder `c`.
    pub fn asking_for(packages: impl IntoIterator<Item = String>, catalog: &Catalog) -> Self {
        let entry = |name: String| json!({"name": name, "package": name, "namespace": "ops"});
        let operators: Value = packages.into_iter().map(entry).collect();
        let project = Self::new();
        project.write_all("c", catalog.files(None));
        project.config(json!({"catalogs": [{"name": "c", "path": "c"}], "operators": operators}), &[]);
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn write_all(&self, folder: &str, files: impl IntoIterator<Item = (String, impl AsRef<[u8]>)>) -> &Self {
        _ = fs::remove_dir_all(self.path(folder));
        for (path, content) in files {
            self.write(&format!("{folder}/{path}"), content);
        }
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn bundle(&self, folder: &str, bundle: &Bundle) -> &Self {
        self.write_all(folder, bundle.files())
    }

    pub fn config(&self, spec: Value, more: &[Value]) -> &Self {
        self.write("olmrender.yaml", stream(&[&[operator_set(spec)], more].concat()))
    }

    pub fn operator(&self, bundle: &str, settings: Value) -> &Self {
        self.config(
            json!({"operators": [merged(json!({"name": "op", "bundle": bundle, "namespace": "ops"}), settings)]}),
            &[],
        )
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let own_folder = Path::new(&*BINARY).parent().unwrap().display();
        command
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", format!("{own_folder}:{}", std::env::var("PATH").unwrap()));
        // kubectl and the API server otherwise spend much of their time collecting garbage.
        command.env("GOGC", "400");
        command.env("HOME", self.path(".home")).env("OLMRENDER_CACHE_DIR", self.path(".cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &str, stdin: &str) -> Run {
        Run::of(self.command(&BINARY).args(arguments.split_whitespace()), stdin)
    }

    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.command("bash").args(["-euo", "pipefail", "-c", script]), "")
    }

    #[track_caller]
    pub fn render(&self) -> Objects {
        self.run("render").ok();
        Objects::in_folder(self.path("rendered"))
    }

    /// The lock and the output, to show that they did or did not change.
    pub fn state(&self) -> BTreeMap<String, String> {
        let mut state = files(self.path("rendered"));
        state.extend(fs::read_to_string(self.path("olmrender.lock")).map(|lock| ("lock".into(), lock)));
        state
    }

    /// Versions by `namespace/package`.
    pub fn locked(&self) -> Value {
        let lock = documents(&self.read("olmrender.lock")).remove(0);
        items(&lock["operators"])
            .iter()
            .map(|e| (format!("{}/{}", text(&e["namespace"]), text(&e["package"])), e["version"].clone()))
            .collect()
    }
}

pub fn operator_set(spec: Value) -> Value {
    merged(
        json!({"apiVersion": "olmrender.dev/v1", "kind": "OperatorSet", "metadata": {"name": "test"}}),
        Value::from_iter([("spec", spec)]),
    )
}

/// `patch` as a JSON merge patch over `base`.
#[expect(clippy::needless_pass_by_value, reason = "callers write the patch in place")]
pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

pub fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let metadata = name
        .split_once('/')
        .map_or(json!({"name": name}), |(namespace, name)| json!({"namespace": namespace, "name": name}));
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), rest)
}

pub fn olm(kind: &str, name: &str, spec: Value) -> Value {
    let version = match kind {
        "OperatorGroup" => "operators.coreos.com/v1",
        "ClusterExtension" | "ClusterCatalog" => "olm.operatorframework.io/v1",
        _ => "operators.coreos.com/v1alpha1",
    };
    object(version, kind, name, Value::from_iter([("spec", spec)]))
}

pub fn rbac(kind: &str, name: &str, rest: Value) -> Value {
    object("rbac.authorization.k8s.io/v1", kind, name, rest)
}
