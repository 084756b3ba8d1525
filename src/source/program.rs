//! Runs another program, with a limit on how long it may take.

use std::fs::File;
use std::io;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;

/// Feeds it `input`, and collects what it prints. At the limit it is killed.
pub fn run(mut command: Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    finish(command, input, limit)
}

/// As [`run`], but it prints into `file`.
pub fn run_into(mut command: Command, input: &[u8], file: &File, limit: Duration) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(file.try_clone()?).stderr(Stdio::piped());
    finish(command, input, limit)
}

/// As [`run`], but it can ask the user something, as a login does.
pub fn run_with_terminal(mut command: Command, limit: Duration) -> io::Result<Output> {
    command.stdout(Stdio::piped());
    finish(command, &[], limit)
}

fn finish(command: Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let stdin = child.stdin.take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program that stops reading says why by its exit status.
                _ = stdin.write_all(input).await;
            }
        };
        let both = async { tokio::join!(feed, child.wait_with_output()).1 };
        let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("it took more than {} s", limit.as_secs()));
        tokio::time::timeout(limit, both).await.map_err(late)?
    })
}
