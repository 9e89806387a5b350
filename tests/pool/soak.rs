//! A long run of everything at once, outside CI:
//!
//! ```sh
//! cargo test --release --test pool -- --ignored --nocapture soak
//! ```

use std::future::pending;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cotask::{
    AsyncScope, CancellationToken, CpuThreadPool, ExecutorRef, LocalTask, Priority, SerialExecutor,
    Task, TaskExt, blocking_wait, collect_all, collect_any, collect_tuple, fork_all, fork_join,
    fork_reduce, scope, set_failure_hook, sleep, timeout, try_fork_join, yield_now,
};
use fastrand::Rng;
use futures::FutureExt;

use crate::support::process::own_figure;
use crate::support::tally::Tally;
use crate::support::watchdog;

const LENGTH: Duration = Duration::from_secs(600);
const WORKERS: usize = 16;
const TASKS_PER_ROUND: usize = 200;

/// What a round's tasks run on, and what they count.
#[derive(Clone)]
struct World {
    executors: [ExecutorRef; 4],
    made: Tally,
    dropped: Tally,
    armed: Tally,
    cleaned_up: Tally,
}

impl World {
    fn executor(&self, random: &mut Rng) -> &ExecutorRef {
        &self.executors[random.usize(..self.executors.len())]
    }

    fn task(&self, depth: u32, seed: u64) -> Task<()> {
        self.made.bump();
        let (world, local) = (self.clone(), self.dropped.bump_on_drop());
        Task::new(async move {
            let _local = local;
            let mut random = Rng::with_seed(seed);
            match depth {
                0 => leaf(&mut random).await,
                _ => world.branch(depth - 1, &mut random).await,
            }
        })
    }

    async fn branch(&self, depth: u32, random: &mut Rng) {
        let [left, right] = [(); 2].map(|()| self.task(depth, random.u64(..)));
        let executor = self.executor(random);
        match random.u32(..12) {
            0 => left.schedule_on(executor).await,
            1 => drop(left.schedule_on(executor).start().await_try().await),
            2 => drop(collect_all([left.schedule_on(executor), right.schedule_on(executor)]).await),
            3 => drop(collect_any([left, right]).await),
            4 => drop(timeout(moment(random), then_hang(left)).await),
            5 => scope(|s| async move { drop([s.launch(left), s.launch(right)]) }).await,
            6 => left.shield().await,
            7 => _ = fork_join(left, right).await,
            8 => drop(fork_all([left, right].map(|task| task.schedule_on(executor))).await),
            9 => _ = try_fork_join(left.map(Ok), right.map(Err::<(), _>)).await,
            10 => {
                let leaves = (0..random.u64(..12)).map(|_| random.u64(..)).map(|seed| async move {
                    leaf(&mut Rng::with_seed(seed)).await;
                });
                fork_join(left, fork_reduce(leaves, || (), |(), ()| ())).await;
            }
            _ => {
                let cleaned_up = self.cleaned_up.clone();
                self.armed.bump();
                left.finally(async move {
                    yield_now().await;
                    cleaned_up.bump();
                })
                .await;
            }
        }
    }
}

fn moment(random: &mut Rng) -> Duration {
    Duration::from_micros(random.u64(..300))
}

/// `task` beneath `depth` tasks that are not `Send`.
fn local(shared: Rc<()>, depth: u32, task: Task<()>) -> LocalTask<'static, ()> {
    LocalTask::new(async move {
        match depth {
            0 => task.await,
            _ => _ = collect_tuple((local(shared.clone(), depth - 1, task), yield_now())).await,
        }
        drop(shared);
    })
}

async fn then_hang(task: Task<()>) {
    task.await;
    pending().await
}

async fn leaf(random: &mut Rng) {
    match random.u32(..20) {
        0 => resume_unwind(Box::new("planted")),
        1..5 => sleep(moment(random)).await,
        5..12 => yield_now().await,
        _ => {}
    }
}

/// Returns how many tasks it made.
fn round(pool: &CpuThreadPool, other: &CpuThreadPool, server: &AsyncScope, seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let serial = ExecutorRef::new(&SerialExecutor::new(pool));
    let world = World {
        executors: [pool.executor(), pool.with_priority(Priority::High), other.executor(), serial],
        made: Tally::default(),
        dropped: Tally::default(),
        armed: Tally::default(),
        cleaned_up: Tally::default(),
    };
    let token = CancellationToken::new();
    let mut handles = Vec::new();
    for _ in 0..TASKS_PER_ROUND {
        let task = world.task(random.u32(..6), random.u64(..));
        handles.push(match random.u32(..5) {
            0 => pool.spawn(task),
            1 => server.spawn(task),
            2 => pool.run(|| blocking_wait(task)),
            3 => pool.run(|| blocking_wait(local(Rc::new(()), 3, task))),
            _ => {
                let token = token.child();
                pool.spawn(async { _ = task.with_cancellation(token).await })
            }
        });
    }
    pool.resize(if random.bool() { WORKERS } else { random.usize(1..=WORKERS) }).unwrap();
    token.cancel();
    handles.iter().filter(|_| random.u32(..8) == 0).for_each(|handle| handle.job().cancel());
    blocking_wait(collect_all(handles.into_iter().map(|handle| handle.await_try())));

    // Tasks that were started with no parent may outlive their handles.
    while world.dropped.get() < world.made.get() || world.cleaned_up.get() < world.armed.get() {
        std::thread::yield_now();
    }
    assert_eq!(world.dropped.get(), world.made.get());
    assert_eq!(world.cleaned_up.get(), world.armed.get());
    world.made.get()
}

#[test]
#[ignore = "takes ten minutes"]
fn every_handle_resolves_and_memory_stays_flat() {
    let unexpected = Tally::default();
    set_failure_hook({
        let unexpected = unexpected.clone();
        move |failure| {
            if !failure.to_string().contains("planted") {
                eprintln!("{failure}");
                unexpected.bump();
            }
        }
    });
    let (pool, other) = (CpuThreadPool::new(WORKERS), CpuThreadPool::new(2));
    let server = std::sync::Arc::new(AsyncScope::supervisor().on(&pool));

    let (began, mut tasks, mut resident) = (Instant::now(), 0, Vec::new());
    for seed in (0..).take_while(|_| began.elapsed() < LENGTH) {
        let (pool, other, server) = (pool.clone(), other.clone(), server.clone());
        tasks += watchdog(move || round(&pool, &other, &server, seed));
        resident.push(own_figure("VmRSS"));
    }
    blocking_wait(server.join());
    assert_eq!(unexpected.get(), 0);

    let peak = |fifth: usize| {
        resident.chunks(resident.len() / 5).nth(fifth).unwrap().iter().max().unwrap()
    };
    let (early, late) = (*peak(1), *peak(4));
    println!(
        "{} rounds, {tasks} tasks; resident {early} KiB early and {late} KiB late",
        resident.len()
    );
    assert!(late < early + early / 2, "memory grew");
}
