//! No child runs outside a poll of its fork, whatever becomes of the fork or the pool.

use std::future::{pending, poll_fn};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::pin;
use std::sync::{Arc, Barrier, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use cotask::{blocking_wait, fork_join, yield_now};

use crate::fixtures::{Latch, after, apart, busy, leaves, on_pool, poll_once, pool};
use crate::support::tally::Tally;
use crate::support::watchdog;

#[test]
fn a_forgotten_fork_never_touches_what_it_borrowed() {
    static WAKERS: Mutex<Vec<Waker>> = Mutex::new(Vec::new());

    on_pool(2, async {
        let (mut polls, barrier) = (vec![0, 0], Barrier::new(2));
        let [left, right] = &mut polls[..] else { unreachable!() };
        let child = |polls| {
            let polls: &mut u32 = polls;
            let count = poll_fn(move |cx| {
                *polls += 1;
                WAKERS.lock().unwrap().push(cx.waker().clone());
                Poll::<()>::Pending
            });
            after(&barrier, count)
        };
        let mut fork = ManuallyDrop::new(Box::pin(fork_join(child(left), child(right))));
        assert!(poll_once(fork.as_mut()).await.is_pending());
        keep_in_reach(&**fork);
        WAKERS.lock().unwrap().iter().for_each(Waker::wake_by_ref);
        yield_now().await;
        apart(async {}, async {}).await;
        assert_eq!(polls, [1, 1]);
    });
}

/// Tells the leak checker that `value` is leaked on purpose.
fn keep_in_reach<T>(value: &T) {
    static ADDRESSES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    ADDRESSES.lock().unwrap().push(std::ptr::from_ref(value).addr());
}

#[test]
fn a_drop_half_way_drops_both_children_at_once() {
    on_pool(2, async {
        let dropped = Tally::default();
        let child = || async {
            let _local = dropped.bump_on_drop();
            pending::<()>().await;
        };
        let mut fork = Box::pin(apart(child(), child()));
        assert!(poll_once(fork.as_mut()).await.is_pending());
        assert_eq!(dropped.get(), 0);
        drop(fork);
        assert_eq!(dropped.get(), 2);
    });
}

#[test]
fn a_panicking_waker_unwinds_only_when_the_thief_has_left() {
    struct Panics;

    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            resume_unwind(Box::new("waker"));
        }
    }

    on_pool(2, async {
        let (has_woken, left) = (Latch::default(), Tally::default());
        let wakes = poll_fn(|cx| {
            cx.waker().wake_by_ref();
            has_woken.open();
            Poll::<()>::Pending
        });
        let stolen = async {
            has_woken.wait();
            left.bump();
        };
        let (fork, waker) = (pin!(apart(wakes, stolen)), Waker::from(Arc::new(Panics)));
        let poll = AssertUnwindSafe(|| fork.poll(&mut Context::from_waker(&waker)));
        assert_eq!(catch_unwind(poll).unwrap_err().downcast_ref(), Some(&"waker"));
        assert_eq!(left.get(), 1);
        assert_eq!(leaves(8).await, 256);
    });
}

#[test]
fn a_pool_may_be_resized_under_a_fork() {
    watchdog(|| {
        let pool = pool(4);
        let fork = pool.spawn(leaves(15));
        for size in [1, 8, 2, 5].into_iter().cycle().take_while(|_| !fork.is_ready()) {
            pool.resize(size).unwrap();
            pool.block_on(async {});
        }
        assert_eq!(blocking_wait(fork), 1 << 15);
    });
}

#[test]
fn a_worker_that_is_added_takes_a_waiting_sibling() {
    watchdog(|| {
        let (pool, stolen) = (pool(1), Latch::default());
        let grows = async {
            pool.resize(2).unwrap();
            stolen.wait();
        };
        pool.block_on(fork_join(grows, async { stolen.open() }));
        assert!(stolen.is_open());
    });
}

#[test]
fn a_shutdown_stops_a_busy_fork_on_every_thread() {
    watchdog(|| {
        let (pool, began, dropped) = (pool(2), Latch::default(), Tally::default());
        let child = || {
            let (began, local) = (began.clone(), dropped.bump_on_drop());
            async move {
                let _local = local;
                began.open();
                busy().await;
            }
        };
        let fork = pool.spawn(apart(child(), child()));
        began.wait();
        pool.shutdown();
        assert!(blocking_wait(fork.await_try()).unwrap_err().is_cancelled());
        assert_eq!(dropped.get(), 2);
    });
}
