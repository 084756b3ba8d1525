//! Tests against real programs, all on loopback. `make e2e` installs them and puts them on the path.

#![allow(clippy::unwrap_used, clippy::from_iter_instead_of_collect)]

#[path = "../support/mod.rs"]
mod support;

#[path = "../on_samples/mod.rs"]
mod on_samples;

mod charts;
#[path = "../replay/mod.rs"]
mod replay;

mod consumers;
mod converge;
mod dist;
mod fleet;
mod installed;
mod kustomize;
mod live;
mod migrate;
mod registries;
mod sequences;
mod tables;
mod tightened;
mod workloads;

use on_samples::{Applied, Samples};
use support::{fixture, json};

const SAMPLES: Samples = Samples {
    operators: || {
        let entry = |path: &str| {
            let bundle = fixture(&format!("bundles/{path}"));
            let watch = if path == "relic" { "own" } else { "all" };
            (path.replace('/', "_"), json!({"name": "operator", "bundle": bundle, "namespace": "ops", "watch": watch}))
        };
        ["lighthouse/0.9.0", "lighthouse/1.0.0", "relic", "tollgate"].map(entry).into()
    },
    applied: || {
        let apis = ["beacons.operator.lighthouse.example", "signals.lighthouse.example"];
        vec![Applied {
            bundle: fixture("bundles/lighthouse/1.0.0"),
            namespace: "lighthouse-system",
            watch: "own",
            committed: Some(fixture("demo/rendered")),
            apis,
        }]
    },
    is_questioned: |_, _| true,
    least_questions: 500,
    least_stored_examples: 1,
};
