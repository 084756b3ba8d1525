//! `chart` as a command: its files and their care. What Helm makes of them is in the end-to-end suite.

use crate::support::*;

const CHART: &str = "chart --bundle bundle -o chart";

fn with(bundle: &Bundle) -> Project {
    let project = Project::new();
    project.bundle("bundle", bundle);
    project
}

#[test]
fn the_same_bundle_gives_the_same_bytes_from_any_source() {
    let bundle = Bundle::app().owns("Thing").webhook(json!({}));
    let (project, registry) = (with(&bundle), Registry::start());
    registry.push("app:1", &Image::of(&bundle));
    project.run(CHART).ok().says("chart: the chart app; ");
    project
        .shell(&format!("OLMRENDER_THREADS=1 olmrender chart --bundle oci://{}/app:1 -o pulled", registry.host))
        .ok();
    let written = files(project.path("chart"));
    assert_eq!(written, files(project.path("pulled")));
    assert_eq!(written.iter().find(|(_, text)| text.contains("x0hole0x")), None);
    serde_json::from_str::<Value>(&written["values.schema.json"]).unwrap();
    project.run(CHART).ok().says("0 files written, 0 deleted");
}

#[test]
fn check_lists_what_is_stale_and_a_second_run_replaces_only_its_own_files() {
    let project = with(&Bundle::app().owns("Thing"));
    project.run(&format!("{CHART} --check")).exits(1).says("create chart/Chart.yaml");
    assert!(!project.path("chart").exists());
    project.run(CHART).ok();
    project.write("chart/README.md", project.read("chart/README.md").replace('\n', "\r\n"));
    project.run(&format!("{CHART} --check")).ok();

    let own = ["chart/templates/own.yaml", "chart/ci/test-values.yaml", "chart/my-values.yaml"];
    let copied = project.read("chart/values.yaml");
    for path in own {
        project.write(path, &copied);
    }
    project.bundle("bundle", &Bundle::new("app", "1.1.0"));
    let stale = project.run(&format!("{CHART} --check")).exits(1).says("run `olmrender chart`");
    stale.says("update chart/Chart.yaml").says("delete chart/templates/crd-things-example-test.yaml");
    project.run(CHART).ok();
    project.run(&format!("{CHART} --check")).ok();
    assert!(own.iter().all(|path| project.read(path) == copied));
}

#[test]
fn a_run_that_fails_changes_nothing() {
    let project = with(&Bundle::app());
    project.run(CHART).ok();
    let before = files(project.path("chart"));
    project.bundle("bundle", &Bundle::app().with("/spec", json!({"installModes": []})));
    project.run(CHART).fails("unsupported-install-mode");
    project.bundle("bundle", &Bundle::app().webhook(json!({"deploymentName": "missing"})));
    project.run(CHART).fails("invalid-webhook");
    project.run("chart --bundle bundle -o new").exits(2);
    project.bundle("bundle", &Bundle::new("other", "1.0.0")).run(CHART).fails("other-set").says("the chart app");
    assert_eq!(files(project.path("chart")), before);
    assert!(!project.path("new").exists());
    project.run(&format!("{CHART} --adopt")).ok();
}

#[test]
fn it_writes_over_no_chart_render_or_input_of_the_users() {
    let project = with(&Bundle::app());
    project.write("chart/Chart.yaml", "name: mine\n").run(CHART).fails("file-in-the-way");
    assert_eq!(files(project.path("chart")).len(), 1);
    project.run("render --bundle bundle -n ops -o rendered").ok();
    for output in ["rendered", "rendered/chart", ".", "bundle"] {
        project.run(&format!("chart --bundle bundle -o {output}")).fails("output-overlap");
    }
    project.run("chart --bundle bundle -o -").fails("usage");
}

#[test]
fn the_chart_describes_itself_from_the_csv() {
    let listing = json!({
        "description": "# App\n\nKeeps things\nin order.\n\nMore.", "keywords": ["order"], "minKubeVersion": "1.27",
        "maintainers": [{"name": "Team", "email": "team@example.test"}, {"name": "Other", "email": "-"}],
        "links": [{"name": "Docs", "url": "https://example.test/docs"}], "icon": [{"base64data": "AA\nAA", "mediatype": "image/png"}],
    });
    let bundle = Bundle::new("app", "1.2.3+7").with("/spec", listing).needs_package("base", ">=2.0.0");
    let project = with(&bundle);
    project.run(&format!("{CHART} --platform openshift")).ok();
    let chart = documents(&project.read("chart/Chart.yaml")).remove(0);
    let expected = json!({
        "name": "app", "version": "1.2.3+7", "description": "Keeps things in order.", "kubeVersion": ">=1.27.0-0",
        "keywords": ["order"], "maintainers": [{"name": "Team", "email": "team@example.test"}, {"name": "Other"}],
        "home": "https://example.test/docs", "icon": "data:image/png;base64,AAAA",
    });
    assert_eq!(merged(chart.clone(), expected), chart);
    assert_eq!(documents(&project.read("chart/values.yaml"))[0]["certificates"]["provider"], "service-ca");
    for page in ["README.md", "templates/NOTES.txt"] {
        assert!(project.read(&format!("chart/{page}")).contains("package base >=2.0.0"), "{page}");
    }
}

#[test]
fn a_chart_that_no_release_secret_holds_is_warned_of() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || std::iter::repeat_with(|| random.alphanumeric()).take(800_000).collect::<String>();
    let described = |kind| crd(kind, &json!({"type": "object", "description": noise()}));
    let bundle = ["A", "B", "C", "D"].map(described).into_iter().fold(Bundle::app(), Bundle::owns_crd);
    with(&bundle).run(CHART).warns("large-release");
}
