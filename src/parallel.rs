//! An ordered parallel map over one budget of cores.
//!
//! Maps nest (configs, then bundles, then files), and a task may block on a directory lock or on a bundle that
//! another task is parsing. A work-stealing pool would run unrelated tasks on top of a blocked one and could
//! deadlock; here a thread only ever works on the map that it was started for.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::diagnostic::Diagnostics;

/// Enough for recursion over the deepest document that the reader lets through.
const STACK_BYTES: usize = 8 << 20;

static IDLE_CORES: LazyLock<AtomicIsize> = LazyLock::new(|| {
    let asked = std::env::var("OLMRENDER_THREADS").ok().and_then(|text| text.parse().ok());
    let cores = asked.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    AtomicIsize::new(cores.min(256).cast_signed() - 1)
});

/// How many pulls may be under way at a time. They mostly wait, so the number of cores has no say.
pub static PULLS: LazyLock<usize> = LazyLock::new(|| {
    let asked = std::env::var("OLMRENDER_PULLS").ok().and_then(|text| text.parse().ok());
    asked.map_or(8, NonZero::get).min(256)
});

/// How many clusters may be asked at a time. Each takes a kubectl.
const CLUSTERS: usize = 16;

/// What a map's tasks spend their time on.
#[derive(Clone, Copy)]
pub enum Work {
    Computing,
    Pulling,
    /// Waiting for a cluster.
    Asking,
}

fn claim_core() -> bool {
    IDLE_CORES.fetch_update(Relaxed, Relaxed, |idle| (idle > 0).then(|| idle - 1)).is_ok()
}

/// `task` of every item, in the items' order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], task: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    map_of(Work::Computing, items, task)
}

pub fn map_of<'a, T: Sync, R: Send>(work: Work, items: &'a [T], task: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let step = || {
        let index = next.fetch_add(1, Relaxed);
        items.get(index).map(|item| (index, task(item)))
    };
    let may_start = |helpers: usize| match work {
        Work::Computing => next.load(Relaxed) + helpers + 1 < items.len() && claim_core(),
        Work::Pulling => helpers + 1 < items.len().min(*PULLS),
        Work::Asking => helpers + 1 < items.len().min(CLUSTERS),
    };
    let help = || {
        let done: Vec<_> = std::iter::from_fn(&step).collect();
        if matches!(work, Work::Computing) {
            IDLE_CORES.fetch_add(1, Relaxed);
        }
        done
    };
    let mut done = Vec::with_capacity(items.len());
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        let mut started = 0;
        loop {
            while may_start(started) {
                // If no thread can be started, the core stays claimed and this thread does the work.
                helpers.extend(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help));
                started += 1;
            }
            let Some(result) = step() else { break };
            done.push(result);
        }
        for helper in helpers {
            IDLE_CORES.fetch_add(1, Relaxed);
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            IDLE_CORES.fetch_sub(1, Relaxed);
        }
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// [`map`] for tasks that report problems.
pub fn reporting<'a, T: Sync, R: Send>(
    items: &'a [T],
    found: &mut Diagnostics,
    task: impl Fn(&'a T, &mut Diagnostics) -> R + Sync,
) -> Vec<R> {
    reporting_of(Work::Computing, items, found, task)
}

pub fn reporting_of<'a, T: Sync, R: Send>(
    work: Work,
    items: &'a [T],
    found: &mut Diagnostics,
    task: impl Fn(&'a T, &mut Diagnostics) -> R + Sync,
) -> Vec<R> {
    let run = |item| {
        let mut own = Diagnostics::default();
        (task(item, &mut own), own)
    };
    let collect = |(result, own)| {
        found.append(own);
        result
    };
    map_of(work, items, run).into_iter().map(collect).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_maps_keep_order() {
        let numbers: Vec<u32> = (0..50).collect();
        let products = super::map(&numbers, |a| super::map(&numbers, |b| a * 50 + b));
        assert_eq!(products.concat(), (0..2500).collect::<Vec<_>>());
    }
}
