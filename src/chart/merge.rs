//! Merges the texts that one object has in different cases into one template.
//!
//! It goes by lines, and knows nothing of YAML. Each line keeps the cases that have it, so the template prints for each
//! case just what went in.

use similar::{Algorithm, capture_diff_slices};

use super::cases::{Cases, Set};

/// Each case is in the set of at most one text.
pub fn merge(cases: &Cases, mut texts: Vec<(Set, String)>) -> String {
    if texts.len() == 1 {
        return texts.swap_remove(0).1;
    }
    let all: Set = texts.iter().map(|(set, _)| set).sum();
    let lines = texts.iter().fold(Vec::new(), |lines, (set, text)| interleave(&lines, *set, text));
    let mut merged = String::new();
    // The cases that the open `if` has had no branch for yet.
    let mut left: Option<Set> = None;
    for run in lines.chunk_by(|a, b| a.0 == b.0) {
        let set = run[0].0;
        match left.filter(|left| left & set == set) {
            Some(left) if left == set => merged += "{{- else }}\n",
            Some(left) => merged.extend(["{{- else if ", &cases.condition(set, left), " }}\n"]),
            None => {
                merged.extend(left.take().map(|_| "{{- end }}\n"));
                if set != all {
                    merged.extend(["{{- if ", &cases.condition(set, all), " }}\n"]);
                    left = Some(all);
                }
            }
        }
        left = left.map(|left| left & !set);
        merged.extend(run.iter().map(|(_, line)| *line));
    }
    merged.extend(left.map(|_| "{{- end }}\n"));
    merged
}

/// `known`, with the lines of `text` among them in their order.
fn interleave<'a>(known: &[(Set, &'a str)], set: Set, text: &'a str) -> Vec<(Set, &'a str)> {
    let old: Vec<&str> = known.iter().map(|(_, line)| *line).collect();
    let new: Vec<&str> = text.split_inclusive('\n').collect();
    let mut lines = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let kept = known[step.old_range()].iter();
        if let similar::DiffOp::Equal { .. } = step {
            lines.extend(kept.map(|(others, line)| (others | set, *line)));
        } else {
            lines.extend(kept);
            lines.extend(new[step.new_range()].iter().map(|line| (set, *line)));
        }
    }
    lines
}
