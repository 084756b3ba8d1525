//! Talks to a cluster through the user's kubectl, so that every way of logging in works.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Output};
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Id, Place, Result};
use crate::k8s::{self, Object, Snapshot, Target};
use crate::source::program;
use crate::yaml::{Node, map};

const AS_JSON: [&str; 2] = ["--output=json", "--show-managed-fields"];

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
        self.parse(&self.call(&[&["get", &resources, scope, &selector], &AS_JSON[..]].concat(), &[])?)
    }

    /// Fails unless the cluster answers for all of them.
    pub fn get<'a>(&self, targets: impl IntoIterator<Item = &'a Target>) -> Result<Snapshot> {
        let targets: Vec<&Target> = targets.into_iter().collect();
        let arguments = [&["get", "--ignore-not-found"], &AS_JSON[..]].concat();
        let found = self.call_on(&arguments, targets.iter().map(|target| target.stub()))?;
        Ok(Snapshot::answering(targets, self.parse(&found)?))
    }

    /// The objects as the server would store them. Forced, as Argo CD and Flux apply.
    pub fn dry_run(&self, objects: &[Object], manager: &str) -> Result<Vec<Object>> {
        let manager = format!("--field-manager={manager}");
        let arguments =
            [&["apply", "--dry-run=server", "--server-side", "--force-conflicts", &manager], &AS_JSON[..]].concat();
        self.parse(&self.call_on(&arguments, objects.iter().map(|object| object.body.clone()))?)
    }

    fn call_on(&self, arguments: &[&str], objects: impl Iterator<Item = Node>) -> Result<Vec<u8>> {
        Self::input(objects).map_or(Ok(Vec::new()), |input| self.call(&[arguments, &["--filename=-"]].concat(), &input))
    }

    fn call(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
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
    pub fn judge(&self, arguments: &[&str], output: io::Result<Output>) -> Result<Vec<u8>> {
        let name = self.program.display();
        match output {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => {
                let said = String::from_utf8_lossy(&output.stderr);
                let why = if said.trim().is_empty() { output.status.to_string() } else { said.trim().into() };
                Err(self.failure(&format!("`{name} {}` failed: {why}", arguments[0])))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Id::Cluster.at(
                Place::default(),
                format!("there is no program {name}"),
                "install kubectl, or name another with --kubectl",
            )),
            Err(error) => Err(self.failure(&format!("`{name} {}` failed: {error}", arguments[0]))),
        }
    }

    fn parse(&self, output: &[u8]) -> Result<Vec<Object>> {
        let documents: serde_json::Result<Vec<Node>> =
            serde_json::Deserializer::from_slice(output).into_iter().collect();
        let documents = documents
            .map_err(|error| self.failure(&format!("{} did not print JSON: {error}", self.program.display())))?;
        Ok(k8s::flatten(&documents, &Place::default()))
    }

    fn failure(&self, message: &str) -> Diagnostic {
        let help = format!(
            "check that the context {} is the cluster that you mean, and that you are its administrator",
            self.context
        );
        Id::Cluster.at(Place::default(), message, help)
    }
}
