//! Turns a tree into tasks.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use cotask::{
    Backoff, CancellationToken, Scope, ScopedTask, Task, TaskExt, bracket, collect_all_windowed,
    collect_any, retry, scope, sleep, supervisor_scope, timeout, try_collect_all_windowed,
    try_scope,
};
use futures::FutureExt;
use futures::future::{Either, join, select};

use super::ledger::{Label, Ledger, Local, Place};
use super::tree::{Launch, Sub, Tree};
use crate::kit::yields;
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath};

/// Both sides hold the ledger, so that a leaked value shows.
pub type Output = Result<Arc<Ledger>, Arc<Ledger>>;

/// A frame with a local, which awaits what `tree` says.
pub fn start(tree: &Sub, place: Place) -> Task<Output> {
    let tree = tree.clone();
    Task::new(async move {
        let local = place.enter(format!("{tree:?}"));
        let Local(place) = &local;
        let output = build(&tree, place.clone()).await;
        place.check_context();
        output
    })
}

/// Each arm is a task of its own, which keeps debug frames small.
fn build(tree: &Tree, here: Place) -> Task<Output> {
    macro_rules! task {
        ($($body:tt)*) => { Task::new(async move { $($body)* }) };
    }

    let (job, ledger) = (here.in_job(), here.ledger.clone());
    match tree.clone() {
        Tree::Succeed(delay) => task! { yields(delay).await; Ok(ledger) },
        Tree::Fail(delay) => task! { yields(delay).await; Err(ledger) },
        Tree::Panic(delay) => task! { yields(delay).await; ledger.throw() },
        Tree::Sleep => task! { sleep(Duration::from_micros(100)).await; Ok(ledger) },
        Tree::Hang => Task::new(pending()),

        Tree::Sequence(first, second) => task! {
            start(&first, here.clone()).await?;
            start(&second, here).await
        },
        Tree::Deep(sub) => beneath(TRAMPOLINED_DEPTH, start(&sub, here)),
        Tree::Catch(sub) => task! {
            start(&sub, here).await_try().await.unwrap_or_else(|panic| {
                ledger.receive(&panic);
                Ok(ledger)
            })
        },
        Tree::Labelled(sub) => {
            let (mut place, label) = (here, Arc::as_ptr(&sub).addr());
            place.label = Some(label);
            Task::new(start(&sub, place).with_value(Label(label)))
        }
        Tree::Retry(sub) => {
            Task::new(retry(Backoff::immediate(1), move || start(&sub, here.clone())))
        }
        Tree::PanicOnDrop(sub) => task! {
            let bomb = Bomb(ledger);
            let output = start(&sub, here).await;
            drop(bomb);
            output
        },
        Tree::Hop(pool, sub) => Task::new(start(&sub, job).schedule_on(&ledger.pools[pool])),
        Tree::Start(pool, sub) => {
            task! { ledger.pools[pool].spawn(start(&sub, here.detached())).await }
        }

        Tree::Shield(sub) => task! { once_begun(&sub, job).shield().await },
        Tree::Finally(body, clean_up) => task! {
            let clean_up = must_finish(&clean_up, job.clone());
            start(&body, job).finally(async { drop(clean_up.await) }).await
        },
        Tree::Bracket(body, release) => task! {
            let release = must_finish(&release, job.clone());
            bracket(
                job,
                move |job| ScopedTask::new(async move { start(&body, job.clone()).await }),
                |_, _| async { drop(release.await) },
            )
            .await
        },
        Tree::Detach(sub) => task! { once_begun(&sub, here.detached()).detach_on_cancel().await },

        Tree::CancelAfter(delay, sub) => {
            task! { start(&sub, job).cancel_on(yields(delay)).await.unwrap_or(Ok(ledger)) }
        }
        Tree::CancelFromAfar(delay, sub) => task! {
            let token = CancellationToken::new();
            let work = start(&sub, job).with_cancellation(token.child());
            ledger.pools[1].spawn(async move {
                yields(delay).await;
                token.cancel();
            });
            work.await.unwrap_or(Ok(ledger))
        },
        Tree::Timeout(micros, sub) => {
            task! { timeout(Duration::from_micros(micros), start(&sub, job)).await.unwrap_or(Ok(ledger)) }
        }
        Tree::DropAfter(delay, sub) => task! {
            let (place, notice) = here.droppable();
            let mut work = start(&sub, place).boxed();
            let output = run_for(delay, &mut work).await;
            notice.store(output.is_none(), SeqCst);
            drop(work);
            output.unwrap_or(Ok(ledger))
        },
        Tree::MoveAfter(delay, sub) => task! {
            // Between the two jobs it is in neither, and a cancellation can only drop it.
            let (place, notice) = here.detached().droppable();
            notice.store(true, SeqCst);
            let mut work = start(&sub, place).boxed();
            match run_for(delay, &mut work).cancel_on(pending::<()>()).await.unwrap() {
                Some(output) => output,
                None => Task::new(work).schedule_on(&ledger.pools[0]).await,
            }
        },

        Tree::All(window, subs) => task! {
            collect_all_windowed(start_each(subs, job), window).await;
            Ok(ledger)
        },
        Tree::TryAll(window, subs) => task! {
            try_collect_all_windowed(start_each(subs, job), window).await.map(|_| ledger)
        },
        Tree::Any(subs) => task! { collect_any(start_each(subs, job)).await.1 },
        Tree::ForeignJoin(left, right) => task! {
            // A panic would drop the other side, so each catches its own.
            let side = |sub| start(&Tree::Catch(sub).into(), here.clone());
            let (left, right) = join(side(left), side(right)).await;
            left.and(right)
        },
        Tree::Scope { is_supervisor, children, body } => {
            let body = move |s| scope_body(s, children, body, job);
            if is_supervisor { Task::new(supervisor_scope(body)) } else { Task::new(scope(body)) }
        }
        Tree::TryScope(children, body) => Task::new(try_scope(move |s| {
            start_each(children, job.clone()).for_each(|child| _ = s.launch(child));
            start(&body, job)
        })),
    }
}

async fn scope_body(s: Scope, children: Vec<(Launch, Sub)>, body: Sub, job: Place) -> Output {
    let (mut handles, mut lazy_jobs) = (Vec::new(), Vec::new());
    for (launch, sub) in children {
        let child = start(&sub, job.clone()).map(drop);
        match launch {
            Launch::Forget => _ = s.launch(child),
            Launch::Await => handles.push(s.spawn(child)),
            Launch::Cancel(delay) => {
                let child = s.launch(child);
                yields(delay).await;
                child.cancel();
            }
            Launch::LazyAndJoin => lazy_jobs.push(s.launch_lazy(child)),
            Launch::LazyAndForget => _ = s.launch_lazy(child),
        }
    }
    let output = start(&body, job).await;
    for lazy in lazy_jobs {
        lazy.join().await;
    }
    for handle in handles {
        handle.await;
    }
    output
}

fn start_each(subs: Vec<Sub>, place: Place) -> impl Iterator<Item = Task<Output>> {
    subs.into_iter().map(move |sub| start(&sub, place.clone()))
}

/// Books work that must now run to its end, even if that is a panic.
fn must_finish(tree: &Sub, place: Place) -> Task<Output> {
    let ledger = place.ledger.clone();
    ledger.accounts().armed += 1;
    let work = start(tree, place);
    Task::new(async move {
        let result = work.await_try().await;
        ledger.accounts().finished += 1;
        result.unwrap_or_else(|panic| panic.rethrow())
    })
}

/// [`must_finish`] for work that a cancellation can keep from starting.
fn once_begun(tree: &Sub, place: Place) -> impl Future<Output = Output> + use<> {
    let tree = tree.clone();
    async move { must_finish(&tree, place).await }
}

/// Polls `work` in a foreign `select`, until it ends or `delay` yields have passed.
async fn run_for(delay: usize, work: impl Future<Output = Output> + Unpin) -> Option<Output> {
    match select(work, Box::pin(yields(delay))).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

struct Bomb(Arc<Ledger>);

impl Drop for Bomb {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.0.throw();
        }
    }
}
