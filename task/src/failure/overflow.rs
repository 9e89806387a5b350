//! The panic of a recursion that has outgrown its limit.
//!
//! Its payload is a `&'static str`, so that any panic hook can print it. It is told from a user's
//! panic with the same words by its address.

use std::collections::BTreeSet;
use std::ptr;

use crate::sync::global::Mutex;

/// Each message that has been raised. There is one for each pair of a function and a limit.
static MESSAGES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());

/// The payload for a stack overflow with this message.
#[cold]
pub(crate) fn stack_overflow(message: String) -> &'static str {
    let mut known = MESSAGES.lock();
    let message = known.get(&*message).copied().unwrap_or_else(|| message.leak());
    known.insert(message);
    message
}

pub(super) fn is_stack_overflow(message: &'static str) -> bool {
    MESSAGES.lock().get(message).is_some_and(|known| ptr::eq(*known, message))
}
