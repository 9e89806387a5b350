//! What waiting costs: the memory of suspended tasks, and the CPU time of idle workers.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};
use std::thread::sleep;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::scheduling::CROWD;
use crate::Group::{Headline, Idle};
use crate::probe::resident_bytes;
use crate::runtimes::{Pool, StaticExecutor, WORKERS, leak, on_pools};
use crate::tasks::{ready, spawn_all, sum_all, sum_below};
use crate::{Goal, Probe, Row, Unit};

pub fn rows() -> Vec<Row> {
    vec![
        on_pools!(Headline.row("idle_mem", "memory for a waiting task"), weigh_waiters())
            .reference("StaticExecutor", weigh_waiters::<StaticExecutor>)
            .unit(Unit::Bytes),
        on_pools!(Idle.row("trickle", "16 workers, a tiny task every 10 ms"), trickle())
            .unit(Unit::PercentOfCore)
            .goal(Goal::AtMost(3.0)),
    ]
}

/// The tasks that are waiting, or `None` once they have been released.
type Gate = Mutex<Option<Vec<Waker>>>;

#[inline(never)]
async fn wait_at(gate: &Gate, value: u64) -> u64 {
    poll_fn(|cx| match &mut *gate.lock().unwrap() {
        Some(waiting) => {
            waiting.push(cx.waker().clone());
            Poll::Pending
        }
        None => Poll::Ready(()),
    })
    .await;
    value
}

/// The size includes the handle and the stored waker.
fn weigh_waiters<P: Pool>() -> Probe {
    const TASKS: u64 = 500_000;
    let gate: &Gate = leak(Mutex::new(Some(Vec::with_capacity(TASKS as usize))));
    let pool = P::start(WORKERS);
    pool.run(ready(0));

    let before = resident_bytes();
    let handles = spawn_all(pool, TASKS, |i| wait_at(gate, i));
    while gate.lock().unwrap().as_ref().map_or(0, Vec::len) < TASKS as usize {
        sleep(Duration::from_millis(1));
    }
    let grown = resident_bytes() - before;

    let waiting = gate.lock().unwrap().take();
    waiting.into_iter().flatten().for_each(Waker::wake);
    assert_eq!(pool.block_on(sum_all(handles)), sum_below(TASKS));
    Probe::reading(grown / TASKS as f64)
}

/// Counts the whole process, the thread that submits included.
fn trickle<P: Pool>() -> Probe {
    const TASKS: u64 = 50;
    const GAP: Duration = Duration::from_millis(10);
    let pool = P::start(CROWD);
    pool.run(ready(0));
    // Lets the workers finish starting.
    sleep(5 * GAP);

    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let handles = spawn_all(pool, TASKS, |i| {
        sleep(GAP);
        ready(i)
    });
    assert_eq!(pool.block_on(sum_all(handles)), sum_below(TASKS));
    Probe::reading(100.0 * cpu.elapsed().div_duration_f64(wall.elapsed()))
}
