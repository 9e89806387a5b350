//! Cancellation tokens, against tokio-util's.

use std::hint::black_box;

use cotask::TaskExt;
use futures::FutureExt;

use crate::Group::Operations;
use crate::runtimes::{Cotask, Pool, Tokio, WORKERS, leak};
use crate::tasks::{loop_on, plain_loop, yield_once};
use crate::{Probe, Row};

type Ours = cotask::CancellationToken;
type Theirs = tokio_util::sync::CancellationToken;

const COUNT: u64 = 100_000;

/// Enters `workload::<T>()` in a row, for both kinds of token.
macro_rules! on_tokens {
    ($row:expr, $workload:ident) => {
        $row.cotask($workload::<Ours>).peer("tokio-util", $workload::<Theirs>)
    };
}

pub fn rows() -> Vec<Row> {
    vec![
        on_tokens!(Operations.row("token_check", "ask a token"), check),
        on_tokens!(Operations.row("token_child", "make and drop a child token"), child),
        on_tokens!(
            Operations.row("token_cancel", "make a child token among 100, and cancel all"),
            cancel
        ),
        Operations
            .row("with_cancellation", "await a yielding child under a token")
            .cotask(|| {
                let token = leak(Ours::new());
                loop_on(Cotask::start(WORKERS), COUNT, |i| {
                    let guarded = yield_once::<Cotask>(i).with_cancellation(token.clone());
                    guarded.map(|result| result.expect("nobody cancels"))
                })
            })
            .peer("tokio-util", || {
                let token = leak(Theirs::new());
                loop_on(Tokio::start(WORKERS), COUNT, |i| {
                    let guarded = token.run_until_cancelled(yield_once::<Tokio>(i));
                    guarded.map(|result| result.expect("nobody cancels"))
                })
            }),
    ]
}

trait Token: 'static {
    fn root() -> Self;
    fn branch(&self) -> Self;
    fn fire(&self);
    fn has_fired(&self) -> bool;
}

macro_rules! token {
    ($token:ty, $child:ident) => {
        impl Token for $token {
            fn root() -> Self {
                Self::new()
            }
            fn branch(&self) -> Self {
                self.$child()
            }
            fn fire(&self) {
                self.cancel();
            }
            fn has_fired(&self) -> bool {
                self.is_cancelled()
            }
        }
    };
}

token!(Ours, child);
token!(Theirs, child_token);

fn check<T: Token>() -> Probe {
    let token = T::root();
    plain_loop(COUNT, move |i| i + u64::from(black_box(&token).has_fired()))
}

fn child<T: Token>() -> Probe {
    let parent = T::root();
    plain_loop(COUNT, move |i| i + u64::from(parent.branch().has_fired()))
}

fn cancel<T: Token>() -> Probe {
    const CHILDREN: u64 = 100;
    let family = |_| {
        let parent = T::root();
        let children: Vec<T> = (0..CHILDREN).map(|_| parent.branch()).collect();
        parent.fire();
        children.iter().filter(|child| child.has_fired()).count() as u64
    };
    Probe::timed(COUNT, COUNT, move || (0..COUNT / CHILDREN).map(family).sum())
}
