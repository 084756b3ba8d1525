use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value as Json, json};

use super::*;
use crate::diagnostic::Id;

fn parse(text: impl AsRef<[u8]>) -> Result<Vec<Node>> {
    load(text.as_ref(), &Place::file("test.yaml"), &mut Diagnostics::default())
}

fn as_json(text: &str) -> Json {
    serde_json::to_value(&parse(text).unwrap()[0]).unwrap()
}

#[test]
fn scalars_read_as_in_kubernetes() {
    let text =
        "[yes, On, y, N, ~, 0644, 0x1F, 1_000, 089, 1e3, 1.50, 2001-01-01, =, 1:20, 1.2.3, 'yes', !!str 1, 1e999]";
    let expected = json!([
        true,
        true,
        true,
        false,
        null,
        420,
        31,
        1000,
        89,
        1000,
        1.5,
        "2001-01-01",
        "=",
        "1:20",
        "1.2.3",
        "yes",
        "1",
        "1e999"
    ]);
    assert_eq!(as_json(text), expected);
    assert_eq!(as_json("{y: 1, 0x10: 2}"), json!({"true": 1, "16": 2}));
    assert_eq!(parse("4.10").unwrap()[0].spelling(), Some("4.10"));
}

#[test]
fn what_kubectl_reads_loosely_reads_the_same() {
    let cases = [
        ("[apply, -f, -]", json!(["apply", "-f", "-"])),
        ("[--prefix=app:, -v, a:]", json!(["--prefix=app:", "-v", "a:"])),
        ("{a: -, b: c:}", json!({"a": "-", "b": "c:"})),
        ("[a]# note", json!(["a"])),
        ("'a'# note", json!("a")),
        (r#"["it\'s", "a\\'", 'b\']"#, json!(["it's", "a\\'", "b\\"])),
        ("|\n  [a:, -]# it\\'s\n", json!("[a:, -]# it\\'s\n")),
    ];
    for (text, value) in cases {
        assert_eq!(as_json(&format!("k: {text}"))["k"], value, "{text}");
    }
    for between in ["---# two\n", "---\n\u{FEFF}", "\u{FEFF}---\r\n"] {
        assert_eq!(parse(format!("a: 1\n{between}b: 2\n")).unwrap(), parse("a: 1\n---\nb: 2").unwrap(), "{between}");
    }
}

#[test]
fn merges_expand_in_order() {
    let text = "a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {r: 0, <<: [*a, *b], q: 3}";
    assert_eq!(as_json(text)["c"], json!({"p": 1, "q": 3, "r": 2}));
}

#[test]
fn the_last_duplicate_key_wins_with_a_warning() {
    let mut found = Diagnostics::default();
    let documents = read("a: 1\nb: 2\na: 3\n", &Place::file("f"), &mut found).unwrap();
    assert_eq!(documents[0]["a"].int(), Some(3));
    let found = found.sorted();
    assert_eq!((found.len(), found[0].id, found[0].place.pos.line), (1, Id::DuplicateKey, 3));
}

#[test]
fn encodings_line_ends_and_empty_documents_read_alike() {
    let clean = parse("a: |\n  é\n  b\n").unwrap();
    let text = "\u{FEFF}---\r\n---\r\na: |\r\n  é\r\n  b\r\n---\r\n# nothing\r\n";
    assert_eq!(parse(text).unwrap(), clean);
    assert_eq!(parse(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), clean);
    assert_eq!(parse(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()).unwrap(), clean);
}

#[test]
fn nesting_stops_at_the_limit_however_it_is_written() {
    let flow = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(parse(flow(256)).is_ok());
    let mixed = "- ".repeat(200) + &flow(57);
    let aliased = format!("- &a {}\n- {}*a{}", flow(200), "[".repeat(56), "]".repeat(56));
    for text in [flow(257), "- ".repeat(257), mixed, aliased] {
        assert_eq!(parse(text).unwrap_err().id, Id::LimitExceeded);
    }
}

#[test]
fn what_kubernetes_cannot_hold_is_refused() {
    for text in ["a: .inf", "a: .nan", "[a]: b", "~: a", "a: &a [*a]", "<<: 1"] {
        assert_eq!(parse(text).unwrap_err().id, Id::InvalidYaml, "{text}");
    }
}

#[test]
fn output_is_plain_where_that_is_safe() {
    let node = &parse(r#"{b: [50Mi, "on", "1.0", "--flag=a:b", {c: "x\ny\n"}], a: {}, d: 1e21}"#).unwrap()[0];
    let expected = "---\na: {}\nb:\n- 50Mi\n- \"on\"\n- \"1.0\"\n- --flag=a:b\n- c: |\n    x\n    y\nd: 1.0e+21\n";
    assert_eq!(stream([node]), expected);
}

/// Text built from the pieces that readers disagree about.
fn tricky_text() -> impl Strategy<Value = String> {
    let words =
        "y|n|yes|No|ON|off|null|~|true|=|<<|.inf|-.INF|.NaN|0x|0o|0b|1e3|e|2001-12-14|T21:59:43Z|1:20|---|...|a|Mi";
    let marks = " \n\t\r:#-?,[]{}&*!|>'\"%@`\\._+0179$\u{85}\u{A0}\u{2028}\u{2029}\u{FEFF}\u{7F}\0é😀";
    let pieces: Vec<String> = words.split('|').map(String::from).chain(marks.chars().map(String::from)).collect();
    let text = prop::collection::vec(prop::sample::select(pieces), 0..6).prop_map(|pieces| pieces.concat());
    prop_oneof![
        12 => text.clone(),
        4 => prop::collection::vec(text.clone(), 2..4).prop_map(|lines| format!("a{}b", lines.join("\n"))),
        3 => any::<String>(),
        1 => text.prop_map(|text| text.repeat(400)),
    ]
}

fn document() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        10 => tricky_text().prop_map(Json::from),
        1 => any::<i64>().prop_map(Json::from),
        1 => any::<u64>().prop_map(Json::from),
        2 => any::<f64>().prop_map(Json::from),
        1 => any::<Option<bool>>().prop_map(Json::from),
    ];
    let entries = |value| prop::collection::btree_map(tricky_text(), value, 0..5).prop_map(|entries| json!(entries));
    let value = leaf.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from), entries(inner)]
    });
    entries(value.boxed())
}

fn seeded_documents() -> Vec<Node> {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() });
    let strategy = document();
    (0..3000).map(|_| serde_json::from_value(strategy.new_tree(&mut runner).unwrap().current()).unwrap()).collect()
}

#[test]
fn what_we_write_reads_back_here_and_under_yaml_1_2() {
    for document in seeded_documents() {
        let text = stream([&document]);
        assert_agrees(text.trim_start_matches("---\n"));
        assert_eq!(parse(&text).unwrap(), std::slice::from_ref(&document), "{text}");
        assert_eq!(serde_yaml::from_str::<Node>(&text).unwrap(), document, "{text}");
    }
}

#[test]
fn what_we_write_reads_back_under_yaml_1_1() {
    // `default` and the key check turn a date or a non-text key into a difference instead of hiding it.
    let script = "import json, sys, yaml\n\
        def keyed(v):\n \
         if isinstance(v, dict): return {k if isinstance(k, str) else f'<{k!r}>': keyed(x) for k, x in v.items()}\n \
         return [keyed(x) for x in v] if isinstance(v, list) else v\n\
        print(json.dumps(keyed(list(yaml.safe_load_all(sys.stdin.buffer.read()))), default=repr))";
    let documents = seeded_documents();
    let mut python = Command::new("python3")
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("python3 with PyYAML is needed; `make test` sets it up");
    python.stdin.take().unwrap().write_all(stream(&documents).as_bytes()).unwrap();
    let read_back: Vec<Node> = serde_json::from_slice(&python.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(read_back.len(), documents.len());
    for (theirs, ours) in read_back.iter().zip(&documents) {
        assert_eq!(theirs, ours, "{}", stream([ours]));
    }
}

#[test]
fn the_short_cut_takes_the_styles_that_generators_write() {
    assert!(assert_agrees(include_str!("../../fixtures/formats/block-style.yaml")));
}

#[test]
fn the_short_cut_agrees_with_the_general_parser_or_gives_up() {
    let sample: Vec<&str> = include_str!("../../fixtures/formats/block-style.yaml").split_inclusive('\n').collect();
    let pieces = [
        " ", "  ", "\n", "\n\n", "- ", ": ", ":", "#", " #", "'", "\"", "\\", "|", ">", "-", "---", "...", "[]", "é",
        "1", "y", "2", ",", "[", "]", "{", "}", "u", "?",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut answered = 0;
    for _ in 0..50_000 {
        let start = random.usize(..sample.len());
        let mut text: Vec<char> = sample[start..(start + 8).min(sample.len())].concat().chars().collect();
        for _ in 0..random.usize(..4) {
            let at = random.usize(..=text.len());
            text.splice(at..(at + random.usize(..3)).min(text.len()), random.choice(pieces).unwrap().chars());
        }
        answered += usize::from(assert_agrees(&String::from_iter(text)));
    }
    assert!(answered > 3000, "only {answered} were answered");
}
