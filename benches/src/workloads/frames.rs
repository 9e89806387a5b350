//! Calls whose results are not one small number, and frames that change threads.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::mpsc;
use std::thread;

use crate::Group::Awaiting;
use crate::runtimes::{Nest, on_nests};
use crate::tasks::{loop_here, ready_task, sum_all, sum_below};
use crate::{Probe, Row};

const CALLS: u64 = 200_000;

pub fn rows() -> Vec<Row> {
    vec![
        on_nests!(Awaiting.row("result_large", "a call that returns 1 KiB"), large_result()),
        on_nests!(
            Awaiting.row("result_drop", "a call whose result has a destructor"),
            result_with_destructor()
        ),
        on_nests!(
            Awaiting.row("cross_thread", "a task made here, finished on another thread"),
            cross_thread()
        ),
    ]
}

fn large_result<N: Nest>() -> Probe {
    #[inline(never)]
    fn task<N: Nest>(value: u64) -> N::Task<[u64; 128]> {
        black_box(N::task(async move { [value; 128] }))
    }
    loop_here::<N, _>(CALLS, |i| async move {
        let result = task::<N>(i).await;
        black_box(&result)[127]
    })
}

fn result_with_destructor<N: Nest>() -> Probe {
    thread_local!(static DROPPED: Cell<u64> = const { Cell::new(0) });

    struct Receipt(u64);

    impl Drop for Receipt {
        fn drop(&mut self) {
            DROPPED.set(DROPPED.get() + self.0);
        }
    }

    #[inline(never)]
    fn task<N: Nest>(value: u64) -> N::Task<Receipt> {
        black_box(N::task(async move { Receipt(value) }))
    }
    loop_here::<N, _>(CALLS, |i| async move {
        drop(task::<N>(i).await);
        DROPPED.take()
    })
}

/// Memory only ever flows from the maker to the finisher. Batches keep the channel's cost small.
fn cross_thread<N: Nest>() -> Probe {
    const BATCH: u64 = 1_000;
    const BATCHES: u64 = 500;
    Probe::timed(BATCHES * BATCH, BATCHES * sum_below(BATCH), || {
        let (sender, batches) = mpsc::sync_channel(4);
        let finish = |batch: Vec<_>| N::block_on(sum_all(batch));
        let finisher = thread::spawn(move || batches.into_iter().map(finish).sum());
        for _ in 0..BATCHES {
            let batch = (0..BATCH).map(ready_task::<N>).collect();
            sender.send(batch).expect("the finisher waits");
        }
        drop(sender);
        finisher.join().expect("the finisher succeeds")
    })
}
