//! The arguments of `init` and `plugin`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Network;

#[derive(Args)]
pub struct Init {
    /// The bundle to render: a folder, CSV file, tar, oci-layout:PATH or oci://REFERENCE
    pub source: Option<String>,
    /// The same as SOURCE
    #[arg(long, value_name = "SOURCE", conflicts_with = "source")]
    pub bundle: Option<String>,
    /// The namespace to install into [default: the bundle's suggestion, else its package]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE", default_value = "olmrender.yaml")]
    pub output: PathBuf,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Subcommand)]
pub enum Plugin {
    /// Link this binary where kustomize looks for the legacy exec plugin
    Install {
        /// The plugin home [default: where kustomize looks]
        #[arg(long, value_name = "DIR")]
        home: Option<PathBuf>,
    },
}
