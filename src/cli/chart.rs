//! The arguments of `chart`.

use std::path::PathBuf;

use clap::Args;

use super::Network;
use crate::config::Platform;

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Chart {
    /// A folder, CSV file, tar, oci-layout:PATH or oci://REFERENCE
    #[arg(long, value_name = "SOURCE")]
    pub bundle: String,
    /// The directory to write the chart into
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Write nothing; list what is stale, and exit with 1 if anything is
    #[arg(long)]
    pub check: bool,
    /// The platform whose defaults the chart has [default: kubernetes]
    #[arg(long)]
    pub platform: Option<Platform>,
    /// Take over the files of a chart with another name
    #[arg(long)]
    pub adopt: bool,
    /// Silence this warning or lift this refusal
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Turn warnings into errors
    #[arg(long)]
    pub deny_warnings: bool,
    /// Print no summary
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub network: Network,
}
