//! The arguments of `migrate`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};

use super::{Client, ListFormat, Network};
use crate::migrate::SubscriptionName;

#[derive(Subcommand)]
pub enum Migrate {
    /// Say which Subscriptions are ready to leave OLM, and what will change; read only
    Check(Check),
    /// Write a config that renders what runs now
    Init(Init),
    /// Hand operators over from OLM
    Apply(Apply),
    /// Hand them back to OLM
    Rollback(Rollback),
}

/// A cluster, or an export of one.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Origin {
    /// The kubeconfig context of the cluster; none is taken by default
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub context: Option<String>,
    /// Read the output of `kubectl get -o yaml` in place of a cluster: a file, or - for stdin
    #[arg(long, value_name = "EXPORT")]
    pub from: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    /// Those that are to leave together [default: those that --config renders, else all]
    #[arg(value_name = "NS/SUBSCRIPTION")]
    pub subscriptions: Vec<SubscriptionName>,
    /// Also check that this config renders what runs
    #[arg(long)]
    pub config: Option<PathBuf>,
    /// Who syncs afterwards [default: Flux, Argo CD or kubectl, if one has applied these objects]
    #[arg(long, value_name = "NAME", requires = "config", value_parser = NonEmptyStringValueParser::new())]
    pub field_manager: Option<String>,
    #[arg(long, default_value = "text")]
    pub format: ListFormat,
    #[command(flatten)]
    pub origin: Origin,
    #[command(flatten)]
    pub client: Client,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct Init {
    #[arg(value_name = "NS/SUBSCRIPTION", required = true)]
    pub subscriptions: Vec<SubscriptionName>,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "CONFIG", default_value = "olmrender.yaml")]
    pub output: PathBuf,
    /// Read this catalog from a folder, oci-layout:PATH or oci://REFERENCE, not from its CatalogSource's image
    #[arg(long, value_name = "NAME=SOURCE", value_parser = name_and_source)]
    pub catalog: Vec<(String, String)>,
    #[command(flatten)]
    pub origin: Origin,
    #[command(flatten)]
    pub client: Client,
}

fn name_and_source(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, source)| !name.is_empty() && !source.is_empty());
    pair.map(|(name, source)| (name.into(), source.into())).ok_or("write it as NAME=SOURCE")
}

/// What the commands that write to a cluster take.
#[derive(Args)]
pub struct Writing {
    /// The kubeconfig context of the cluster; none is taken by default
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub context: String,
    /// The folder for the saved objects, which hold private keys
    #[arg(long, value_name = "DIR")]
    pub backup: PathBuf,
    /// Print each step, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub client: Client,
}

#[derive(Args)]
pub struct Apply {
    #[arg(value_name = "NS/SUBSCRIPTION", required = true)]
    pub subscriptions: Vec<SubscriptionName>,
    /// The config that renders these operators
    #[arg(long)]
    pub config: PathBuf,
    /// Who syncs afterwards: argocd-controller, or kustomize-controller for Flux
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub field_manager: String,
    /// Overwrite fields that someone other than OLM has set
    #[arg(long)]
    pub force_conflicts: bool,
    /// Turn warnings into errors
    #[arg(long)]
    pub deny_warnings: bool,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub network: Network,
}

#[derive(Args)]
pub struct Rollback {
    #[command(flatten)]
    pub writing: Writing,
}
