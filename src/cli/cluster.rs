//! The arguments of the commands that ask a cluster.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;

use crate::live::Kubectl;

/// How a cluster is reached.
#[derive(Args)]
pub struct Client {
    /// The program to run in place of kubectl, such as oc
    #[arg(long, value_name = "PROGRAM", default_value = "kubectl")]
    pub kubectl: OsString,
    /// The limit of each call to the cluster, and of each wait
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
}

/// The clusters that a command also asks, and only reads.
#[derive(Args)]
pub struct Asking {
    /// Also ask the cluster of this kubeconfig context. With several CONFIGs, repeat it as CLUSTER=NAME
    #[arg(long, value_name = "NAME")]
    pub context: Vec<String>,
    #[command(flatten)]
    pub client: Client,
}

impl Client {
    pub fn kubectl(&self, context: &str) -> Kubectl {
        Kubectl {
            program: self.kubectl.clone(),
            context: context.into(),
            limit: Duration::from_secs(self.timeout.into()),
        }
    }
}
