//! Which thread is inside a step of one of an executor's tasks.

use cotask_task::__internal::sync::atomic::AtomicUsize;
use cotask_task::__internal::sync::atomic::Ordering::Relaxed;
use cotask_task::__internal::sync::per_thread;

const NOBODY: usize = 0;

per_thread! {
    /// Its address tells live threads apart.
    static ANCHOR: u8 = 0;
}

/// The thread that is in a step, if any. `Relaxed` is enough, since a thread only asks whether it is
/// the holder itself, and it always sees its own stores.
#[derive(Default)]
pub(crate) struct Holder(AtomicUsize);

impl Holder {
    /// Calls `run`, which must not unwind, with the calling thread as the holder.
    #[inline]
    pub(crate) fn hold<R>(&self, run: impl FnOnce() -> R) -> R {
        let after = if self.is_current_thread() { current_thread() } else { NOBODY };
        self.0.store(current_thread(), Relaxed);
        let result = run();
        self.0.store(after, Relaxed);
        result
    }

    #[inline]
    pub(crate) fn is_current_thread(&self) -> bool {
        self.0.load(Relaxed) == current_thread()
    }
}

#[inline]
fn current_thread() -> usize {
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}
