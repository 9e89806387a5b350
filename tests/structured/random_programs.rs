//! Random programs whose branches share locks and channels. One that ends without a cancellation
//! must also end when it is cancelled at any step, and lose nothing.
//!
//! `COTASK_SEEDS=5000..9000` runs other seeds. A seed fixes the program, the order of its steps and
//! where it is made to yield.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicIsize};
use std::time::Duration;

use async_lock::Mutex;
use cotask::{
    CancellationToken, ExecutorRef, ManualExecutor, Task, TaskExt, bracket, collect_tuple, scope,
    timeout,
};
use cotask_task::__internal::inject_yields;
use fastrand::Rng;
use futures::FutureExt;
use futures::future::join;

use crate::kit::{OnFailure, yields};
use crate::random_trees::seeds;
use crate::support::watchdog;

const LOCKS: usize = 3;

type Sub = Box<Program>;

#[derive(Clone, Debug)]
enum Program {
    Yield(usize),
    /// Gets a resource from a shield or a hop, and must receive it if it was made.
    Acquire {
        is_by_hop: bool,
    },
    Sequence(Sub, Sub),
    /// Holds this lock meanwhile.
    Locked(usize, Sub),
    Shield(Sub),
    Finally(Sub, Sub),
    Bracket(Sub, Sub),
    Timeout(Sub),
    Hop(Sub),
    Both(Pairing, Sub, Sub),
    /// The first holds a sender meanwhile. Beside it, a shield waits for that to be dropped.
    Drained(Pairing, Sub),
}

#[derive(Clone, Copy, Debug)]
enum Pairing {
    Collect,
    Join,
    BodyAndChild,
    ChildAndBody,
}

impl Program {
    /// It takes the locks from `first_lock` on, and in order, so it cannot deadlock by itself.
    fn random(rng: &mut Rng, levels: u32, first_lock: usize) -> Sub {
        let pairings =
            [Pairing::Collect, Pairing::Join, Pairing::BodyAndChild, Pairing::ChildAndBody];
        let pairing = rng.choice(pairings).unwrap();
        let lock = rng.usize(first_lock..=LOCKS.max(first_lock + 1) - 1);
        let (kind, delay, is_by_hop) =
            (rng.u8(..if levels == 0 { 3 } else { 19 }), rng.usize(..4), rng.bool());
        let mut sub = |first_lock| Self::random(rng, levels - 1, first_lock);
        Box::new(match kind {
            0 | 1 => Self::Yield(delay),
            2 => Self::Acquire { is_by_hop },
            3..7 if lock < LOCKS => Self::Locked(lock, sub(lock + 1)),
            3..8 => Self::Sequence(sub(first_lock), sub(first_lock)),
            8 => Self::Shield(sub(first_lock)),
            9 | 10 => Self::Finally(sub(first_lock), sub(first_lock)),
            11 => Self::Bracket(sub(first_lock), sub(first_lock)),
            12 => Self::Timeout(sub(first_lock)),
            13 => Self::Hop(sub(first_lock)),
            14 => Self::Drained(pairing, sub(first_lock)),
            _ => Self::Both(pairing, sub(first_lock), sub(first_lock)),
        })
    }
}

struct World {
    executor: ExecutorRef,
    locks: [Arc<Mutex<()>>; LOCKS],
    /// Resources that were made and not received, and clean-up that was armed and has not ended.
    owed: AtomicIsize,
    has_outlived_a_guard: AtomicBool,
}

/// Where a program runs.
#[derive(Clone)]
struct Place {
    world: Arc<World>,
    /// For each lock that a frame above holds, whether it still does.
    guards: Vec<Arc<AtomicBool>>,
}

struct Release(Arc<AtomicBool>);

impl Drop for Release {
    fn drop(&mut self) {
        self.0.store(false, SeqCst);
    }
}

impl Place {
    fn owe(&self, count: isize) {
        self.world.owed.fetch_add(count, SeqCst);
    }

    fn run(&self, program: Sub) -> Task<()> {
        let here = self.clone();
        Task::new(async move { here.build(*program).await })
    }

    /// Runs clean-up or a shield's body, which each guard above must outlive.
    fn finish(&self, program: Sub) -> Task<()> {
        let here = self.clone();
        Task::new(async move {
            here.run(program).await;
            here.owe(-1);
            let is_covered = here.guards.iter().all(|is_held| is_held.load(SeqCst));
            here.world.has_outlived_a_guard.fetch_or(!is_covered, SeqCst);
        })
    }

    fn build(mut self, program: Program) -> Task<()> {
        match program {
            Program::Yield(count) => Task::new(yields(count)),
            Program::Acquire { is_by_hop } => Task::new(async move {
                let here = self.clone();
                let make = Task::new(yields(1).map(move |()| here.owe(1)));
                if is_by_hop {
                    make.schedule_on(&self.world.executor).await
                } else {
                    make.shield().await
                }
                self.owe(-1);
            }),
            Program::Sequence(first, second) => {
                Task::new(self.run(first).then(move |()| self.run(second)))
            }
            Program::Locked(lock, sub) => Task::new(async move {
                let _held = self.world.locks[lock].lock_arc().await;
                let release = Release(Arc::new(true.into()));
                self.guards.push(release.0.clone());
                self.run(sub).await;
            }),
            Program::Shield(sub) => {
                Task::new(async move { (self.owe(1), self.finish(sub)).1.await }.shield())
            }
            Program::Finally(body, clean_up) => {
                let guarded = self.run(body).finally(self.finish(clean_up));
                Task::new(async move { (self.owe(1), guarded).1.await })
            }
            Program::Bracket(body, release) => Task::new(async move {
                let body = self.run(body);
                self.owe(1);
                bracket(self, |_| body.into(), |here, _| here.finish(release)).await;
            }),
            Program::Timeout(sub) => {
                Task::new(timeout(Duration::MAX, self.run(sub)).map(Result::unwrap))
            }
            Program::Hop(sub) => Task::new(self.run(sub).schedule_on(&self.world.executor)),
            Program::Both(pairing, a, b) => pairing.run(self.run(a), self.run(b)),
            Program::Drained(pairing, sub) => {
                let ((sender, receiver), work) = (async_channel::unbounded::<()>(), self.run(sub));
                let drain = async move { assert!(receiver.recv().await.is_err()) };
                pairing.run(Task::new(work.map(|()| drop(sender))), Task::new(drain.shield()))
            }
        }
    }
}

impl Pairing {
    fn run(self, a: Task<()>, b: Task<()>) -> Task<()> {
        match self {
            Self::Collect => Task::new(collect_tuple((a, b)).map(drop)),
            Self::Join => Task::new(join(a, b).map(drop)),
            Self::BodyAndChild => Task::new(scope(|s| (s.launch(b), a).1)),
            Self::ChildAndBody => Task::new(scope(|s| (s.launch(a), b).1)),
        }
    }
}

/// Cancels the program after `steps`, and returns whether it had ended by then.
fn run_and_cancel(program: &Sub, seed: u64, steps: usize) -> bool {
    inject_yields(seed.is_multiple_of(2).then_some(seed));
    let (executor, token) = (ManualExecutor::seeded(seed), CancellationToken::new());
    let world = Arc::new(World {
        executor: executor.executor(),
        locks: Default::default(),
        owed: 0.into(),
        has_outlived_a_guard: false.into(),
    });
    let root = Place { world: world.clone(), guards: Vec::new() }.run(program.clone());
    let job = executor.spawn(root.with_cancellation(token.clone())).job();
    let has_ended = (0..steps).any(|_| !executor.step());
    assert!(!has_ended || job.state() == cotask::JobState::Completed, "it hung by itself");
    if steps.is_multiple_of(2) {
        token.cancel()
    } else {
        job.cancel()
    }
    executor.with_patience(Duration::ZERO).block_on(job.join());

    assert_eq!(world.owed.load(SeqCst), 0, "a resource or some clean-up was lost");
    assert!(!world.has_outlived_a_guard.load(SeqCst), "a guard went before a shield beneath it");
    assert_eq!(Arc::strong_count(&world), 1, "something has outlived the job");
    has_ended
}

#[test]
fn a_program_that_ends_also_ends_when_it_is_cancelled_at_any_step() {
    for seed in seeds() {
        watchdog(move || {
            let mut rng = Rng::with_seed(seed);
            let levels = rng.u32(2..=5);
            let program = Program::random(&mut rng, levels, 0);
            (0..).find(|&steps| {
                let _note =
                    OnFailure(|| eprintln!("seed {seed}, after {steps} steps: {program:?}"));
                run_and_cancel(&program, seed, steps)
            });
        });
    }
}
