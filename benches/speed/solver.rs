//! Catalogs that make the solver work.

use crate::measure::{compare, olmrender, report_growth};
use crate::support::*;

fn version(number: usize) -> String {
    format!("1.{number}.0")
}

/// Each version of `app` needs a version of `db` that is not there.
fn unmet(versions: usize) -> Project {
    let pair = |number| {
        [
            Bundle::new("app", &version(number)).needs_package("db", &format!(">=9.{number}.0")),
            Bundle::new("db", &version(number)),
        ]
    };
    Project::asking_for(["app".to_owned()], &Catalog::of((0..versions).flat_map(pair)))
}

/// Each package needs the same version of the next three, and the last one stops half-way, which holds all back.
fn linked(packages: usize) -> Project {
    let catalog = |versions: usize| {
        let bundle = |package: usize, number: usize| {
            let next = (package + 1..packages).take(3);
            let own = Bundle::new(&format!("p{package}"), &version(number));
            next.fold(own, |own, other| own.needs_package(&format!("p{other}"), &format!("={}", version(number))))
        };
        let count = |package: usize| if package + 1 == packages { versions.div_ceil(2) } else { versions };
        Catalog::of((0..packages).flat_map(|package| (0..count(package)).map(move |number| bundle(package, number))))
    };
    let project = Project::asking_for((0..packages).map(|package| format!("p{package}")), &catalog(1));
    project.render();
    project.write_all("c", catalog(50).files(None));
    project
}

pub fn run() {
    let projects = [200, 2000].map(unmet);
    report_growth(
        "an unmet dependency, 200 to 2000 versions",
        compare(|_| projects.each_ref().map(|project| olmrender(project, "render", 2))),
    );
    let projects = [10, 100].map(linked);
    let update = |project| olmrender(project, "update --latest --dry-run", 0);
    report_growth("update --latest, 10 to 100 linked packages", compare(|_| projects.each_ref().map(update)));
}
