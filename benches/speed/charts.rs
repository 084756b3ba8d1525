//! Making a chart against rendering the same bundle, each into an empty folder.

use crate::measure::{compare, olmrender, report};
use crate::support::*;

pub fn run() {
    // A chart takes a render for each watch and each provider, so a small bundle that has all of them is the worst.
    let project = Project::new();
    project.bundle("small", &Bundle::app().owns("Thing").webhook(json!({})));
    let mut bundles = vec![("a small bundle with every watch and a webhook".to_owned(), "small".to_owned())];
    let published = corpus_operators().into_iter().step_by(6);
    bundles.extend(published.map(|(name, operator)| (name, text(&operator["bundle"]).into())));
    let mut ratios = Vec::new();
    for (position, (name, bundle)) in bundles.iter().enumerate() {
        let [render, chart] = compare(|round| {
            [
                olmrender(&project, &format!("render --bundle {bundle} -n ops -o render/{position}/{round}"), 0),
                olmrender(&project, &format!("chart --bundle {bundle} -o chart/{position}/{round}"), 0),
            ]
        });
        ratios.push((chart.seconds / render.seconds, name));
    }
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (worst, name) = ratios[ratios.len() - 1];
    println!("  {} bundles; the worst is {name}", ratios.len());
    report("chart / render, the median bundle", ratios[ratios.len() / 2].0, 5.0);
    report("chart / render, the worst bundle", worst, 5.0);
}
