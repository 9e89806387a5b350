//! The workloads, as tasks.

use std::hint::black_box;

use cotask::{
    CpuThreadPool, Task, collect_all, collect_tuple, fork_all, fork_join, fork_reduce, scope, task,
    yield_now,
};
use futures::future::BoxFuture;

use super::problems::{
    Board, FORKS_PER_CLIENT, Node, PHASES, SORTED_AT_ONCE, hash, leaf, partition,
};

pub fn fib(&n: &u64) -> Task<u64> {
    #[task]
    async fn node(n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let (a, b) = fork_join(node(n - 1), node(n - 2)).await;
        a + b
    }
    node(n)
}

#[task]
pub async fn total(node: &Node) -> u64 {
    let Some((left, right)) = &node.children else { return node.value };
    let (a, b) = fork_join(total(left), total(right)).await;
    node.value + a + b
}

pub fn skynet(&size: &u64) -> Task<u64> {
    #[task]
    async fn node(first: u64, size: u64) -> u64 {
        if size == 1 {
            return first;
        }
        let children = (0..10).map(|i| node(first + i * size / 10, size / 10));
        fork_reduce(children, || 0, |a, b| a + b).await
    }
    node(0, size)
}

pub fn queens(&size: &u32) -> Task<u64> {
    #[task]
    async fn node(board: Board) -> u64 {
        if board.is_full() {
            return 1;
        }
        let children = {
            let (squares, count) = board.safe_squares();
            fork_reduce(
                squares[..count].iter().map(|&square| node(board.with_queen_at(square))),
                || 0,
                |a, b| a + b,
            )
        };
        children.await
    }
    node(Board::new(size))
}

pub async fn sorted(items: &[u64]) -> u64 {
    #[task]
    async fn sort(items: &mut [u64]) {
        if items.len() <= SORTED_AT_ONCE {
            return items.sort_unstable();
        }
        let (left, right) = partition(items);
        fork_join(sort(left), sort(right)).await;
    }
    let mut items = items.to_vec();
    sort(&mut items).await;
    assert!(items.is_sorted());
    items[0]
}

pub async fn hashes(words: &[String]) -> u64 {
    let hashes = fork_all(words.iter().map(|word| async { hash(word) })).await;
    hashes.into_iter().fold(0, u64::wrapping_add)
}

pub async fn two_leaves(&steps: &u64) -> u64 {
    let (a, b) = fork_join(async { leaf(steps) }, async { leaf(steps) }).await;
    a + b
}

pub async fn phases(steps: &u64) -> u64 {
    let mut sum = 0;
    for _ in 0..PHASES {
        sum += two_leaves(steps).await;
    }
    sum
}

pub async fn requests(&clients: &u64) -> u64 {
    let pool = cotask::current_executor().expect("it runs on a pool");
    let client = |_| Task::new(tiny_forks(&FORKS_PER_CLIENT)).schedule_on(&pool);
    collect_all((0..clients).map(client)).await.into_iter().sum()
}

pub async fn tiny_forks(&count: &u64) -> u64 {
    let mut sum = 0;
    for _ in 0..count {
        let (a, b) = fork_join(async { black_box(1) }, async { black_box(2) }).await;
        sum += a + b;
    }
    sum
}

#[task]
pub async fn comb(depth: u64) -> u64 {
    if depth == 0 {
        return 0;
    }
    let (below, here) = fork_join(comb(depth - 1), async { leaf(10) }).await;
    below + here
}

#[task]
pub async fn yielding_fib(n: u64) -> u64 {
    if n < 2 {
        yield_now().await;
        return n;
    }
    let (a, b) = fork_join(yielding_fib(n - 1), yielding_fib(n - 2)).await;
    a + b
}

#[task]
pub async fn collected_fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = collect_tuple((collected_fib(n - 1), collected_fib(n - 2))).await;
    a + b
}

pub fn joined_fib(n: u64) -> BoxFuture<'static, u64> {
    Box::pin(async move {
        if n < 2 {
            return n;
        }
        let (a, b) = futures::join!(joined_fib(n - 1), joined_fib(n - 2));
        a + b
    })
}

#[task]
pub async fn started_fib(pool: &'static CpuThreadPool, n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let started = started_fib(pool, n - 1).schedule_on(pool).start();
    started_fib(pool, n - 2).await + started.await
}

#[task]
pub async fn scoped_fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    scope(|scope| async move {
        let spawned = scope.spawn(scoped_fib(n - 1));
        scoped_fib(n - 2).await + spawned.await
    })
    .await
}

#[task]
pub async fn scheduled_fib(pool: &'static CpuThreadPool, n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let child = |n| scheduled_fib(pool, n).schedule_on(pool);
    let (a, b) = collect_tuple((child(n - 1), child(n - 2))).await;
    a + b
}
