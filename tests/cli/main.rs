//! Tests through the binary that need nothing but this repository.

#![allow(clippy::unwrap_used, clippy::from_iter_instead_of_collect)]

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod bundles;
mod cache;
mod catalogs;
mod chart;
mod check;
mod cluster_state;
mod config;
mod consent;
mod continuity;
mod dependencies;
mod diff;
mod escalations;
mod exemptions;
mod fleet;
mod gate;
mod golden;
mod immutable;
mod intact;
mod layers;
mod lock;
mod logins;
mod manual;
mod migrate;
mod mirrors;
mod olm_objects;
mod operands;
mod output;
mod overlays;
mod plugin;
mod pods;
mod prerequisites;
mod promotion;
mod questions;
mod rbac;
mod refusals;
mod registries;
mod registries_conf;
mod released;
mod reporting;
mod resolver;
mod review;
mod routine;
mod safe_defaults;
mod secrets;
mod summary;
mod sync;
mod slips;
mod tighten;
mod webhooks;
mod workloads;
