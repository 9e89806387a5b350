//! Foreign wakers between all the levels, each of which owns the one above.

use std::future::poll_fn;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use cotask::Task;

use crate::support::stepper::Stepper;
use crate::support::tally::Tally;
use crate::support::{scaled_nesting, small_stack};

const LEVELS: usize = scaled_nesting(20_000);

struct Forward<T> {
    to: Waker,
    _counted: T,
}

impl<T> Wake for Forward<T> {
    fn wake(self: Arc<Self>) {
        self.to.wake_by_ref();
    }
}

fn forwarded(child: Task<()>, counted: impl Send + Sync + 'static) -> Task<()> {
    Task::new(async {
        let to = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let waker = Waker::from(Arc::new(Forward { to, _counted: counted }));
        let mut child = std::pin::pin!(child);
        poll_fn(|_| child.as_mut().poll(&mut Context::from_waker(&waker))).await;
    })
}

#[test]
fn the_leafs_waker_can_be_woken_and_dropped_after_its_task_is_gone() {
    small_stack(|| {
        let (drops, (sender, wakers)) = (Tally::default(), mpsc::channel());
        let leaf = Task::new(poll_fn(move |cx| {
            sender.send(cx.waker().clone()).unwrap();
            Poll::Pending
        }));
        let tower = (0..LEVELS).fold(leaf, |child, _| forwarded(child, drops.bump_on_drop()));
        drop(Stepper::suspended(tower));
        assert_eq!(drops.get(), 0);
        wakers.try_iter().for_each(Waker::wake);
        assert_eq!(drops.get(), LEVELS);
    });
}
