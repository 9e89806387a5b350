//! A fragment that is a closure must not take in the direct await that follows it.

use std::ops::Add;

use cotask::{Task, blocking_wait, task};

struct Left;

impl Add<u8> for Left {
    type Output = ();

    fn add(self, _: u8) {}
}

macro_rules! define {
    ($closure:expr) => {
        #[task]
        async fn add() {
            let _ = ($closure, Left + Task::ready(1).await);
            let _ = [$closure + Task::ready(1).await]; //~ cannot add
            let _ = [#[allow(unused)] $closure + Task::ready(1).await]; //~ attributes on expressions
        }
    };
}

define!(async || Left);

fn main() {
    blocking_wait(add());
}
