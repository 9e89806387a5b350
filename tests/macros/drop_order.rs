//! A `#[task]` drops its arguments when, and in the order that, the same `async fn` does.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::{Context, Poll, Waker};

use cotask::task;

thread_local! {
    static EVENTS: RefCell<Vec<&'static str>> = RefCell::default();
}

fn record(event: &'static str) {
    EVENTS.with_borrow_mut(|events| events.push(event));
}

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        record(self.0);
    }
}

struct Pair {
    left: Noisy,
    _right: Noisy,
}

fn pair(left: &'static str, right: &'static str) -> Pair {
    Pair { left: Noisy(left), _right: Noisy(right) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Unstarted,
    Suspended,
    Returned,
    Panicked,
}

/// Suspends once, and then panics if it is told to.
async fn pause(ending: Ending, _temporary: &Noisy) {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    poll_fn(|_| polls.next().unwrap()).await;
    if ending == Ending::Panicked {
        resume_unwind(Box::new("on purpose"));
    }
}

fn drive(future: impl Future<Output = ()>, ending: Ending) {
    record("created");
    let mut future = Box::pin(future);
    let polls = match ending {
        Ending::Unstarted => 0,
        Ending::Suspended => 1,
        Ending::Returned | Ending::Panicked => 2,
    };
    for _ in 0..polls {
        let poll = || future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        record(if catch_unwind(AssertUnwindSafe(poll)).is_ok() { "polled" } else { "panicked" });
    }
}

/// Defines a function both ways, and compares what the two do for each ending.
macro_rules! same_as_async_fn {
    ($plain:ident, $task:ident, ($($parameters:tt)*) $body:block, ($($arguments:expr),*)) => {
        impl Pair {
            async fn $plain($($parameters)*, ending: Ending) {
                let _local = Noisy("local");
                $body;
                pause(ending, &Noisy("temporary")).await
            }

            #[task]
            async fn $task($($parameters)*, ending: Ending) {
                let _local = Noisy("local");
                $body;
                pause(ending, &Noisy("temporary")).await
            }
        }

        #[test]
        fn $task() {
            use Ending::*;
            for ending in [Unstarted, Suspended, Returned, Panicked] {
                drive(Pair::$plain($($arguments),*, ending), ending);
                let expected = EVENTS.take();
                drive(Pair::$task($($arguments),*, ending), ending);
                assert_eq!(EVENTS.take(), expected, "{ending:?}");
            }
        }
    };
}

same_as_async_fn! {
    plain_unused, unused_arguments,
    (_a: Noisy, _: Noisy, _number: u8, _c: Noisy) {},
    (Noisy("a"), Noisy("b"), 0, Noisy("c"))
}

same_as_async_fn! {
    plain_reversed, arguments_used_in_another_order,
    (a: Noisy, b: &Noisy, c: Option<Noisy>, d: Noisy) {
        record(d.0);
        record(c.as_ref().unwrap().0);
        record(b.0);
        record(a.0);
    },
    (Noisy("a"), &Noisy("b"), Some(Noisy("c")), Noisy("d"))
}

same_as_async_fn! {
    plain_partial, arguments_used_in_part,
    (a: Pair, b: Pair) {
        drop(b.left);
        drop(a.left);
    },
    (pair("a.left", "a.right"), pair("b.left", "b.right"))
}

same_as_async_fn! {
    plain_assigned, arguments_assigned_to,
    (mut a: Noisy, mut b: Noisy) {
        record(a.0);
        a = std::mem::replace(&mut b, Noisy("new"));
        record(a.0);
    },
    (Noisy("a"), Noisy("b"))
}

same_as_async_fn! {
    plain_patterns, patterns,
    ((_, _a, _): (Noisy, Noisy, Noisy), Pair { left: _b, .. }: Pair, (ref _c, _d): (Noisy, Noisy)) {},
    ((Noisy("1"), Noisy("a"), Noisy("3")), pair("b", "4"), (Noisy("c"), Noisy("d")))
}

same_as_async_fn! {
    plain_wildcard, a_lone_wildcard,
    (_: Noisy) {},
    (Noisy("a"))
}

same_as_async_fn! {
    plain_self, self_used_in_part,
    (self, _a: Noisy) { record(self.left.0) },
    (pair("self.left", "self.right"), Noisy("a"))
}

same_as_async_fn! {
    plain_boxed_self, unused_self,
    (self: Box<Self>, _a: Noisy) {},
    (Box::new(pair("self.left", "self.right")), Noisy("a"))
}
