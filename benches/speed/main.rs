//! Speed and memory against their targets, as ratios within one run. `make bench ONLY=corpus` runs one part.

#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::cast_precision_loss, clippy::wildcard_imports)]

#[path = "../../tests/support/mod.rs"]
mod support;

mod axes;
mod bindings;
mod catalog;
mod charts;
mod corpus;
mod growth;
mod measure;
mod migrate;
mod pulls;
mod refusals;
mod solver;
mod stored;

const PARTS: [(&str, fn()); 11] = [
    ("corpus", corpus::whole),
    ("fleet", corpus::fleet),
    ("growth", growth::run),
    ("charts", charts::run),
    ("bindings", bindings::run),
    ("solver", solver::run),
    ("pulls", pulls::run),
    ("catalog", catalog::run),
    ("migrate", migrate::run),
    ("stored", stored::run),
    ("refusals", refusals::run),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == measure::WATCH) {
        return measure::watch(&arguments[1..]);
    }
    let asked: Vec<&String> = arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    let names = PARTS.map(|(name, _)| name);
    for part in &asked {
        assert!(names.contains(&part.as_str()), "there is no part `{part}`; the parts are {}", names.join(", "));
    }
    for (name, part) in PARTS.iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|asked| asked == name)) {
        println!("\n### {name}\n");
        let seconds = measure::timed(part).seconds;
        measure::print_table();
        println!("\nThis part took {seconds:.0} s.");
    }
    std::process::exit(measure::HAS_MISSED.load(std::sync::atomic::Ordering::Relaxed).into());
}
