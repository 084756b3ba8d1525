//! Charts of published bundles, against the real Helm.

use crate::support::helm::Chart;
use crate::support::*;

#[test]
fn every_chart_passes_the_linter_and_gives_what_render_gives() {
    for operator in corpus_operators().values().step_by(*STRIDE) {
        let bundle = text(&operator["bundle"]);
        let chart = Chart::new(Project::new(), bundle);
        chart.lint();
        assert_ne!(chart.agrees_throughout(), 0, "{bundle}");
    }
}
