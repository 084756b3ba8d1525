//! What ten times as much costs each command, from the first render through an upgrade.

use crate::axes::{AXES, Axis, Input};
use crate::measure::{Cost, MOST_GROWTH, compare_until, judged, olmrender};
use crate::support::*;

/// In the order in which they run: the column, and the arguments. The catalog gains a version before `update`.
const STEPS: [(&str, &str); 10] = [
    ("render", "render CONFIG"),
    ("again", "render CONFIG"),
    ("update", "update CONFIG"),
    ("status", "status CONFIG"),
    ("diff", "diff CONFIG"),
    ("check", "check CONFIG"),
    ("upgrade", "render CONFIG"),
    ("permissions", "permissions CONFIG"),
    ("who-can", "who-can get secrets --dir ROUND/rendered"),
    ("images", "images CONFIG"),
];

/// Each step at the small size, and then at the large one.
type Costs = [Cost; STEPS.len() * 2];

fn project(input: &Input) -> Project {
    let project = Project::new();
    let [old, new] = &input.bundles;
    project.write_all("old", Catalog::of(old.clone()).files(None));
    project.write_all("new", Catalog::of(old.iter().chain(new).cloned()).files(None));
    let spec = merged(json!({"catalogs": [{"name": "c", "path": "catalog"}]}), input.spec.clone());
    project.config(spec, &input.objects);
    project
}

/// Each round has a folder of its own, since deleting files would slow the steps that follow.
fn step(project: &Project, round: usize, position: usize) -> Cost {
    let (name, arguments) = STEPS[position];
    if name == "render" {
        project.shell(&format!("mkdir {round}; cp olmrender.yaml {round}; ln -s ../old {round}/catalog; sync")).ok();
    } else if name == "update" {
        project.shell(&format!("ln -sfn ../new {round}/catalog")).ok();
    }
    olmrender(project, &arguments.replace("CONFIG", "ROUND/olmrender.yaml").replace("ROUND", &round.to_string()), 0)
}

fn factors(costs: &Costs, of: fn(Cost) -> f64) -> impl Iterator<Item = f64> {
    costs.chunks(2).map(move |pair| of(pair[1]) / of(pair[0]))
}

fn row(Axis { name, size, input }: &Axis) -> String {
    let projects = [*size, size * 10].map(|size| project(&input(size)));
    let is_met = |costs: &Costs| factors(costs, |cost| cost.seconds).all(|factor| factor <= MOST_GROWTH);
    let costs =
        compare_until(2, is_met, |round| std::array::from_fn(|index| step(&projects[index % 2], round, index / 2)));
    let memory = factors(&costs, |cost| cost.mebibytes).fold(0.0, f64::max);
    let cells = factors(&costs, |cost| cost.seconds).chain([memory]).map(|factor| judged(factor, MOST_GROWTH));
    let slowest = costs.iter().map(|cost| cost.seconds).fold(0.0, f64::max);
    format!("| {size} to {} {name} | {} | {slowest:.2} s |", size * 10, cells.collect::<Vec<_>>().join(" | "))
}

pub fn run() {
    println!("| Axis | {} | Memory | Slowest |", STEPS.map(|(name, _)| name).join(" | "));
    println!("|{}", "---|".repeat(STEPS.len() + 3));
    for axis in &AXES {
        println!("{}", row(axis));
    }
}
