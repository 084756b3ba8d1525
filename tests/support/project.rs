//! Runs the real binary in a scratch folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{BINARY, Bundle, Catalog, Objects, Run, Value};
use super::{documents, files, fixture, items, json, merged, operator_set, stream, text};

/// A scratch folder that is also the home directory, so that no cache, login, mirror or proxy of the machine is used.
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

    /// Adds the lines that a refusal printed to the config: those of an entry to its first operator, the rest to `spec`.
    #[track_caller]
    pub fn paste(&self, refusal: &Run) -> &Self {
        let mut config = documents(&self.read("olmrender.yaml"));
        let mut blocks = 0;
        for after_help in refusal.stderr.split("= help: ").skip(1) {
            let lines = after_help.lines().skip(1).take_while(|line| line.starts_with("  "));
            let block =
                lines.collect::<Vec<_>>().join("\n").replace("reason: say why this is safe", "reason: Reviewed.");
            let Some(Value::Object(settings)) = documents(&block).pop() else { continue };
            blocks += 1;
            let spec = &mut config[0]["spec"];
            let holder = if block.starts_with("      ") { &mut spec["operators"][0] } else { spec };
            for (key, value) in settings {
                holder[&key] = match value {
                    Value::Array(more) => [items(&holder[&key]), &more].concat().into(),
                    value => merged(holder[&key].take(), value),
                };
            }
        }
        assert!(blocks > 0, "nothing to paste in:\n{}", refusal.stderr);
        self.write("olmrender.yaml", stream(&config))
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
        command.env("OLMRENDER_ETC_DIR", self.path(".etc"));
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
