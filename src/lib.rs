//! Renders operator bundles to the manifests that OLM would create, for a GitOps tool to sync.
//!
//! The product is the command, and [`run`] is all that this library exports. `docs/architecture.md` follows one bundle
//! through the modules.

mod baseline;
mod bundle;
mod chart;
mod checks;
mod class;
mod cli;
mod commands;
mod config;
mod diagnostic;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod install;
mod k8s;
mod layout;
mod live;
mod lock;
mod memo;
mod migrate;
mod output;
mod parallel;
mod pipeline;
mod render;
mod report;
mod resolve;
mod review;
mod source;
mod sync;
mod version;
mod yaml;

/// Runs the command with this process's arguments, environment and standard streams.
#[must_use]
pub fn run() -> std::process::ExitCode {
    commands::dispatch().finish()
}
