//! How long bad input takes to be refused. The tests check the messages, under a memory cap.

use crate::measure::{olmrender, report};
use crate::support::*;

pub fn run() {
    let levels: Vec<String> =
        (0..30).map(|level| format!("a{}: &a{0} [{}]\n", level + 1, format!("*a{level},").repeat(9))).collect();
    let inputs: [(&str, Vec<u8>); 6] = [
        ("an alias bomb", format!("a0: &a0 x\n{}", levels.concat()).into()),
        ("100,000 levels of nesting", "[".repeat(100_000).into()),
        ("an oversized file", vec![b'#'; 65 << 20]),
        ("a binary file", vec![0; 60 << 20]),
        ("merge conflict marks", "<<<<<<< HEAD\n=======\n>>>>>>> other\n".into()),
        ("an archive that climbs out", tar([("../out.yaml", "")])),
    ];
    for (what, bytes) in inputs {
        let cost = olmrender(Project::new().write("input", bytes), "render --bundle input -n ops", 2);
        report(&format!("seconds for {what}"), cost.seconds, 1.0);
    }
}
