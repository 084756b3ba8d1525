//! Wall time and peak memory of one command, and the table in which they meet their targets.

use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};

use crate::support::{BINARY, Project, Run};

pub const WATCH: &str = "--watch-one-command";
const ROUNDS: usize = 5;
/// Ten times as much may cost this many times as much.
pub const MOST_GROWTH: f64 = 12.0;

pub static HAS_MISSED: AtomicBool = AtomicBool::new(false);
/// They wait for the end of their part, so that nothing is printed between them.
static ROWS: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    /// Noise only ever adds time, so the shortest is the truest. Memory is a limit, so the highest counts.
    fn best(self, other: Self) -> Self {
        Self { seconds: self.seconds.min(other.seconds), mebibytes: self.mebibytes.max(other.mebibytes) }
    }
}

/// Runs in a fresh, small process: a child's peak memory starts from that of its parent.
pub fn watch(command: &[String]) {
    let started = Instant::now();
    let status = Command::new(&command[0]).args(&command[1..]).stdout(Stdio::null()).status().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    println!("{seconds} {}", getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() as f64 / 1024.0);
    std::process::exit(status.code().unwrap_or(-1));
}

pub fn olmrender(project: &Project, arguments: &str, status: i32) -> Cost {
    olmrender_with(project, &[], arguments, status)
}

pub fn olmrender_with(project: &Project, variables: &[(&str, &str)], arguments: &str, status: i32) -> Cost {
    let mut command = project.command(std::env::current_exe().unwrap().to_str().unwrap());
    command.envs(variables.iter().copied());
    let run = Run::of(command.args([WATCH, &BINARY]).args(arguments.split_whitespace()), "").exits(status);
    let (seconds, mebibytes) = run.stdout.trim().split_once(' ').unwrap();
    Cost { seconds: seconds.parse().unwrap(), mebibytes: mebibytes.parse().unwrap() }
}

pub fn timed(work: impl FnOnce()) -> Cost {
    let started = Instant::now();
    work();
    Cost { seconds: started.elapsed().as_secs_f64(), mebibytes: 0.0 }
}

/// The best cost of each of `N` things, which take turns so that noise hits all alike.
pub fn compare<const N: usize>(round: impl FnMut(usize) -> [Cost; N]) -> [Cost; N] {
    compare_until(ROUNDS, |_| true, round)
}

/// As [`compare`], with `least` rounds, and up to three times as many while the costs miss their target.
pub fn compare_until<const N: usize>(
    least: usize,
    is_met: impl Fn(&[Cost; N]) -> bool,
    mut round: impl FnMut(usize) -> [Cost; N],
) -> [Cost; N] {
    let mut best = round(0);
    for number in 1..least * 3 {
        if number >= least && is_met(&best) {
            break;
        }
        let costs = round(number);
        best = std::array::from_fn(|index| best[index].best(costs[index]));
    }
    best
}

pub fn report_growth(what: &str, [small, large]: [Cost; 2]) {
    report(&format!("{what}: time, to {:.2} s", large.seconds), large.seconds / small.seconds, MOST_GROWTH);
    report(&format!("{what}: memory, to {:.0} MiB", large.mebibytes), large.mebibytes / small.mebibytes, MOST_GROWTH);
}

pub fn report(what: &str, value: f64, at_most: f64) {
    let target = (at_most * 1000.0).round() / 1000.0;
    ROWS.lock().unwrap().push(format!("| {what} | {} | {target} |", judged(value, at_most)));
}

/// A figure as a table shows it. One that is over its target fails the run.
pub fn judged(value: f64, at_most: f64) -> String {
    HAS_MISSED.fetch_or(value > at_most, Ordering::Relaxed);
    let decimals = if value < 1.0 {
        3
    } else if value < 5.0 {
        2
    } else {
        1
    };
    format!("{value:.decimals$}{}", if value > at_most { " MISSED" } else { "" })
}

/// Prints what has been reported since the last call, as Markdown.
pub fn print_table() {
    let rows = std::mem::take(&mut *ROWS.lock().unwrap());
    if !rows.is_empty() {
        println!("\n| What | Measured | At most |\n|---|---|---|\n{}", rows.join("\n"));
    }
}
