//! The arguments of `status`, `update` and `catalog`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Asking, Inputs, ListFormat, Network, ReportFormat};

#[derive(Args)]
pub struct Status {
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub asking: Asking,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Update {
    /// Move only this operator or package
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub operator: Vec<String>,
    /// Go all the way, not one edge: to the channel's head, or to what --from has
    #[arg(long)]
    pub latest: bool,
    /// Move toward what this cluster's lock has, and no further
    #[arg(long, value_name = "CONFIG")]
    pub from: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    /// Exit with 1 if an operator moves
    #[arg(long)]
    pub exit_code: bool,
    /// Show what would move; write nothing, and pull no bundle that a catalog lists
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Subcommand)]
pub enum CatalogCommand {
    /// List the packages, or one package's channels, heads and versions
    List(CatalogList),
}

#[derive(Args)]
pub struct CatalogList {
    /// A folder, oci-layout:PATH or oci://REFERENCE
    pub source: String,
    pub package: Option<String>,
    #[arg(long, default_value = "text")]
    pub format: ListFormat,
    #[command(flatten)]
    pub network: Network,
}
