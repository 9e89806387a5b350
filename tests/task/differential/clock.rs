//! Virtual time that owes nothing to the library under test.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use crate::support::tally::on_drop;

#[derive(Default)]
pub struct Clock {
    now: Mutex<u64>,
    /// Durations are large random numbers, so deadlines are distinct.
    alarms: Mutex<BTreeMap<u64, Waker>>,
}

impl Clock {
    pub fn now(&self) -> u64 {
        *self.now.lock().unwrap()
    }

    pub async fn sleep(&self, duration: u64) {
        let deadline = self.now() + duration;
        let _cancel = on_drop(|| drop(self.alarms.lock().unwrap().remove(&deadline)));
        poll_fn(|cx| {
            if self.now() >= deadline {
                return Poll::Ready(());
            }
            self.alarms.lock().unwrap().insert(deadline, cx.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Moves to the next alarm, and rings it.
    pub fn advance(&self) {
        let alarm = self.alarms.lock().unwrap().pop_first();
        let (deadline, waker) = alarm.expect("the program waits, but for no alarm");
        *self.now.lock().unwrap() = deadline;
        waker.wake();
    }
}
