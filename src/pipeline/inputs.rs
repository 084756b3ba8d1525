//! The arguments that several commands share.

#![expect(clippy::doc_markdown, reason = "help is plain text")]

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;

use crate::config::Platform;
use crate::version;

/// What every command that reads configs takes.
#[derive(Args, Default)]
pub struct Inputs {
    /// One for each cluster: a file, a directory, or - for stdin [default: olmrender.yaml]
    #[arg(value_name = "CONFIG")]
    pub configs: Vec<PathBuf>,
    /// More OLM objects: a file, a directory, or - for stdin
    #[arg(long, value_name = "PATH")]
    pub resources: Vec<PathBuf>,
    /// Override the config's platform
    #[arg(long)]
    pub platform: Option<Platform>,
    /// Override the config's kubeVersion
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| version_of("Kubernetes", 1..=1, text))]
    pub kube_version: Option<String>,
    /// Override the config's openshiftVersion
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| version_of("OpenShift", 4..=99, text))]
    pub openshift_version: Option<String>,
    /// Override the config's lock file
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
    /// Allow a downgrade, or a move that has no upgrade edge
    #[arg(long)]
    pub force: bool,
    /// Turn warnings into errors
    #[arg(long)]
    pub deny_warnings: bool,
    #[command(flatten)]
    pub network: Network,
}

/// With the two flags mixed up, every operator would look fine.
fn version_of(product: &str, majors: RangeInclusive<u64>, text: &str) -> Result<String, String> {
    let is_its = version::lenient(text).is_some_and(|version| majors.contains(&version.major));
    is_its.then(|| text.into()).ok_or_else(|| format!("a version of {product} looks like {}.30", majors.start()))
}

#[derive(Args, Clone, Default)]
pub struct Network {
    /// Use only the cache
    #[arg(long)]
    pub offline: bool,
    /// Pull from this registry without TLS
    #[arg(long, value_name = "HOST")]
    pub plain_http: Vec<String>,
    /// Also trust the CAs in this PEM file
    #[arg(long, value_name = "FILE")]
    pub ca_file: Vec<PathBuf>,
}

/// One bundle in place of a config.
#[derive(Args, Default)]
pub struct OneBundle {
    /// A folder, CSV file, tar, oci-layout:PATH or oci://REFERENCE, in place of a config
    #[arg(long, value_name = "SOURCE", requires = "namespace", conflicts_with_all = ["configs", "resources"])]
    pub bundle: Option<String>,
    /// The namespace to install --bundle into
    #[arg(short, long, requires = "bundle")]
    pub namespace: Option<String>,
    /// What --bundle watches [default: all if supported, else own]
    #[arg(long, value_name = "all|own|NS,NS", requires = "bundle")]
    pub watch: Option<String>,
    /// With --bundle, silence this warning or lift this refusal
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "bundle")]
    pub ignore: Vec<String>,
}

#[derive(Args)]
pub struct Permits {
    /// Let this operator be uninstalled, or the object KIND/NAMESPACE/NAME be deleted
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub allow_removal: Vec<String>,
    /// Take over files that another OperatorSet wrote
    #[arg(long)]
    pub adopt: bool,
}
