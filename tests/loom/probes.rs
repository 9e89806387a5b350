//! What models observe with. None of it orders one thread after another, so the library has to.
//!
//! Loom cannot see std's `Arc` and `Mutex`. Here they only satisfy the compiler.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use cotask::Task;
use loom::cell::Cell;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;

/// A count in plain memory. Loom fails the model if two uses of it race.
#[derive(Clone, Default)]
pub struct Tally(Arc<Mutex<Cell<u32>>>);

impl Tally {
    /// A tally that this thread has just written.
    pub fn one() -> Self {
        let tally = Self::default();
        tally.add();
        tally
    }

    pub fn add(&self) {
        let count = self.0.lock().unwrap();
        count.set(count.get() + 1);
    }

    pub fn get(&self) -> u32 {
        self.0.lock().unwrap().get()
    }

    /// A callback that adds one.
    pub fn adder(&self) -> impl Fn() + Send + Sync + use<> {
        let tally = self.clone();
        move || tally.add()
    }

    /// A task that adds one.
    pub fn adding(&self) -> Task<()> {
        let tally = self.clone();
        Task::new(async move { tally.add() })
    }

    /// A value whose drop adds one.
    pub fn on_drop(&self) -> AddOnDrop {
        AddOnDrop(self.clone())
    }

    /// `future`, whose drop adds one whether or not it has run.
    pub fn on_drop_of(&self, future: impl Future<Output = ()> + Send + 'static) -> Task<()> {
        let dropped = self.on_drop();
        Task::new(async move {
            let _dropped = dropped;
            future.await;
        })
    }
}

pub struct AddOnDrop(Tally);

impl Drop for AddOnDrop {
    fn drop(&mut self) {
        self.0.add();
    }
}

/// A relaxed flag that a future waits for. Only the wake can make the next poll see it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(AtomicBool, Mutex<Option<Waker>>)>);

impl Gate {
    /// Waits for the gate. It keeps the waker of its first poll.
    pub fn passed(&self) -> impl Future<Output = ()> + Send + use<> {
        let (gate, mut is_first_poll) = (self.clone(), true);
        poll_fn(move |cx| {
            if std::mem::take(&mut is_first_poll) {
                let waker = cx.waker().clone();
                *gate.0.1.lock().unwrap() = Some(waker);
            }
            if gate.0.0.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending }
        })
    }

    /// Takes the means to open the gate, once a future waits there.
    pub fn key(&self) -> Key {
        let waker = self.0.1.lock().unwrap().take();
        Key { gate: self.clone(), waker: waker.expect("a future waits at the gate") }
    }
}

#[derive(Clone)]
pub struct Key {
    gate: Gate,
    waker: Waker,
}

impl Key {
    pub fn open(self) {
        self.gate.0.0.store(true, Relaxed);
        self.waker.wake();
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }
}
