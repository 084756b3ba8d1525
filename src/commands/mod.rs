//! One file a command. Each returns an [`Outcome`], and only that is printed.

mod access;
mod cache;
mod catalog;
mod chart;
mod check;
mod contexts;
mod diff;
mod images;
mod init;
mod look_ahead;
mod migrate;
mod outcome;
mod permissions;
mod plugin;
mod plugin_install;
mod render;
mod status;
mod update;

use clap::{CommandFactory, Parser};

use crate::cli::{CacheCommand, CatalogCommand, Cli, Command, Plugin};
use crate::{config, report};
use outcome::Outcome;

pub fn dispatch() -> Outcome {
    std::sync::LazyLock::force(&crate::source::lines::RUN_STARTED);
    if let Some(outcome) = plugin::run_if_called() {
        return outcome;
    }
    match Cli::parse().command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Chart(arguments) => chart::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Permissions(arguments) => permissions::run(&arguments),
        Command::CanI(arguments) => access::can_i(&arguments),
        Command::WhoCan(question) => access::who_can(&question),
        Command::Status(arguments) => status::run(&arguments),
        Command::Update(arguments) => update::run(&arguments),
        Command::Catalog(CatalogCommand::List(arguments)) => catalog::list(&arguments).into(),
        Command::Images(arguments) => images::run(&arguments),
        Command::Cache(CacheCommand::Prune { days }) => cache::prune(days).into(),
        Command::Init(arguments) => init::run(&arguments),
        Command::Migrate(command) => migrate::run(&command),
        Command::Plugin(Plugin::Install { home }) => plugin_install::run(home).into(),
        Command::Schema => Outcome::printing(report::json(&*config::SCHEMA)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "olmrender", &mut script);
            Outcome::printing(String::from_utf8_lossy(&script))
        }
    }
}
