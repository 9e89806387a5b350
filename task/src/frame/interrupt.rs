//! Raises a thread's interrupt from another thread.
//!
//! # Ownership
//!
//! The pointer to a thread's word is used only under the lock. One of that thread's destructors
//! takes it away, and the word outlasts those.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::ptr::NonNull;
use std::sync::Arc;

use super::active::{INTERRUPTED, interrupt_word};
use crate::sync::global::Mutex;
use crate::sync::global::atomic::AtomicUsize;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::per_thread;

per_thread! {
    static OWN: OnceCell<RevokeAtExit> = OnceCell::new();
}

/// Interrupts one thread, for as long as that lives.
#[derive(Clone)]
pub(crate) struct Interrupter(Arc<Mutex<Option<Word>>>);

struct Word(NonNull<AtomicUsize>);

// SAFETY: the word is atomic, and by the module's rule it is alive whenever it is used.
unsafe impl Send for Word {}

struct RevokeAtExit(Interrupter);

impl Interrupter {
    /// That of the calling thread, unless the thread is exiting.
    pub(crate) fn current() -> Option<Self> {
        let new = || RevokeAtExit(Self(Arc::new(Mutex::new(Some(Word(interrupt_word()))))));
        OWN.try_with(|own| own.get_or_init(new).0.clone()).ok()
    }

    /// Raises the interrupt, and returns whether it was clear.
    pub(crate) fn raise(&self) -> bool {
        // SAFETY: we hold the lock.
        let raise = |word: &Word| unsafe { word.0.as_ref() }.swap(INTERRUPTED, Relaxed);
        self.0.lock().as_ref().is_some_and(|word| raise(word) != INTERRUPTED)
    }
}

impl Drop for RevokeAtExit {
    fn drop(&mut self) {
        *self.0.0.lock() = None;
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::frame::{clear_interrupt, is_interrupted};

    #[test]
    fn it_reaches_a_thread_only_until_that_exits() {
        let interrupter = thread::spawn(|| {
            let interrupter = Interrupter::current().unwrap();
            clear_interrupt();
            assert!(interrupter.raise() && is_interrupted());
            assert!(!interrupter.raise());
            interrupter
        });
        assert!(interrupter.join().unwrap().0.lock().is_none());
    }
}
