//! The arguments of `images` and `cache`.

use clap::{Args, Subcommand, ValueEnum};

use super::{Inputs, OneBundle};
use crate::report::images::ImageKind;

#[derive(Args)]
pub struct Images {
    #[arg(long, default_value = "text")]
    pub format: ImagesFormat,
    /// List only images of these kinds
    #[arg(long, value_delimiter = ',')]
    pub kind: Vec<ImageKind>,
    /// Fail if the lock would have to change
    #[arg(long)]
    pub locked: bool,
    #[command(flatten)]
    pub one: OneBundle,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ImagesFormat {
    Text,
    Json,
    /// SOURCE=DESTINATION lines
    Mapping,
    /// An ImageSetConfiguration for oc-mirror
    Imageset,
}

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Remove what has not been used for a while
    Prune {
        /// Keep what was used within this many days; 0 removes everything
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
}
