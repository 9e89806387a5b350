//! The list that is in force on this thread.

use std::cell::{Cell, RefCell};
use std::mem::{self, ManuallyDrop};

use super::list::List;
use crate::sync::per_thread;

per_thread! {
    /// It is empty again when the outermost task returns, so it needs no destructor. Having none,
    /// it still works while other thread-locals are destroyed.
    static IN_FORCE: ManuallyDrop<InForce> = ManuallyDrop::new(InForce {
        list: RefCell::new(List::EMPTY),
        is_nested: Cell::new(false),
        nested: Cell::new(List::EMPTY),
        spare: Cell::new(List::EMPTY),
    });
}

struct InForce {
    list: RefCell<List>,
    /// `list` is lent to a closure that is itself running a task in another context. It cannot be
    /// replaced meanwhile, so `nested` is in force instead.
    is_nested: Cell<bool>,
    nested: Cell<List>,
    /// Empty, or a clone of the list in force. `TaskContext::current` takes it and the drop of that
    /// context puts it back, so a short look at the context changes no reference count.
    spare: Cell<List>,
}

/// Lends the list in force.
#[inline(always)]
pub(super) fn with<R>(borrower: impl FnOnce(&List) -> R) -> R {
    IN_FORCE.with(
        #[inline(always)]
        |in_force| match in_force.is_nested.get() {
            false => borrower(&in_force.list.borrow()),
            true => with_nested(borrower),
        },
    )
}

#[cold]
#[inline(never)]
fn with_nested<R>(borrower: impl FnOnce(&List) -> R) -> R {
    let nested = IN_FORCE.with(|in_force| in_force.nested.take());
    IN_FORCE.with(|in_force| in_force.nested.set(nested.clone()));
    borrower(&nested)
}

/// A clone of the list in force.
#[inline]
pub(super) fn share() -> List {
    let spare = IN_FORCE.with(|in_force| in_force.spare.take());
    if spare.is_empty() { with(List::clone) } else { spare }
}

/// Takes `list` for the next [`share`], if it is the one in force.
#[inline]
pub(super) fn recycle(list: &mut List) {
    if !list.is_empty() && with(|in_force| in_force.is(list)) {
        IN_FORCE.with(|in_force| in_force.spare.swap(Cell::from_mut(list)));
    }
}

/// Runs `work` with `list` in force, and passes it the list that was in force before. No reference
/// count changes.
#[inline(always)]
pub(super) fn lend<R>(list: &mut List, work: impl FnOnce(&List) -> R) -> R {
    struct SwapBack<'a>(&'a mut List);

    impl Drop for SwapBack<'_> {
        #[inline(always)]
        fn drop(&mut self) {
            swap(self.0);
        }
    }

    swap(list);
    let outer = SwapBack(list);
    work(outer.0)
}

#[inline(always)]
fn swap(other: &mut List) {
    IN_FORCE.with(
        #[inline(always)]
        |in_force| {
            drop(in_force.spare.take());
            match in_force.list.try_borrow_mut() {
                Ok(mut list) => mem::swap(&mut *list, other),
                Err(_) => in_force.swap_nested(other),
            }
        },
    );
}

impl InForce {
    #[cold]
    fn swap_nested(&self, other: &mut List) {
        let list = self.list.borrow();
        let new = mem::replace(other, with(List::clone));
        self.is_nested.set(!new.is(&list));
        self.nested.set(if new.is(&list) { List::EMPTY } else { new });
    }
}
