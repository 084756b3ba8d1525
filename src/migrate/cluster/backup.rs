//! What a migration saves before its first write: enough to carry on, or to go back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Writer;
use crate::diagnostic::{Id, Place, Result};
use crate::k8s::Object;
use crate::live::Kubectl;
use crate::migrate::live::SubscriptionName;
use crate::migrate::overwrites::Overwrite;
use crate::source::{disk, git};
use crate::yaml::Node;

const FILE: &str = "backup.json";
/// For git: the backup, those that are set aside, one that is half written, and the log.
const IGNORED: &str = "/backup.json\n/backup-*.json\n/kubectl.log\n";
const LOG: &str = "kubectl.log";
/// A process that a killed run has just forked shares its locks until it starts its program.
const GRACE: Duration = Duration::from_secs(15);
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    version: u32,
    pub stage: Stage,
    /// The UID of the namespace kube-system.
    pub cluster: String,
    pub context: String,
    pub subscriptions: Vec<SubscriptionName>,
    pub field_manager: String,
    #[serde(default)]
    pub overwritten: Vec<Overwrite>,
    live: Vec<Node>,
    rendered: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    TakingOver,
    TakenOver,
    /// From here on, a CSV or Subscription of the saved name is one that we have made again.
    GivingBack,
    GivenBack,
}

impl Backup {
    pub fn new(cluster: String, context: String, subscriptions: Vec<SubscriptionName>, field_manager: String) -> Self {
        Self {
            version: FORMAT,
            stage: Stage::TakingOver,
            cluster,
            context,
            subscriptions,
            field_manager,
            overwritten: Vec::new(),
            live: Vec::new(),
            rendered: Vec::new(),
        }
    }

    pub fn live(&self) -> impl Iterator<Item = Object> {
        self.live.iter().map(|body| Object::new(body.clone(), &Place::default()))
    }

    pub fn rendered(&self) -> Vec<Object> {
        self.rendered.iter().map(|body| Object::new(body.clone(), &Place::default())).collect()
    }

    pub fn hold<'a>(&mut self, live: impl IntoIterator<Item = &'a Object>, rendered: &[Object]) {
        self.live = live.into_iter().map(|object| object.body.clone()).collect();
        self.rendered = rendered.iter().map(|object| object.body.clone()).collect();
    }
}

pub struct Folder {
    path: PathBuf,
    /// Locked against other runs.
    handle: Option<File>,
    /// Locked too, and handed to each kubectl that writes.
    log: Option<File>,
    /// How long such a call may take.
    limit: Duration,
}

impl Folder {
    /// Keeps other runs out of a folder that exists. One that does not is made by the first [`Self::save`].
    pub fn open(path: &Path, limit: Duration) -> Result<Self> {
        let mut folder = Self { path: path.into(), handle: None, log: None, limit };
        folder.take_locks()?;
        Ok(folder)
    }

    /// The last write of a run that was killed may still be on its way. What is read before it lands is no basis for a plan.
    fn take_locks(&mut self) -> Result<()> {
        self.handle = self.handle.take().or_else(|| File::open(&self.path).ok());
        self.wait_for(self.handle.as_ref(), GRACE.min(self.limit))?;
        self.log = self.log.take().or_else(|| File::options().append(true).open(self.path.join(LOG)).ok());
        self.wait_for(self.log.as_ref(), self.limit)
    }

    fn wait_for(&self, lock: Option<&File>, limit: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(Err(fs::TryLockError::WouldBlock)) = lock.map(File::try_lock) {
            if started.elapsed() > limit {
                let message = format!("another migration is running with the backup {}", self.path.display());
                return Err(Id::MigrationBlocked.at(Place::default(), message, "wait for it to end"));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// The way to change the cluster under this folder's locks.
    pub fn writer<'a>(&mut self, kubectl: &'a Kubectl) -> Result<Writer<'a>> {
        self.prepare()?;
        let path = self.path.join(LOG);
        let failure = |error| disk::failure("write", &path, &error);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let log = self.log.as_ref().map_or_else(|| options.append(true).create(true).open(&path), File::try_clone);
        let log = log.map_err(failure)?;
        self.log = Some(log.try_clone().map_err(failure)?);
        self.take_locks()?;
        Ok(Writer { kubectl, log })
    }

    pub fn file(&self) -> PathBuf {
        self.path.join(FILE)
    }

    pub fn read(&self) -> Result<Option<Backup>> {
        let file = self.file();
        let bytes = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|error| disk::failure("read", &file, &error))?,
        };
        let invalid = |why: String, help: &str| {
            Id::InvalidBackup.at(Place::file(file.display()), format!("this backup cannot be used: {why}"), help)
        };
        match serde_json::from_slice::<Backup>(&bytes) {
            Ok(backup) if backup.version == FORMAT => Ok(Some(backup)),
            Ok(backup) => Err(invalid(format!("its format is {}", backup.version), "use the olmrender that wrote it")),
            Err(error) => {
                Err(invalid(error.to_string(), "restore the file as `migrate apply` wrote it, or name another folder"))
            }
        }
    }

    /// Makes way for a new migration, and keeps the backup of one that has ended.
    pub fn set_aside(&self) -> Result<()> {
        self.prepare()?;
        let mut names = (1..=u32::MAX).map(|number| self.path.join(format!("backup-{number}.json")));
        let free = names.find(|name| !name.exists()).unwrap_or_default();
        fs::rename(self.file(), free).map_err(|error| disk::failure("move", &self.file(), &error))
    }

    /// It holds private keys, so only its owner can read it, and git passes over it.
    pub fn save(&mut self, backup: &Backup) -> Result<()> {
        let file = self.file();
        self.prepare()?;
        self.take_locks()?;
        let write = || {
            // A temporary file is made for its owner alone.
            let mut temporary = tempfile::Builder::new().prefix("backup-").suffix(".json").tempfile_in(&self.path)?;
            temporary.write_all(&serde_json::to_vec_pretty(backup)?)?;
            temporary.as_file().sync_all()?;
            temporary.persist(&file).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| disk::failure("write", &file, &error))
    }

    fn prepare(&self) -> Result<()> {
        self.hide().map_err(|error| disk::failure("create", &self.path, &error))?;
        if git::is_tracked(&self.path, FILE) {
            let message = format!("git tracks {}, and would commit the private keys in it", self.file().display());
            return Err(Id::InvalidBackup.at(Place::default(), message, "take it out with `git rm --cached`"));
        }
        Ok(())
    }

    /// A folder that holds other files is the user's: it keeps its permissions, and git goes on seeing those files.
    fn hide(&self) -> io::Result<()> {
        fs::create_dir_all(&self.path)?;
        let is_ours = fs::read_dir(&self.path)?.next().is_none();
        #[cfg(unix)]
        if is_ours {
            fs::set_permissions(&self.path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        let path = self.path.join(".gitignore");
        let mut rules = if path.exists() { fs::read(&path)? } else { Vec::new() };
        // The last rule that matches wins. git follows no link to its rules.
        if (rules == b"*\n" || rules.ends_with(IGNORED.as_bytes())) && !path.is_symlink() {
            return Ok(());
        }
        rules.extend(rules.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        rules.extend(if is_ours { "*\n" } else { IGNORED }.bytes());
        let mut ignore = tempfile::NamedTempFile::new_in(&self.path)?;
        ignore.write_all(&rules)?;
        ignore.persist(path).map(drop).map_err(io::Error::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_passes_over_a_backup_beside_other_files() {
        let root = tempfile::tempdir().unwrap();
        let git = |arguments: &str| {
            let output = std::process::Command::new("git").current_dir(&root).args(arguments.split(' ')).output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        };
        git("init -q");
        fs::write(root.path().join("notes.txt"), "").unwrap();
        fs::write(root.path().join(".gitignore"), "!*.json").unwrap();
        let backup = Backup::new(String::new(), String::new(), Vec::new(), String::new());
        let mut folder = Folder::open(root.path(), Duration::ZERO).unwrap();
        folder.save(&backup).unwrap();
        folder.set_aside().unwrap();
        folder.save(&backup).unwrap();
        git("add -A");
        assert_eq!(git("ls-files"), ".gitignore\nnotes.txt\n");

        git("add -f backup.json");
        assert_eq!(folder.save(&backup).unwrap_err().id, Id::InvalidBackup);
    }

    #[test]
    fn a_call_that_outlives_its_run_keeps_the_next_run_waiting() {
        let root = tempfile::tempdir().unwrap();
        let kubectl = Kubectl { program: "kubectl".into(), context: "c".into(), limit: Duration::ZERO };
        let open = |limit| Folder::open(root.path(), limit);
        let log = open(Duration::ZERO).unwrap().writer(&kubectl).unwrap().log;
        let mut call =
            std::process::Command::new("cat").stdin(std::process::Stdio::piped()).stdout(log).spawn().unwrap();
        assert!(open(Duration::ZERO).is_err());
        drop(call.stdin.take());
        assert!(open(Duration::from_mins(2)).is_ok());
        call.wait().unwrap();
    }
}
