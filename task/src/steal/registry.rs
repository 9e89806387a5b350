//! The deques of one pool, and what its workers do with them.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use super::Loan;
use super::deque::{Deque, RecordRef};
use super::split::with_deque;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{MODELLING, Mutex};

/// The threads that share one another's forks.
pub struct ForkRegistry {
    deques: Mutex<Arc<[Arc<Deque>]>>,
    /// How many of them are not quiet.
    offering: AtomicUsize,
    /// Where the next search begins, so that thieves spread out.
    cursor: AtomicUsize,
    announce: Box<dyn Fn() + Send + Sync>,
}

/// A thread's membership of a [`ForkRegistry`].
pub struct Thief {
    own: Arc<Deque>,
    not_send: PhantomData<*const ()>,
}

impl ForkRegistry {
    /// `announce` is called after [`Self::may_have_work`] may have become true. It must not panic.
    pub fn new(announce: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            deques: Mutex::default(),
            offering: AtomicUsize::new(0),
            cursor: AtomicUsize::new(0),
            announce: Box::new(announce),
        })
    }

    /// Runs `work`, during which the calling thread's forks can be stolen, and it can steal.
    pub fn enrol<R>(self: &Arc<Self>, work: impl FnOnce(&Thief) -> R) -> R {
        let thief = Thief { own: Arc::new(Deque::new(self.clone())), not_send: PhantomData };
        let mut deques = self.deques.lock();
        *deques = deques.iter().chain([&thief.own]).cloned().collect();
        drop(deques);
        with_deque(&thief.own, || work(&thief))
    }

    /// If not, there is nothing to steal.
    #[inline]
    pub fn may_have_work(&self) -> bool {
        self.offering.load(Relaxed) > 0
    }

    pub(super) fn count_offering(&self, is_one_more: bool) {
        self.offering.fetch_add(if is_one_more { 1 } else { usize::MAX }, Relaxed);
    }

    pub(super) fn announce(&self) {
        (self.announce)();
    }

    pub(super) fn deques(&self) -> Arc<[Arc<Deque>]> {
        self.deques.lock().clone()
    }

    /// Tries each deque but `own` once. `ancestor` is as for [`Deque::steal`].
    pub(super) fn steal(&self, own: &Deque, ancestor: Option<RecordRef>) -> Option<Loan> {
        let deques = self.may_have_work().then(|| self.deques())?;
        let (before, after) = deques.split_at(self.cursor.fetch_add(1, Relaxed) % deques.len());
        // A model must wait for the lock, where it would otherwise look again without end.
        let is_victim =
            |deque: &&Arc<Deque>| !ptr::eq(&***deque, own) && (MODELLING || !deque.is_quiet());
        after.iter().chain(before).filter(is_victim).find_map(|deque| Loan::take(deque, ancestor))
    }
}

impl Thief {
    /// Tells the others that this thread has nothing to offer. It must be outside any task.
    #[inline]
    pub fn rest(&self) {
        self.own.rest();
    }

    /// Takes part of a fork. An offer must last a moment first, so it may take two calls.
    pub fn steal(&self) -> Option<Loan> {
        self.own.registry.steal(&self.own, None)
    }

    /// Runs `loan`, and returns whether that took long enough to be worth the steal.
    pub fn run(&self, loan: Loan) -> bool {
        loan.run(&self.own)
    }
}

impl Drop for Thief {
    fn drop(&mut self) {
        self.rest();
        let mut deques = self.own.registry.deques.lock();
        *deques = deques.iter().filter(|deque| !Arc::ptr_eq(deque, &self.own)).cloned().collect();
    }
}

opaque_debug! { ForkRegistry; Thief; }
