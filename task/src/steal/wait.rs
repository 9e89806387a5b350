//! What an owner does while thieves are still running its items.

use std::time::{Duration, Instant};

use super::Loan;
use super::deque::{Deque, RIPE, Record, RecordRef};
use crate::runtime::blocked::block_in_place;
use crate::runtime::preempt;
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
    let mut sleep = Duration::ZERO;
    let mut last_look = None;
    while record.has_loans() {
        let is_yielding = preempt::must_recall_thieves(sleep == LONGEST_SLEEP);
        if is_yielding {
            own.registry.deques().iter().for_each(|thief| thief.interrupt_borrower(this));
        }
        let mut look = || {
            if !record.has_loans() {
                return Some(None);
            }
            let is_time = last_look.is_none_or(|last: Instant| last.elapsed() >= RIPE);
            if is_yielding || !is_time {
                return None;
            }
            let loan = own.registry.steal(own, Some(this));
            last_look = (!MODELLING).then(Instant::now);
            loan.map(Some)
        };
        let found: Option<Option<Loan>> =
            if sleep.is_zero() { Spinner::new().spin(look) } else { look() };
        match found {
            Some(None) => {}
            Some(Some(loan)) => {
                if loan.run(own) {
                    sleep = Duration::ZERO;
                } else {
                    sleep = SHORTEST_SLEEP;
                    own.sleep(record, Some(sleep));
                }
            }
            None if MODELLING => own.sleep(record, None),
            // The thieves are in long leaves. Another thread takes this one's place in the pool.
            None if sleep == LONGEST_SLEEP && preempt::has_waiting_work() => block_in_place(|| {
                while record.has_loans() {
                    own.sleep(record, None);
                }
            }),
            None => {
                sleep = (2 * sleep).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
                own.sleep(record, Some(sleep));
            }
        }
    }
}
