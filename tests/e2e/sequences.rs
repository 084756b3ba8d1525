//! Random edits, one after another. After each, nothing has moved, gone or changed scope in silence, and with no flag
//! no data has left, no right has widened and no secret is written.
//!
//! What runs is read from the Deployments, and not from the directory's own record, so any version of olmrender can be
//! put to this test by naming it in `OLMRENDER`.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::support::*;

const SEQUENCES: u64 = 2_000;
const EDITS: usize = 4;
/// `app` needs `db`. `web` is a Subscription in the overlay, and `agent` can watch all namespaces from version 2 on.
/// Version 3 of `agent` lets viewers read Secrets, that of `db` loses a field, and that of `web` disowns an API.
const PACKAGES: [&str; 4] = ["agent", "app", "db", "web"];
const PASSWORD: &str = "swordfish";
const DATA_KINDS: [&str; 3] = ["PersistentVolumeClaim", "Secret", "Table"];

fn tables(field: &str) -> Value {
    crd("Table", &json!({"type": "object", "properties": {field: {"type": "string"}}}))
}

fn catalog(newest: u64) -> BTreeMap<String, String> {
    let bundle = |package: &str, major: u64| {
        let bundle = Bundle::new(package, &format!("{major}.0.0"));
        match (package, major) {
            ("app", _) => {
                bundle.needs_package("db", ">=1.0.0").ships(object("v1", "PersistentVolumeClaim", "spool", json!({})))
            }
            ("db", _) => bundle.owns_crd(tables(if major < 3 { "rows" } else { "records" })),
            ("web", ..3) => bundle.owns("Page"),
            ("agent", 3..) => {
                let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
                bundle.ships(rbac(
                    "ClusterRole",
                    "peek",
                    json!({"metadata": {"labels": labels}, "rules": [rule("get secrets")]}),
                ))
            }
            ("agent", 1) => {
                bundle.with("/spec", json!({"installModes": [{"type": "OwnNamespace", "supported": true}]}))
            }
            _ => bundle,
        }
    };
    Catalog::of((1..=newest).flat_map(|major| PACKAGES.map(|package| bundle(package, major)))).files(None)
}

#[derive(Clone, Debug, PartialEq)]
struct Running {
    folder: String,
    major: u64,
    /// `own`, or the namespaces.
    scope: String,
}

struct World {
    project: Project,
    file: &'static str,
    catalog: &'static str,
    newest: u64,
    /// By package: the entry's name and namespace.
    entries: BTreeMap<&'static str, (String, String)>,
    overlay: Vec<Value>,
    proxy: Value,
    /// How many edges `update` has been asked to follow, by package, since each was last rendered.
    asked: BTreeMap<&'static str, u64>,
    /// Locks from earlier in the sequence, for a bad merge to bring back, each with the moves that it was asked for.
    locks: Vec<(String, BTreeMap<&'static str, u64>)>,
    log: Vec<String>,
}

impl World {
    fn new() -> Self {
        let web = olm("Subscription", "operators/web", json!({"name": "web", "source": "c"}));
        let overlay = vec![
            web,
            object("v1", "PersistentVolumeClaim", "ops/data", json!({})),
            object("v1", "ConfigMap", "ops/notes", json!({})),
            object("v1", "Secret", "ops/token", json!({})),
            object("example.test/v1", "Table", "ops/orders", json!({"spec": {}})),
        ];
        let entries = [("app", ("app".into(), "ops".into())), ("agent", ("agent".into(), "agents".into()))].into();
        Self {
            project: Project::new(),
            file: "olmrender.yaml",
            catalog: "c",
            newest: 1,
            entries,
            overlay,
            proxy: Value::Null,
            asked: BTreeMap::new(),
            locks: Vec::new(),
            log: Vec::new(),
        }
    }

    fn save(&mut self) {
        let entry = |(package, (name, namespace)): (&&str, &(String, String))| json!({"name": name, "package": package, "namespace": namespace, "watch": (*package == "app").then_some("own")});
        let operators: Value = self.entries.iter().map(entry).collect();
        let spec = json!({"catalogs": [{"name": self.catalog, "path": "catalog"}], "operators": operators});
        let spec = merged(spec, json!({"proxy": self.proxy}));
        self.project.write(self.file, operator_set(spec).to_string());
        for subscription in self.overlay.iter_mut().filter(|object| object["kind"] == "Subscription") {
            subscription["spec"]["source"] = self.catalog.into();
        }
    }

    fn lock(&self) -> String {
        self.file.replace(".yaml", ".lock")
    }

    fn running(files: &BTreeMap<String, String>) -> BTreeMap<String, Running> {
        let deployment = |(path, text_of_file): (&String, &String)| {
            let pod = documents(text_of_file)[0]["spec"]["template"].clone();
            let (package, version) =
                text(&pod["spec"]["containers"][0]["image"])["images.example/".len()..].split_once(':').unwrap();
            let annotations = &pod["metadata"]["annotations"];
            let targets = text(&annotations["olm.targetNamespaces"]);
            let scope = if annotations["olm.operatorNamespace"] == targets { "own" } else { targets }.into();
            let major = version.split('.').next().unwrap().parse().unwrap();
            (package.to_owned(), Running { folder: path.split('/').next().unwrap().into(), major, scope })
        };
        files.iter().filter(|(path, _)| path.contains("60-deployment")).map(deployment).collect()
    }

    /// Runs a command with this on stdin, and holds what it did to the directory against the rules.
    fn run(&mut self, command: &str, stdin: &str) -> Run {
        let before = files(self.project.path("rendered"));
        let run = self.project.pipe(&format!("{command} {} --offline", self.file), stdin);
        self.log.push(format!("{command} -> {}\n{}", run.status, run.stderr));
        let after = files(self.project.path("rendered"));
        let story = self.log.join("\n");
        assert!(run.status == 0 || (run.status == 2 && before == after && run.stderr.contains("= help: ")), "{story}");
        assert!(!story.contains(PASSWORD) && after.values().all(|file| !file.contains(PASSWORD)), "a leak\n{story}");
        if before == after {
            return run;
        }
        assert_harmless(&before, &after, command, &story);
        let is_named = |name: &str| run.stderr.contains(name);
        for path in before.keys().filter(|path| !after.contains_key(*path) && !path.ends_with("Kustomization")) {
            let object = &documents(&before[path])[0];
            let folder = path.split('/').next().unwrap();
            let went_whole = !after.contains_key(&format!("{folder}/Kustomization")) && folder != "resources";
            assert!(
                is_named(if went_whole { folder } else { text(&object["metadata"]["name"]) }),
                "{path} went\n{story}"
            );
        }
        let was = Self::running(&before);
        let is = Self::running(&after);
        for (package, (old, new)) in was.iter().filter_map(|(package, old)| Some((package, (old, is.get(package)?)))) {
            let allowed = self.asked.get(package.as_str()).copied().unwrap_or(0);
            assert!((old.major..=old.major + allowed).contains(&new.major), "{package}: {old:?} to {new:?}\n{story}");
            assert!(
                old.scope == new.scope || is_named(&format!("{} changes its watch", new.folder)),
                "{package} changed scope\n{story}"
            );
        }
        run
    }

    /// Renders as a user would, who allows a removal once it has been named.
    fn render(&mut self) {
        let overlay = stream(&self.overlay);
        let mut run = self.run("render --resources -", &overlay);
        let named: BTreeSet<String> = run
            .stderr
            .split("`--allow-removal ")
            .skip(1)
            .map(|rest| rest.split('`').next().unwrap().to_owned())
            .collect();
        if !named.is_empty() {
            run = self
                .run(&format!("render --resources - --allow-removal={}", Vec::from_iter(named).join(",")), &overlay);
        }
        if run.status == 0 {
            self.asked.clear();
        }
    }

    fn edit(&mut self, random: &mut Rng) {
        let package = ["agent", "app"][random.usize(..2)];
        let choice = random.usize(..14);
        self.log.push(format!("edit {choice} of {package}"));
        let lock = std::fs::read_to_string(self.project.path(&self.lock()));
        self.locks.extend(lock.map(|lock| (lock, self.asked.clone())));
        match choice {
            0 => {
                std::fs::remove_file(self.project.path(self.file)).unwrap();
                self.file = if self.file == "prod.yaml" { "olmrender.yaml" } else { "prod.yaml" };
            }
            1 => self.catalog = if self.catalog == "c" { "renamed" } else { "c" },
            2 => _ = self.entries.entry(package).and_modify(|(name, _)| name.push('x')),
            3 => _ = self.entries.entry(package).and_modify(|(_, namespace)| namespace.push('x')),
            4 if self.entries.len() > 1 => _ = self.entries.remove(package),
            5 if self.overlay.len() > 1 => _ = self.overlay.remove(random.usize(..self.overlay.len())),
            6 => _ = std::fs::remove_file(self.project.path(&self.lock())),
            7 if !self.locks.is_empty() => {
                let (lock, asked) = &self.locks[random.usize(..self.locks.len())];
                self.project.write(&self.lock(), lock);
                self.asked = asked.clone();
            }
            8 => {
                self.newest += 1;
                self.project.write_all("catalog", catalog(self.newest));
            }
            9 => _ = self.run("render --resources -", "").exits(2),
            10 => _ = self.run(["render -o -", "render -o preview"][random.usize(..2)], ""),
            11 if random.bool() => self.proxy = json!({"httpsProxy": format!("http://me:{PASSWORD}@proxy.example")}),
            11 => self.overlay.push(object(
                "v1",
                "Secret",
                &format!("ops/s{}", self.log.len()),
                json!({"stringData": {"a": PASSWORD}}),
            )),
            _ => self.update(random),
        }
        self.save();
    }

    fn update(&mut self, random: &mut Rng) {
        let only = random.bool().then(|| PACKAGES[random.usize(..PACKAGES.len())]);
        let latest = random.usize(..4) == 0;
        let command = format!(
            "update {} {}",
            only.map(|package| format!("--operator={package}")).unwrap_or_default(),
            if latest { "--latest" } else { "" }
        );
        let run = if random.bool() {
            self.run(&format!("{command} --resources -"), &stream(&self.overlay))
        } else {
            self.run(&command, "")
        };
        for package in
            PACKAGES.into_iter().filter(|package| run.status == 0 && only.is_none_or(|only| only == *package))
        {
            *self.asked.entry(package).or_default() += if latest { self.newest } else { 1 };
        }
    }
}

/// Holds a write against what its command line consents to.
fn assert_harmless(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>, command: &str, story: &str) {
    let objects = |files: &BTreeMap<String, String>| {
        let manifests = files.iter().filter(|(path, _)| !path.ends_with("Kustomization"));
        Objects::parse(&manifests.map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("---\n"))
    };
    let (old, new) = (objects(before), objects(after));
    for (name, object) in old.0.iter().filter(|(name, _)| !new.has(name)) {
        let holds_data = DATA_KINDS.contains(&text(&object["kind"]));
        assert!(!holds_data || command.contains(&name.replace(' ', "/")), "{name} left unasked\n{story}");
    }
    for (name, crd) in old.0.iter().filter(|(name, _)| name.starts_with("CustomResourceDefinition") && new.has(name)) {
        assert_eq!(crd["spec"], new.get(name)["spec"], "{name} lost a field\n{story}");
    }
    let for_users = |objects: &Objects| -> BTreeSet<String> {
        let roles = objects.of_kind("ClusterRole").into_iter();
        let aggregated = roles.filter(|role| role["metadata"]["labels"].to_string().contains("k8s.io/aggregate-to"));
        aggregated.flat_map(|role| items(&role["rules"])).map(Value::to_string).collect()
    };
    let (had, has) = (for_users(&old), for_users(&new));
    assert!(has.iter().all(|rule| !rule.contains("secrets")), "users read Secrets\n{story}");
    assert!(had.is_subset(&has) || command.contains("--allow-removal"), "users lost an API\n{story}");
    let (was, is) = (World::running(before), World::running(after));
    for (package, old) in &was {
        let is_wider = is.get(package).is_some_and(|new| new.scope.is_empty() && !old.scope.is_empty());
        assert!(!is_wider, "{package} has its rights in all namespaces\n{story}");
    }
}

#[test]
fn no_sequence_of_edits_moves_or_loses_anything_in_silence() {
    let mut start = World::new();
    start.project.write_all("catalog", catalog(1));
    start.save();
    start.render();
    start.project.write_all("catalog", catalog(3));
    let stored = files(start.project.path(""));
    let sequence = |seed: u64| {
        let mut world = World { newest: 3, log: vec![format!("seed {seed}")], ..World::new() };
        let mut random = Rng::with_seed(seed);
        for (path, text) in &stored {
            world.project.write(path, text);
        }
        for edit in 1..=EDITS {
            world.edit(&mut random);
            if edit == EDITS || random.bool() {
                world.render();
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for first in 0..threads as u64 {
            scope.spawn(move || (first..SEQUENCES).step_by(threads * *STRIDE).for_each(sequence));
        }
    });
}
