//! The pool's seats, and the threads that fill them.

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use cotask_task::__private::sync::atomic::AtomicUsize;
use cotask_task::__private::sync::atomic::Ordering::Relaxed;
use cotask_task::__private::sync::thread::{self, JoinHandle};
use cotask_task::__private::sync::{Condvar, Mutex};

use super::seat::Seat;

/// How long a spare thread waits for a seat before it exits.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// Beyond this many blocked workers, a seat is refilled only if the pool would stand still.
const MAX_SPARES: usize = 256;

/// Starts a thread in a seat. It is given the thread's number.
pub(super) type Hire<'a> = &'a dyn Fn(usize, Arc<Seat>) -> io::Result<JoinHandle<()>>;

#[derive(Default)]
pub(super) struct Crew {
    state: Mutex<State>,
    /// Counts the changes to the list of seats, so that a worker can keep its own copy.
    version: AtomicUsize,
    vacancy: Condvar,
    departure: Condvar,
}

#[derive(Default)]
struct State {
    seats: Arc<[Arc<Seat>]>,
    vacant: Vec<Arc<Seat>>,
    /// Threads that have not finished their last hook.
    threads: usize,
    /// Those of them that have a seat or a job.
    working: usize,
    /// Those of them that wait for a seat.
    spare: usize,
    hired: usize,
    handles: HashMap<usize, JoinHandle<()>>,
    retired_steps: u64,
    is_closed: bool,
}

/// The list of seats, as of some moment.
pub(super) struct Seats {
    list: Arc<[Arc<Seat>]>,
    version: usize,
}

impl Deref for Seats {
    type Target = [Arc<Seat>];

    fn deref(&self) -> &[Arc<Seat>] {
        &self.list
    }
}

impl Crew {
    pub(super) fn seats(&self) -> Seats {
        let state = self.state.lock();
        Seats { list: state.seats.clone(), version: self.version.load(Relaxed) }
    }

    #[inline]
    pub(super) fn refresh(&self, seats: &mut Seats) {
        if seats.version != self.version.load(Relaxed) {
            *seats = self.seats();
        }
    }

    pub(super) fn working(&self) -> usize {
        self.state.lock().working
    }

    pub(super) fn steps(&self) -> u64 {
        let state = self.state.lock();
        state.retired_steps + state.seats.iter().map(|seat| seat.steps()).sum::<u64>()
    }

    /// Makes the number of seats `count`, or leaves it as it was if a thread cannot be started.
    /// Either way the caller must retire the seats that are returned.
    pub(super) fn resize(&self, count: usize, hire: Hire<'_>) -> (Vec<Arc<Seat>>, io::Result<()>) {
        let mut state = self.state.lock();
        if state.is_closed {
            return (Vec::new(), Err(io::Error::other("the pool has closed")));
        }
        let mut seats = state.seats.to_vec();
        let before = seats.len();
        let hired = (before..count).try_for_each(|_| {
            let seat = Arc::<Seat>::default();
            if state.vacant.len() < state.spare {
                state.vacant.push(seat.clone());
                self.vacancy.notify_one();
            } else {
                state.hire(seat.clone(), hire)?;
            }
            seats.push(seat);
            Ok(())
        });
        let surplus = seats.split_off(if hired.is_ok() { count } else { before });
        state.vacant.retain(|vacant| seats.iter().any(|seat| Arc::ptr_eq(seat, vacant)));
        state.retired_steps += surplus.iter().map(|seat| seat.steps()).sum::<u64>();
        state.seats = seats.into();
        self.version.fetch_add(1, Relaxed);
        (surplus, hired)
    }

    /// Offers the seat of a worker that is about to block. Returns false if that leaves the pool
    /// with no worker at all.
    pub(super) fn vacate(&self, seat: &Arc<Seat>, hire: Hire<'_>) -> bool {
        let mut state = self.state.lock();
        if !state.seats.iter().any(|listed| Arc::ptr_eq(listed, seat)) {
            return true;
        }
        state.vacant.push(seat.clone());
        if state.vacant.len() <= state.spare {
            self.vacancy.notify_one();
            return true;
        }
        if state.threads < state.seats.len() + MAX_SPARES {
            state.fill_vacancy(hire);
        }
        state.vacant.len() < state.seats.len()
    }

    /// Starts a thread beyond the limit, if every seat is still vacant.
    pub(super) fn rescue(&self, hire: Hire<'_>) {
        let mut state = self.state.lock();
        if state.vacant.len() == state.seats.len() {
            state.fill_vacancy(hire);
        }
    }

    /// Takes `seat` back if it is still vacant, and returns whether it was.
    pub(super) fn reclaim(&self, seat: &Arc<Seat>) -> bool {
        let mut state = self.state.lock();
        let position = state.vacant.iter().position(|vacant| Arc::ptr_eq(vacant, seat));
        position.map(|position| state.vacant.swap_remove(position)).is_some()
    }

    /// Makes the calling thread a spare. [`Self::wait_for_seat`] must follow.
    pub(super) fn stand_down(&self) {
        let mut state = self.state.lock();
        state.working -= 1;
        state.spare += 1;
    }

    /// Gives `None` if the thread should exit.
    pub(super) fn wait_for_seat(&self) -> Option<Arc<Seat>> {
        let (mut state, mut has_expired) = (self.state.lock(), false);
        while state.vacant.is_empty() && !state.is_closed && !has_expired {
            (state, has_expired) = self.vacancy.wait_for(state, KEEP_ALIVE);
        }
        let seat = if state.is_closed { None } else { state.vacant.pop() };
        state.spare -= 1;
        state.working += usize::from(seat.is_some());
        seat
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.vacancy.notify_all();
    }

    /// The last thing that a thread does.
    pub(super) fn depart(&self, number: usize) {
        let mut state = self.state.lock();
        state.threads -= 1;
        if !state.is_closed {
            state.handles.remove(&number);
        }
        self.departure.notify_all();
    }

    /// Waits until every thread has departed, or `limit` has passed. Returns whether they have.
    pub(super) fn wait_until_empty(&self, limit: Duration) -> bool {
        let (mut state, mut has_expired) = (self.state.lock(), false);
        while state.threads > 0 && !has_expired {
            (state, has_expired) = self.departure.wait_for(state, limit);
        }
        state.threads == 0
    }

    /// Waits for the departed threads to destroy their thread-locals. The caller may be one such
    /// destructor, so its own thread is passed over.
    pub(super) fn join_threads(&self) {
        let mut handles = Vec::from_iter(self.state.lock().handles.drain());
        handles.sort_by_key(|(number, _)| *number);
        for (_, handle) in handles {
            if handle.thread().id() != thread::current().id() {
                handle.join().expect("a worker contains the panics of its jobs");
            }
        }
    }
}

impl State {
    fn hire(&mut self, seat: Arc<Seat>, hire: Hire<'_>) -> io::Result<()> {
        self.handles.insert(self.hired, hire(self.hired, seat)?);
        self.hired += 1;
        self.threads += 1;
        self.working += 1;
        Ok(())
    }

    /// If no thread can be started, the seat stays vacant and the other workers steal its jobs.
    fn fill_vacancy(&mut self, hire: Hire<'_>) {
        if let Some(seat) = self.vacant.last().cloned()
            && self.hire(seat, hire).is_ok()
        {
            self.vacant.pop();
        }
    }
}
