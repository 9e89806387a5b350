//! Taking a figure from a workload: clocks, repeats and memory readings.

use std::fmt;
use std::hint::black_box;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

// `folly/bench.cpp` repeats a workload by the same rules.
/// A first run that is this long, of operations as slow as a thread's wake-up, has no use for a
/// warm-up and is the only one.
const LONG_RUN: Duration = Duration::from_millis(200);
const SLOW_OPERATION_NS: f64 = 5_000.0;
/// Past the fewest repeats, none starts later than this after the warm-up.
const BUDGET: Duration = Duration::from_millis(100);
const FEWEST_REPEATS: usize = 3;
const MOST_REPEATS: usize = 7;

/// A workload that is set up and ready to give figures.
pub struct Probe {
    /// Operations in one run. A reading has none.
    operations: u64,
    run: Box<dyn FnMut() -> f64>,
}

impl Probe {
    /// Times `body`, which does `operations` operations and must return `expected`.
    pub(crate) fn timed(
        operations: u64,
        expected: u64,
        mut body: impl FnMut() -> u64 + 'static,
    ) -> Self {
        let run = Box::new(move || {
            let begin = Instant::now();
            let result = black_box(body());
            let took = begin.elapsed();
            assert_eq!(result, expected, "the workload's result is wrong");
            took.as_nanos() as f64 / operations as f64
        });
        Self { operations, run }
    }

    /// A figure that the set-up has already taken, because a process can give it only once.
    pub(crate) fn reading(figure: f64) -> Self {
        Self { operations: 0, run: Box::new(move || figure) }
    }

    /// Sets a probe up on a thread with a stack of `bytes`, and runs it there.
    pub(crate) fn on_stack(bytes: usize, set_up: impl FnOnce() -> Self + Send + 'static) -> Self {
        let (announce, announced) = mpsc::channel();
        let (request, requests) = mpsc::channel::<mpsc::Sender<f64>>();
        let serve = move || {
            let mut probe = set_up();
            announce.send(probe.operations).expect("the caller waits");
            for reply in requests {
                reply.send(probe.run()).expect("the caller waits");
            }
        };
        let builder = thread::Builder::new().stack_size(bytes);
        builder.spawn(serve).expect("a thread starts");

        let operations = announced.recv().expect("the set-up succeeds");
        let run = Box::new(move || {
            let (reply, figure) = mpsc::channel();
            request.send(reply).expect("the thread serves");
            figure.recv().expect("the workload succeeds")
        });
        Self { operations, run }
    }

    /// Whether [`run`](Self::run) does the work again, rather than repeat a reading.
    pub fn repeats(&self) -> bool {
        self.operations > 0
    }

    /// Runs the workload once and returns its figure.
    ///
    /// # Panics
    ///
    /// If the workload computes a wrong result.
    pub fn run(&mut self) -> f64 {
        (self.run)()
    }

    /// The median of a few runs after a warm-up.
    pub fn measure(&mut self) -> f64 {
        let begin = Instant::now();
        let first = self.run();
        if begin.elapsed() > LONG_RUN && first > SLOW_OPERATION_NS {
            return first;
        }
        let begin = Instant::now();
        let mut figures = Vec::from_iter((0..FEWEST_REPEATS).map(|_| self.run()));
        while figures.len() < MOST_REPEATS && begin.elapsed() < BUDGET {
            figures.push(self.run());
        }
        median(figures)
    }

    /// How long `operations` operations take, from as many whole runs as cover them.
    ///
    /// # Panics
    ///
    /// Unless the probe [repeats](Self::repeats).
    pub fn time(&mut self, operations: u64) -> Duration {
        let runs = operations.div_ceil(self.operations);
        let mean = (0..runs).map(|_| self.run()).sum::<f64>() / runs as f64;
        Duration::from_secs_f64(mean * operations as f64 / 1e9)
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Probe of {} operations", self.operations)
    }
}

/// The middle figure, or the mean of the middle two.
///
/// # Panics
///
/// If there are no figures.
pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted = Vec::from_iter(figures);
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2].midpoint(sorted[(sorted.len() - 1) / 2])
}

/// Each probe's median over several passes. Taking turns spreads any drift over all of them.
pub(crate) fn in_turns(probes: &mut [Probe], passes: usize) -> Vec<f64> {
    let passes: Vec<Vec<f64>> =
        (0..passes).map(|_| probes.iter_mut().map(Probe::run).collect()).collect();
    (0..probes.len()).map(|index| median(passes.iter().map(|pass| pass[index]))).collect()
}

pub(crate) fn resident_bytes() -> f64 {
    status_bytes("VmRSS:")
}

pub(crate) fn peak_resident_bytes() -> f64 {
    status_bytes("VmHWM:")
}

fn status_bytes(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("memory rows need Linux");
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let kib = line.expect(field).trim_end_matches("kB").trim();
    kib.parse::<f64>().expect(field) * 1024.0
}
