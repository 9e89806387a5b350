//! A pair of fences that order like two `SeqCst` ones, where the rare side pays for both.

use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::atomic::fence;
use crate::sync::global::atomic::compiler_fence;

/// Whether [`light`] is enough. If not, a real fence must follow it.
pub(super) fn is_asymmetric() -> bool {
    system::is_available()
}

#[inline(always)]
pub(super) fn light() {
    compiler_fence(SeqCst);
}

pub(super) fn heavy() {
    fence(SeqCst);
    if is_asymmetric() {
        system::fence_all_threads();
    }
}

#[cfg(all(target_os = "linux", not(any(cotask_loom, miri))))]
#[allow(unsafe_code)]
mod system {
    use std::io::{self, Write};
    use std::process;

    use crate::sync::global::LazyLock;

    pub(super) fn is_available() -> bool {
        static IS_REGISTERED: LazyLock<bool> =
            LazyLock::new(|| membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
        *IS_REGISTERED
    }

    /// Has each running thread of the process pass a full fence.
    pub(super) fn fence_all_threads() {
        if !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
            _ = writeln!(io::stderr(), "cotask: `membarrier` was allowed, and is now refused");
            process::abort();
        }
    }

    fn membarrier(command: libc::c_int) -> bool {
        // SAFETY: the call takes no pointer.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
    }
}

#[cfg(not(all(target_os = "linux", not(any(cotask_loom, miri)))))]
mod system {
    pub(super) fn is_available() -> bool {
        false
    }

    pub(super) fn fence_all_threads() {}
}
