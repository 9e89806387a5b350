//! The chain of awaiting tasks, by name.

use std::fmt;

use super::NameFn;
use super::active::{names_from_current, names_from_upper_root};

/// The longest cycle of mutual recursion that is folded.
const MAX_CYCLE: usize = 8;
/// Fewer repeats than this are printed one by one.
const MIN_REPEATS: usize = 4;
/// A trace that is stored at a hop keeps this many tasks at each end of a deep chain, and a few
/// times as many in all, so that a hop costs the same at any depth.
const STORED_PER_END: usize = 32;
const STORED_IN_ALL: usize = 3 * STORED_PER_END;

/// The library's own adapters say nothing about where the user's code is.
const OWN_PATHS: [&str; 3] = ["cotask_task::", "cotask_executors::", "core::"];

/// How the name of an async block's type ends.
const BLOCK: &str = "::{{closure}}";

/// The chain of awaiting tasks, innermost first, from [`async_backtrace`](crate::async_backtrace).
///
/// It displays one function a line, with long repeats folded.
#[derive(Clone, Default)]
pub struct AsyncBacktrace {
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
enum Entry {
    Task(NameFn),
    /// Tasks whose names were not kept.
    Gap,
}

impl AsyncBacktrace {
    /// The tasks that this thread is polling.
    pub(crate) fn here() -> Self {
        names_from_current(|names| Self { entries: names.map(Entry::Task).collect() })
    }

    /// Like [`Self::here`], in bounded time.
    pub(crate) fn abridged() -> Self {
        let mut entries: Vec<_> =
            names_from_current(|names| names.take(STORED_IN_ALL + 1).map(Entry::Task).collect());
        if entries.len() > STORED_IN_ALL {
            let outer: Vec<_> = names_from_upper_root(|names| names.map(Entry::Task).collect());
            entries.truncate(STORED_PER_END);
            entries.push(Entry::Gap);
            entries.extend(&outer[outer.len().saturating_sub(STORED_PER_END)..]);
        }
        Self { entries }
    }

    /// Cuts the middle out of a trace that has grown long over many hops.
    pub(crate) fn abridge(&mut self) {
        if self.entries.len() > 2 * STORED_IN_ALL {
            let middle = STORED_IN_ALL..self.entries.len() - STORED_PER_END;
            self.entries.splice(middle, [Entry::Gap]);
            self.entries.shrink_to_fit();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn push(&mut self, name: NameFn) {
        self.entries.push(Entry::Task(name));
    }

    pub(crate) fn extend(&mut self, outer: &Self) {
        self.entries.extend(&outer.entries);
    }

    /// The path of each function, innermost first, with nothing folded. `...` stands for the
    /// middle of a very deep chain on the far side of a hop. The paths are those of
    /// [`type_name`](std::any::type_name), so their form may change.
    pub fn functions(&self) -> impl Iterator<Item = &'static str> {
        let names = self.entries.iter().map(|entry| match entry {
            Entry::Task(name) => function_name(*name),
            Entry::Gap => "...",
        });
        let is_all_own = names.clone().all(is_own);
        let wrapped = self.entries.last().filter(|_| is_all_own).and_then(Entry::wrapped_name);
        names.filter(|name| !is_own(name)).chain(wrapped)
    }
}

impl Entry {
    /// For an adapter of ours: the function whose async block it wraps, or else its whole type.
    fn wrapped_name(&self) -> Option<&'static str> {
        let Self::Task(name) = self else { return None };
        let mut paths = name().split(['<', '>', ',', ' ', '(', ')']);
        let block = paths.find(|path| path.ends_with(BLOCK) && !is_own(path));
        Some(block.map_or(name(), |path| path.trim_end_matches(BLOCK)))
    }
}

fn is_own(name: &str) -> bool {
    OWN_PATHS.iter().any(|path| name.starts_with(path))
}

/// The path of the function that made the future `name`.
pub(crate) fn function_name(name: NameFn) -> &'static str {
    name().trim_end_matches(BLOCK)
}

/// The length of the cycle that `names` starts with, and how often it runs.
fn leading_cycle(names: &[&str]) -> (usize, usize) {
    let repeats = |length: usize| {
        names.chunks_exact(length).take_while(|turn| *turn == &names[..length]).count()
    };
    (1..=MAX_CYCLE)
        .map(|length| (length, repeats(length)))
        .find(|&(_, repeats)| repeats >= MIN_REPEATS)
        .unwrap_or((1, 1))
}

impl fmt::Display for AsyncBacktrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.functions().collect();
        let mut rest = &names[..];
        while !rest.is_empty() {
            let (length, repeats) = leading_cycle(rest);
            for name in &rest[..length] {
                writeln!(f, "{name}")?;
            }
            match (length, repeats) {
                (_, 1) => {}
                (1, _) => writeln!(f, "  (the line above, {repeats} times)")?,
                _ => writeln!(f, "  (the {length} lines above, {repeats} times)")?,
            }
            rest = &rest[length * repeats..];
        }
        Ok(())
    }
}

impl fmt::Debug for AsyncBacktrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
