//! The arguments of `render` and `check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Inputs, OneBundle, Permits};

#[derive(Args)]
pub struct Render {
    /// The directory to write, or - for one stream on stdout
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Write nothing; list what is stale, and exit with 1 if anything is
    #[arg(long)]
    pub check: bool,
    /// Fail rather than change the lock
    #[arg(long)]
    pub locked: bool,
    #[command(flatten)]
    pub permits: Permits,
    /// Print no summary
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub one: OneBundle,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Check {
    #[arg(long, default_value = "text")]
    pub format: CheckFormat,
    /// Fail if the lock would have to change
    #[arg(long)]
    pub locked: bool,
    #[command(flatten)]
    pub permits: Permits,
    #[command(flatten)]
    pub one: OneBundle,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
    Github,
}
