//! Counts and lists of what happened, which any thread may add to.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

/// Calls a closure when it is dropped.
pub struct OnDrop<F: FnOnce()>(Option<F>);

pub fn on_drop<F: FnOnce()>(action: F) -> OnDrop<F> {
    OnDrop(Some(action))
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Clones share the count.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicUsize>);

impl Tally {
    /// Returns the count as it was.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn bump_on_drop(&self) -> impl Send + Sync + use<> {
        let this = self.clone();
        on_drop(move || _ = this.bump())
    }
}

/// Clones share the entries.
#[derive(Clone)]
pub struct Journal<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Send> Journal<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn note(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn note_on_drop(&self, entry: T) -> impl Send + use<T> {
        let this = self.clone();
        on_drop(move || this.note(entry))
    }

    pub fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}
