//! Wakes whoever waits for a flag or a deadline. Jobs, tokens and timers are all built on this.

pub(crate) mod event;
pub(crate) mod timer;
pub(crate) mod tree;
