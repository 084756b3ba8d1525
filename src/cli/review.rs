//! The arguments of `diff`, `permissions`, `can-i` and `who-can`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Asking, Inputs, OneBundle, ReportFormat};
use crate::class::Classes;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("before").args(["old", "base"]).multiple(true))]
pub struct Diff {
    /// The rendered directory before [default: the config's output]
    #[arg(long, value_name = "DIR")]
    pub old: Option<PathBuf>,
    /// The rendered directory after [default: a fresh render of the config]
    #[arg(long, value_name = "DIR", requires = "before")]
    pub new: Option<PathBuf>,
    /// Read the directory before from this git revision
    #[arg(long, value_name = "GITREF")]
    pub base: Option<String>,
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    /// List every finding in text, with nothing folded or cut
    #[arg(long)]
    pub all: bool,
    /// Exit with 1 if there is a finding of one of these classes; `review` stands for all that need review
    #[arg(long, value_name = "CLASS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Classes::words()).map(|word| Classes::named(&word)))]
    pub fail_on: Vec<Classes>,
    /// Fail if the lock would have to change
    #[arg(long)]
    pub locked: bool,
    #[command(flatten)]
    pub asking: Asking,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Permissions {
    /// A rendered directory, in place of a config
    #[arg(long, conflicts_with_all = ["configs", "resources", "bundle"])]
    pub dir: Option<PathBuf>,
    /// Show only this operator
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub operator: Vec<String>,
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub one: OneBundle,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub struct Question {
    pub verb: String,
    /// RESOURCE[.GROUP][/NAME], a subresource such as pods/exec, or a URL such as /metrics
    #[arg(value_name = "RESOURCE.GROUP")]
    pub resource: String,
    /// The rendered directory
    #[arg(long)]
    pub dir: PathBuf,
    /// Ask within this namespace
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Ask about this subresource
    #[arg(long)]
    pub subresource: Option<String>,
    /// Ask about the one object of this name
    #[arg(long)]
    pub name: Option<String>,
}

#[derive(Args)]
pub struct CanI {
    #[command(flatten)]
    pub question: Question,
    /// A user, or system:serviceaccount:NAMESPACE:NAME
    #[arg(long = "as", value_name = "USER", required_unless_present = "as_role")]
    pub user: Option<String>,
    /// A group that the user is in
    #[arg(long, value_name = "GROUP", requires = "user")]
    pub as_group: Vec<String>,
    /// Anyone who is bound to this role
    #[arg(long, value_name = "ROLE", value_parser = ["admin", "edit", "view"], conflicts_with = "user")]
    pub as_role: Option<String>,
}
