//! The command line. These comments are also its `--help`.

#![expect(clippy::doc_markdown, reason = "help is plain text")]

mod chart;
mod cluster;
mod images;
pub mod migrate;
mod render;
mod review;
mod setup;
mod versions;

use clap::{Parser, Subcommand, ValueEnum};

pub use crate::pipeline::{Inputs, Network, OneBundle, Permits};
pub use chart::Chart;
pub use cluster::{Asking, Client};
pub use images::{CacheCommand, Images, ImagesFormat};
pub use render::{Check, CheckFormat, Render};
pub use review::{CanI, Diff, Permissions, Question};
pub use setup::{Init, Plugin};
pub use versions::{CatalogCommand, CatalogList, Status, Update};

/// Render operator bundles to the manifests that OLM would create.
///
/// With no arguments and a ResourceList on stdin, it runs as a kustomize exec function.
#[derive(Parser)]
#[command(name = "olmrender", version, arg_required_else_help = true, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 done; 1 the answer is no; 2 bad input or a failure.";

#[derive(Subcommand)]
pub enum Command {
    /// Write the manifests
    Render(Render),
    /// Write one bundle as a Helm chart
    Chart(Chart),
    /// Report every diagnostic, and write nothing
    Check(Check),
    /// Say what a change means for permissions, user access, CRDs and images
    Diff(Diff),
    /// Say what each operator may do, the riskiest first
    Permissions(Permissions),
    /// Say whether a subject may do something, going by a rendered directory
    CanI(CanI),
    /// List the subjects that may do something, going by a rendered directory
    WhoCan(Question),
    /// Show which version of each operator each cluster has, and with --context whether it is healthy
    Status(Status),
    /// Move the lock forward
    Update(Update),
    /// List every image that the clusters or a render need
    Images(Images),
    /// Look after the cache of pulled images
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Look into a catalog
    #[command(subcommand)]
    Catalog(CatalogCommand),
    /// Write a starter config
    Init(Init),
    /// Take running operators over from OLM, or give them back
    #[command(subcommand)]
    Migrate(migrate::Migrate),
    /// Set up the legacy kustomize plugin
    #[command(subcommand)]
    Plugin(Plugin),
    /// Print the config's JSON Schema
    Schema,
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Markdown,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ListFormat {
    Text,
    Json,
}
