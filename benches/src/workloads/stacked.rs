//! The recursive workloads for reblessive, whose extra argument fits no common interface.
//!
//! Its frames lie on a bump-allocated stack, of which only the top is polled. A `summer` keeps
//! that stack between runs, so that its pages are as warm as the other peers'.

use reblessive::{Stack, Stk};

use crate::runtimes::Tokio;
use crate::tasks::yield_times;

pub async fn chain(depth: u64, yields: u64) -> u64 {
    #[inline(never)]
    async fn task(stk: &mut Stk, depth: u64, yields: u64) -> u64 {
        match depth {
            0 => yield_times::<Tokio>(yields).await,
            _ => 1 + stk.run(|stk| task(stk, depth - 1, yields)).await,
        }
    }
    let mut stack = Stack::new();
    let mut runner = stack.enter(|stk| task(stk, depth, yields));
    runner.finish_async().await
}

pub mod owned {
    use std::hint::black_box;

    use super::{Stack, Stk};
    use crate::tasks::ready;

    pub fn calls(count: u64) -> u64 {
        async fn task(stk: &mut Stk, count: u64) -> u64 {
            let mut sum = 0;
            for i in 0..count {
                sum += stk.run(|_| ready(black_box(i))).await;
            }
            sum
        }
        Stack::new().enter(|stk| task(stk, count)).finish()
    }

    pub fn fib(n: u64) -> u64 {
        #[inline(never)]
        async fn task(stk: &mut Stk, n: u64) -> u64 {
            if n < 2 {
                return n;
            }
            stk.run(|stk| task(stk, n - 1)).await + stk.run(|stk| task(stk, n - 2)).await
        }
        Stack::new().enter(|stk| task(stk, n)).finish()
    }

    pub fn summer() -> impl FnMut(u64) -> u64 {
        #[inline(never)]
        async fn task(stk: &mut Stk, n: u64) -> u64 {
            match n {
                0 => 0,
                _ => n + stk.run(|stk| task(stk, n - 1)).await,
            }
        }
        let mut stack = Stack::new();
        move |n| stack.enter(|stk| task(stk, n)).finish()
    }
}

/// Each child borrows its argument from its parent's frame.
pub mod borrowing {
    use std::hint::black_box;

    use super::{Stack, Stk};

    pub fn calls(count: u64) -> u64 {
        #[inline(never)]
        async fn read(value: &u64) -> u64 {
            *value
        }
        async fn task(stk: &mut Stk, count: u64) -> u64 {
            let mut sum = 0;
            for i in (0..count).map(black_box) {
                sum += stk.run(|_| read(&i)).await;
            }
            sum
        }
        Stack::new().enter(|stk| task(stk, count)).finish()
    }

    pub fn fib(n: u64) -> u64 {
        #[inline(never)]
        async fn task(stk: &mut Stk, n: &u64) -> u64 {
            if *n < 2 {
                return *n;
            }
            let (a, b) = (n - 1, n - 2);
            stk.run(|stk| task(stk, &a)).await + stk.run(|stk| task(stk, &b)).await
        }
        Stack::new().enter(|stk| task(stk, &n)).finish()
    }

    pub fn summer() -> impl FnMut(u64) -> u64 {
        #[inline(never)]
        async fn task(stk: &mut Stk, n: &u64) -> u64 {
            match n.checked_sub(1) {
                None => 0,
                Some(rest) => n + stk.run(|stk| task(stk, &rest)).await,
            }
        }
        let mut stack = Stack::new();
        move |n| stack.enter(|stk| task(stk, &n)).finish()
    }
}
