//! The calls of kubectl that change a cluster.

use std::fs::File;
use std::io::Write;

use crate::diagnostic::{Id, Place, Result};
use crate::k8s::{Object, Target};
use crate::live::Kubectl;
use crate::source::program;
use crate::yaml::Node;

pub struct Writer<'a> {
    pub kubectl: &'a Kubectl,
    /// The backup's locked log. A call prints into it, and so holds the lock even if it outlives a run that is killed.
    pub log: File,
}

impl Writer<'_> {
    /// Forced, as Argo CD and Flux do it. What that overwrites is checked in a dry run first.
    pub fn apply(&self, objects: &[Object], manager: &str) -> Result<()> {
        let arguments = ["apply", "--server-side", "--force-conflicts", &format!("--field-manager={manager}")];
        self.send(&arguments, objects.iter().map(|object| object.body.clone()))
    }

    /// Under OLM's name, so that a later migration finds these fields where it looks for them.
    pub fn create(&self, objects: &[Object]) -> Result<()> {
        self.send(
            &["create", "--field-manager=olm", "--validate=false"],
            objects.iter().map(|object| object.body.clone()),
        )
    }

    pub fn patch(&self, targets: &[&Target], patch: &Node, manager: &str, more: &[&str]) -> Result<()> {
        let file = tempfile::NamedTempFile::new().and_then(|mut file| write!(file, "{patch}").map(|()| file));
        let file = file.map_err(|error| {
            Id::Io.at(Place::default(), format!("cannot write a temporary file: {error}"), "check TMPDIR")
        })?;
        let path = format!("--patch-file={}", file.path().display());
        let manager = format!("--field-manager={manager}");
        let arguments = [&["patch", "--type=merge", &path, &manager], more].concat();
        self.send(&arguments, targets.iter().map(|target| target.stub()))
    }

    pub fn delete(&self, targets: &[Target], cascade: &str) -> Result<()> {
        let arguments = ["delete", "--ignore-not-found", "--wait=false", &format!("--cascade={cascade}")];
        self.send(&arguments, targets.iter().map(Target::stub))
    }

    fn send(&self, arguments: &[&str], objects: impl Iterator<Item = Node>) -> Result<()> {
        let Some(input) = Kubectl::input(objects) else { return Ok(()) };
        let command = self.kubectl.command(&[arguments, &["--filename=-"]].concat());
        self.kubectl.judge(arguments, program::run_into(command, &input, &self.log, self.kubectl.limit))?;
        Ok(())
    }
}
