//! What an owner does while thieves are still running its items.

use std::time::{Duration, Instant};

use super::Loan;
use super::deque::{Deque, RIPE, Record, RecordRef};
use super::split::with_own_deque;
use crate::runtime::blocked::block_in_place;
use crate::runtime::job::ActiveJob;
use crate::runtime::{current, preempt};
use crate::sync::{MODELLING, Spinner};

const SHORTEST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// Unlists a record that has been popped, and returns when it has no loans. The ABI aborts on a
/// panic, which must not unwind past a thief.
#[cold]
#[inline(never)]
#[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
pub(super) extern "C" fn wait_for_loans(own: &Deque, record: &Record, this: RecordRef) {
    own.unlist(record);
    let mut wait = Wait { own, record, this, sleep: Duration::ZERO, last_look: None };
    while record.has_loans() {
        match wait.find_help() {
            Some(loan) => wait.help(loan),
            None => wait.idle(),
        }
    }
    end_recall();
}

/// Lets thieves stay again, once the outermost fork of a task that was yielding has none. The poll
/// may go on, as when a timeout drops that fork, and the next fork must not lose its thieves.
#[cold]
pub(crate) fn end_recall() {
    current::with_job(|job| {
        let Some(root) = job.map(ActiveJob::root).filter(|root| root.is_yielding()) else { return };
        with_own_deque(|own| {
            if !own.is_in_fork() {
                root.end_yielding();
            }
        });
    });
}

struct Wait<'a> {
    own: &'a Deque,
    record: &'a Record,
    this: RecordRef,
    /// How long the last sleep was, or zero if help has been worth giving since.
    sleep: Duration,
    last_look: Option<Instant>,
}

impl Wait<'_> {
    /// Looks for part of what the thieves have taken. Until the first sleep, it spins.
    fn find_help(&mut self) -> Option<Loan> {
        let (may_steal, spins) = (!self.recall_thieves(), self.sleep.is_zero());
        let mut look = || match self.record.has_loans() {
            true => may_steal.then(|| self.steal())?.map(Some),
            false => Some(None),
        };
        if spins { Spinner::new().spin(look) } else { look() }.flatten()
    }

    /// Each look delays a thief, so they are spaced out.
    fn steal(&mut self) -> Option<Loan> {
        if self.last_look.is_some_and(|last| last.elapsed() < RIPE) {
            return None;
        }
        let loan = self.own.registry.steal(self.own, Some(self.this));
        self.last_look = (!MODELLING).then(Instant::now);
        loan
    }

    fn help(&mut self, loan: Loan) {
        if loan.run(self.own) {
            self.sleep = Duration::ZERO;
        } else {
            self.sleep_for(SHORTEST_SLEEP);
        }
    }

    fn idle(&mut self) {
        if !self.record.has_loans() {
            return;
        }
        if MODELLING {
            self.own.sleep(self.record, None);
        } else if self.sleep == LONGEST_SLEEP && preempt::has_waiting_work() {
            self.give_up_place();
        } else {
            self.sleep_for((2 * self.sleep).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        }
    }

    /// The thieves are in long leaves, so another thread takes this one's place in the pool.
    fn give_up_place(&mut self) {
        block_in_place(|| {
            while self.record.has_loans() {
                self.recall_thieves();
                self.sleep_for(LONGEST_SLEEP);
            }
        });
    }

    /// Interrupts the thieves if the task must yield, and returns whether it must.
    fn recall_thieves(&self) -> bool {
        let must_yield = preempt::must_recall_thieves(self.sleep == LONGEST_SLEEP);
        if must_yield {
            self.own.registry.deques().iter().for_each(|thief| thief.interrupt_borrower(self.this));
        }
        must_yield
    }

    fn sleep_for(&mut self, limit: Duration) {
        self.sleep = limit;
        self.own.sleep(self.record, Some(limit));
    }
}
