//! The part of `check` that says what a coming version of the cluster means for each operator.

use std::collections::HashMap;

use serde::Serialize;

use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostics, Id};
use crate::pipeline::{Cluster, Selection};
use crate::report;
use crate::resolve::{self, Forecast, Resolved, State};

#[derive(Serialize)]
pub struct Line {
    cluster: String,
    #[serde(flatten)]
    forecast: Forecast,
    /// Whether it stands against the cluster's upgrade.
    #[serde(skip)]
    pub objects: bool,
}

pub fn of(
    cluster: &Cluster,
    Selection { resolution, inventory, .. }: &Selection,
    found: &mut Diagnostics,
) -> Vec<Line> {
    let mut forecasts = resolve::look_ahead(&cluster.config, &resolution.lock, &resolution.operators, &cluster.session);
    let baseline = Baseline::new(inventory, resolution.operators.iter().map(Resolved::slot));
    for forecast in forecasts.iter_mut().filter(|forecast| forecast.state == State::Fine) {
        if let Some((_, installed)) =
            baseline.before(&forecast.name).filter(|(_, installed)| installed.version != forecast.version)
        {
            forecast.state = State::Unchecked;
            forecast.message =
                format!("{} is fine, but the directory still holds {}", forecast.version, installed.version);
        }
    }
    for (resolved, Forecast { name, state, message, .. }) in resolution.operators.iter().zip(&forecasts) {
        let help = match state {
            State::Fine | State::Blocked => continue,
            State::Missing => "it would get no more upgrades; move it to a channel or package that the target has",
            State::Unchecked => "see to that, and check again",
        };
        let operator = &resolved.operator;
        operator.reporting(found, |found| {
            found.add(Id::MissingFromTarget, operator.place.clone(), format!("{name}: {message}"), help);
        });
    }
    let judged = forecasts.into_iter().map(|forecast| {
        let counts = |id| !cluster.config.ignored.names(id, Some(&forecast.name));
        let objects = (forecast.is_blocked && counts(Id::MaxOpenshiftVersion))
            || (forecast.state == State::Unchecked && counts(Id::MissingFromTarget));
        Line { cluster: cluster.name.clone(), forecast, objects }
    });
    let left_to_olm = cluster.config.olm_packages.iter().map(|package| {
        let forecast = Forecast {
            name: package.clone(),
            version: String::new(),
            state: State::Unchecked,
            cleared_by: None,
            message: "left to OLM, which guards the cluster's upgrade itself".into(),
            is_blocked: false,
        };
        Line { cluster: cluster.name.clone(), forecast, objects: false }
    });
    judged.chain(left_to_olm).collect()
}

/// Puts the way out into the diagnostics about an operator that does not fit.
pub fn advise(lines: &[Line], found: &mut Diagnostics) {
    let by_name: HashMap<&str, &Line> = lines.iter().rev().map(|line| (line.forecast.name.as_str(), line)).collect();
    for fault in found.iter_mut().filter(|fault| matches!(fault.id, Id::MaxOpenshiftVersion | Id::KubeVersion)) {
        if let Some(line) = fault.operator.as_deref().and_then(|name| by_name.get(name)) {
            fault.help = format!("{}; {}", line.forecast.message, fault.help);
        }
    }
}

pub fn text(lines: &[Line]) -> String {
    let row = |Line { cluster, forecast, .. }: &Line| {
        [cluster, &forecast.name, &forecast.version, &forecast.message].map(String::clone)
    };
    let header = (!lines.is_empty()).then(|| ["CLUSTER", "OPERATOR", "VERSION", "ON THE TARGET"].map(String::from));
    report::table(header.into_iter().chain(lines.iter().map(row)))
}
