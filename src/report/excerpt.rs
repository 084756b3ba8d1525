//! Chooses the findings that fit in a report. Repeats are folded, and a cut drops the least important.

use crate::review::{Class, Finding, Harm, Review, Verdict};

/// How many lines of each topic are shown before any topic gets more, so that a long one cannot hide the others.
const FIRST_SHARE: usize = 3;

/// The findings under one heading: those of a class, with stricter schemas apart from the rest of theirs.
pub struct Topic<'a> {
    pub class: Class,
    pub is_stricter: bool,
    /// The findings that differ only in their detail, or all that make one CRD stricter.
    runs: Vec<Vec<&'a Finding>>,
}

pub fn topics(review: &Review) -> Vec<Topic<'_>> {
    let topics = review.findings.chunk_by(|a, b| (a.class, a.is_stricter) == (b.class, b.is_stricter));
    topics.map(Topic::new).collect()
}

impl<'a> Topic<'a> {
    fn new(findings: &'a [Finding]) -> Self {
        let Finding { class, is_stricter, .. } = findings[0];
        let mut findings: Vec<&Finding> = findings.iter().collect();
        if is_stricter {
            findings.sort_by_key(|finding| (finding.accepted, &finding.subject, &finding.clusters));
        }
        let is_repeat = |a: &&Finding, b: &&Finding| {
            let is_alike = if is_stricter {
                a.clusters == b.clusters
            } else {
                (a.harm, a.change, a.why) == (b.harm, b.change, b.why)
            };
            is_alike && a.subject == b.subject && a.accepted == b.accepted
        };
        let mut runs: Vec<Vec<&Finding>> = findings.chunk_by(is_repeat).map(Vec::from).collect();
        runs.sort_by_key(|run| (run[0].accepted, run[0].harm));
        Self { class, is_stricter, runs }
    }

    pub fn title(&self) -> &'static str {
        if self.is_stricter { "Stricter CRD schemas" } else { self.class.title() }
    }

    /// A stricter CRD counts once.
    fn count_of(&self, run: &[&Finding]) -> usize {
        if self.is_stricter { 1 } else { run.len() }
    }

    pub fn count(&self) -> usize {
        self.runs.iter().map(|run| self.count_of(run)).sum()
    }

    pub fn open(&self) -> usize {
        self.runs.iter().filter(|run| !run[0].accepted).map(|run| self.count_of(run)).sum()
    }
}

pub struct Limits {
    /// In the unit of the cost that [`choose`] is given.
    pub budget: usize,
    /// How many findings that differ only in their detail are shown.
    pub repeats: usize,
}

pub struct Section<'a> {
    pub topic: &'a Topic<'a>,
    pub lines: Vec<Line<'a>>,
    /// How much of the topic's count no line shows or counts.
    pub cut: usize,
}

/// A finding, and then those that are folded into its line.
pub type Line<'a> = &'a [&'a Finding];

/// The field order is the priority: the least comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_beyond_first_share: bool,
    verdict: Verdict,
    is_repeat: bool,
    harm: Harm,
    /// Its place among its repeats, so that all subjects get a second line before one gets a third.
    turn: usize,
    run: usize,
}

pub fn choose<'a>(topics: &'a [Topic], limits: &Limits, cost: impl Fn(Line) -> usize) -> Vec<Section<'a>> {
    let runs =
        topics.iter().flat_map(|topic| topic.runs.iter().enumerate().map(move |(place, run)| (topic, place, run)));
    let runs: Vec<_> = runs.collect();
    let mut candidates = Vec::new();
    for (run, &(topic, place, findings)) in runs.iter().enumerate() {
        // A reviewer needs each of these, and can do with a sample of the rest.
        let is_sampled = !matches!(topic.class, Class::OperandBroken | Class::Escalation | Class::Prerequisite);
        let most = match topic.class {
            _ if topic.is_stricter => 1,
            Class::CrdBreaking if findings[0].loses_data() => limits.repeats.saturating_mul(4),
            Class::PermissionAdded => limits.repeats.saturating_mul(4),
            _ if is_sampled => limits.repeats,
            _ => usize::MAX,
        };
        candidates.extend(findings.iter().take(most).enumerate().map(|(turn, finding)| Candidate {
            is_beyond_first_share: place >= FIRST_SHARE || turn > 0,
            verdict: Verdict::of(finding),
            is_repeat: is_sampled && (turn > 0 || finding.harm == Harm::Low),
            harm: finding.harm,
            turn,
            run,
        }));
    }
    candidates.sort();
    let mut shown = vec![0; runs.len()];
    let mut left = limits.budget;
    for Candidate { turn, run, .. } in candidates {
        // Any line may turn out to be the last of its run.
        let Some(rest) = left.checked_sub(cost(&runs[run].2[turn..])) else { break };
        left = rest;
        shown[run] += 1;
    }
    let mut shown = shown.into_iter();
    topics.iter().map(|topic| section(topic, &mut shown)).collect()
}

/// `shown` says how many lines each run has.
fn section<'a>(topic: &'a Topic, shown: &mut impl Iterator<Item = usize>) -> Section<'a> {
    let mut section = Section { topic, lines: Vec::new(), cut: 0 };
    for (run, shown) in topic.runs.iter().zip(shown) {
        let Some(last) = shown.checked_sub(1) else {
            section.cut += topic.count_of(run);
            continue;
        };
        section.lines.extend(run[..last].chunks(1).chain([&run[last..]]));
    }
    section
}

/// How many findings have no line of their own.
pub fn hidden(review: &Review, sections: &[Section]) -> usize {
    let spelled_out = sections.iter().filter(|section| !section.topic.is_stricter);
    review.findings.len() - spelled_out.map(|section| section.lines.len()).sum::<usize>()
}
