//! Frames of the sizes at which the library changes how it stores them.

use std::thread;

use cotask::{Task, blocking_wait};

use crate::support::stack_size;

/// Makes several frames that exist at once, so that one which overran would spoil its neighbour.
fn assert_keep_their_contents<const BYTES: usize>() {
    let tasks = Vec::from_iter((1..=3).map(|filling| Task::ready([filling; BYTES])));
    for (task, filling) in tasks.into_iter().zip(1_u8..) {
        assert!(blocking_wait(task) == [filling; BYTES], "with {BYTES} bytes");
    }
}

/// Whatever its header takes, one of these frames is of exactly `$size`, and one is just larger.
macro_rules! check_around {
    ($size:expr) => {
        check_around!($size, less 0 8 16 24 32 40 48)
    };
    ($size:expr, less $($header:literal)+) => {
        $(assert_keep_their_contents::<{ $size - $header }>();)+
    };
}

#[test]
#[cfg_attr(miri, ignore = "frames are not pooled there")]
fn frames_of_any_size_keep_their_contents() {
    let check = || {
        check_around!(1024);
        check_around!(2048);
        check_around!(1 << 20);
    };
    thread::Builder::new().stack_size(stack_size(256 << 20)).spawn(check).unwrap().join().unwrap();
}
