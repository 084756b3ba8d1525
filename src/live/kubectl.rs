//! Talks to a cluster through the user's kubectl, so that every way of logging in works.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Output};
use std::time::Duration;

use super::failure::{Cause, Failure};
use crate::diagnostic::{Id, Place, Result};
use crate::k8s::{self, Object, Snapshot, Target};
use crate::source::program;
use crate::yaml::{Node, map};

const AS_JSON: [&str; 2] = ["--output=json", "--show-managed-fields"];

pub type Answer<T> = std::result::Result<T, Failure>;

pub struct Kubectl {
    pub program: OsString,
    pub context: String,
    /// For each call, and for each wait.
    pub limit: Duration,
}

impl Kubectl {
    /// Tells the cluster apart from every other, whatever its context is called. This call is the one that may log in.
    pub fn cluster_id(&self) -> Result<String> {
        let arguments = ["get", "namespace", "kube-system", "--output=json"];
        let output = program::run_with_terminal(self.command(&arguments), self.limit);
        let namespace = self.parse(&self.judge(&arguments, output)?)?;
        Ok(namespace.first().map(|namespace| namespace.body["metadata"]["uid"].str()).unwrap_or_default().into())
    }

    /// The custom resources that the cluster has, each as `resource.group`.
    pub fn resources(&self) -> Result<Vec<String>> {
        let table = self.call(&["get", "customresourcedefinitions", "--no-headers"], &[])?;
        let table = String::from_utf8_lossy(&table);
        Ok(table.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect())
    }

    /// `scope` is a flag that names the namespaces.
    pub fn list(&self, resources: &[&str], scope: &str, selector: &str) -> Result<Vec<Object>> {
        let resources = resources.join(",");
        let selector = format!("--selector={selector}");
        Ok(self.parse(&self.call(&[&["get", &resources, scope, &selector], &AS_JSON[..]].concat(), &[])?)?)
    }

    /// Fails unless the cluster answers for all of them.
    pub fn get<'a>(&self, targets: impl IntoIterator<Item = &'a Target>) -> Result<Snapshot> {
        Ok(self.get_all(&targets.into_iter().collect::<Vec<_>>())?)
    }

    /// As [`Self::get`], but what the cluster will not show stays unknown.
    pub fn ask(&self, targets: &[Target]) -> Result<Snapshot> {
        let mut targets: Vec<&Target> = targets.iter().collect();
        targets.sort_by_key(|target| &target.identity);
        targets.dedup_by_key(|target| target.identity.clone());
        self.ask_sorted(&targets)
    }

    /// kubectl does not say which object an error is about, so those that it has not printed are asked for again in
    /// halves. Rights go by kind and namespace.
    fn ask_sorted(&self, targets: &[&Target]) -> Result<Snapshot> {
        let failure = match self.get_all(targets) {
            Ok(snapshot) => return Ok(snapshot),
            Err(failure) if failure.cause == Cause::NoAnswer => return Err(failure.into()),
            Err(failure) => failure,
        };
        let mut snapshot: Snapshot = self.parse(&failure.printed)?.into_iter().collect();
        let is_open = |target: &&Target| snapshot.look(&target.identity).is_unknown();
        let open: Vec<&Target> = targets.iter().copied().filter(is_open).collect();
        let is_alike = |one: &&Target, other: &&Target| {
            let [one, other] = [one, other].map(|own| (&own.api_version, &own.identity.kind, &own.identity.namespace));
            one == other
        };
        let groups: Vec<&[&Target]> = open.chunk_by(is_alike).collect();
        if groups.len() > 1 && failure.forbidden() < open.len() {
            let (first, second) = groups.split_at(groups.len() / 2);
            snapshot.join(self.ask_sorted(&first.concat())?);
            snapshot.join(self.ask_sorted(&second.concat())?);
        } else if failure.cause == Cause::NoSuchKind {
            snapshot.join(Snapshot::answering(open, Vec::new()));
        }
        Ok(snapshot)
    }

    fn get_all(&self, targets: &[&Target]) -> Answer<Snapshot> {
        let arguments = [&["get", "--ignore-not-found"], &AS_JSON[..]].concat();
        let found = self.call_on(&arguments, targets.iter().map(|target| target.stub()))?;
        Ok(Snapshot::answering(targets.iter().copied(), self.parse(&found)?))
    }

    /// The objects as the server would store them.
    pub fn dry_run(&self, objects: &[Object], manager: &str) -> Answer<Vec<Object>> {
        self.parse(&self.apply_dry(objects.iter(), manager, &AS_JSON)?)
    }

    /// As [`Self::dry_run`]. A failure has the name of each object that has passed.
    pub(super) fn rehearse(&self, objects: &[&Object], manager: &str) -> Answer<()> {
        self.apply_dry(objects.iter().copied(), manager, &["--output=name"]).map(drop)
    }

    /// Forced, as Argo CD and Flux apply.
    fn apply_dry<'a>(
        &self,
        objects: impl Iterator<Item = &'a Object>,
        manager: &str,
        output: &[&str],
    ) -> Answer<Vec<u8>> {
        let manager = format!("--field-manager={manager}");
        let arguments =
            [&["apply", "--dry-run=server", "--server-side", "--force-conflicts", &manager], output].concat();
        self.call_on(&arguments, objects.map(|object| object.body.clone()))
    }

    fn call_on(&self, arguments: &[&str], objects: impl Iterator<Item = Node>) -> Answer<Vec<u8>> {
        Self::input(objects).map_or(Ok(Vec::new()), |input| self.call(&[arguments, &["--filename=-"]].concat(), &input))
    }

    pub(super) fn call(&self, arguments: &[&str], input: &[u8]) -> Answer<Vec<u8>> {
        self.judge(arguments, program::run(self.command(arguments), input, self.limit))
    }

    /// Objects go in on stdin, so that no name is ever read as a flag. `None` if there are none.
    pub fn input(objects: impl Iterator<Item = Node>) -> Option<Vec<u8>> {
        let items = Node::list(objects);
        (!items.is_empty())
            .then(|| map! { "apiVersion" => "v1", "kind" => "List", "items" => items }.to_string().into())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(format!("--context={}", self.context)).args(arguments);
        // A kuberc's defaults would change what a call does: `delete` could ask first, and then do nothing.
        command.env("KUBERC", "off");
        command
    }

    /// What a call printed, if it went well.
    pub fn judge(&self, arguments: &[&str], output: io::Result<Output>) -> Answer<Vec<u8>> {
        let name = self.program.display();
        match output {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => {
                let said = String::from_utf8_lossy(&output.stderr);
                let why = if said.trim().is_empty() { output.status.to_string() } else { said.trim().into() };
                let failure = self.failure(Cause::of(&said), &format!("`{name} {}` failed: {why}", arguments[0]));
                Err(Failure { printed: output.stdout, ..failure })
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let help = "install kubectl, or name another with --kubectl";
                let error = Id::Cluster.at(Place::default(), format!("there is no program {name}"), help);
                Err(Failure { cause: Cause::NoAnswer, error: error.into(), printed: Vec::new() })
            }
            Err(error) => Err(self.failure(Cause::NoAnswer, &format!("`{name} {}` failed: {error}", arguments[0]))),
        }
    }

    fn parse(&self, output: &[u8]) -> Answer<Vec<Object>> {
        let documents: serde_json::Result<Vec<Node>> =
            serde_json::Deserializer::from_slice(output).into_iter().collect();
        let documents = documents.map_err(|error| {
            self.failure(Cause::NoAnswer, &format!("{} did not print JSON: {error}", self.program.display()))
        })?;
        Ok(k8s::flatten(&documents, &Place::default()))
    }

    pub(super) fn failure(&self, cause: Cause, message: &str) -> Failure {
        let help = format!(
            "check that the context {} is the cluster that you mean, and that you are its administrator",
            self.context
        );
        Failure { cause, error: Id::Cluster.at(Place::default(), message, help).into(), printed: Vec::new() }
    }
}
