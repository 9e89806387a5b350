//! The latency of the health check while the heavy route is saturated.
//!
//! `cargo bench -p cotask-service --bench health [-- SECONDS]`
//!
//! The routes and the load are the same in each row; only the place of the counting differs. Tokio
//! and the pool each have a thread a core, and the clients share those cores. The prober waits for
//! each answer before it asks again, which flatters a slow row: a stall costs it one sample, not
//! many.

#[path = "../tests/client/server.rs"]
mod server;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use cotask::CpuThreadPool;
use cotask_service::{Counter, PoolCounter, primes};

use crate::server::Server;

const HEAVY: &str = "/primes/400000";
const HEAVY_ANSWER: &str = "33860\n";
const CLIENTS_PER_CORE: usize = 4;
const PROBE_GAP: Duration = Duration::from_millis(5);
const DEFAULT_SECONDS: f64 = 30.0;
const NO_DEADLINE: Duration = Duration::MAX;

/// Counts in the handler, on one of tokio's workers.
#[derive(Clone)]
struct InHandler;

impl Counter for InHandler {
    async fn count_primes(&self, limit: u32) -> usize {
        primes::count(0..limit)
    }
}

/// Tokio's own remedy: a thread for each count, which nothing can cancel.
#[derive(Clone)]
struct SpawnBlocking;

impl Counter for SpawnBlocking {
    async fn count_primes(&self, limit: u32) -> usize {
        tokio::task::spawn_blocking(move || primes::count(0..limit)).await.unwrap()
    }
}

/// Prints one row, and gives its p99.
fn measure(name: &str, counter: impl Counter, duration: Duration) -> Duration {
    let (server, is_over) = (Server::start(counter, NO_DEADLINE), AtomicBool::new(false));
    let load = || {
        let client = server.client();
        let count = || assert_eq!(client.get(HEAVY).body(), HEAVY_ANSWER);
        iter::repeat_with(count).take_while(|()| !is_over.load(Relaxed)).count()
    };
    let began = Instant::now();
    let (mut latencies, rate) = thread::scope(|threads| {
        let clients = CLIENTS_PER_CORE * thread::available_parallelism().unwrap().get();
        let clients: Vec<_> = (0..clients).map(|_| threads.spawn(load)).collect();
        let latencies = threads.spawn(|| probe(&server, began + duration)).join();
        is_over.store(true, Relaxed);
        let seconds = began.elapsed().as_secs_f64();
        let counts: usize = clients.into_iter().map(|client| client.join().unwrap()).sum();
        (latencies.unwrap(), counts as f64 / seconds)
    });
    server.stop();

    latencies.sort();
    let percentile = |rank: usize| latencies[(latencies.len() * rank).div_ceil(100) - 1];
    let [p50, p99, max] = [50, 99, 100].map(percentile);
    println!("| {name} | {p50:.2?} | {p99:.2?} | {max:.2?} | {} | {rate:.1} |", latencies.len());
    p99
}

/// Times health checks until `end`, and at least one.
fn probe(server: &Server, end: Instant) -> Vec<Duration> {
    let (client, mut latencies) = (server.client(), Vec::new());
    client.get("/health");
    while latencies.is_empty() || Instant::now() < end {
        thread::sleep(PROBE_GAP);
        let sent = Instant::now();
        assert_eq!(client.get("/health").status(), 200);
        latencies.push(sent.elapsed());
    }
    latencies
}

fn main() {
    // `cargo test --benches` passes no `--bench`, and only wants to see that this runs.
    let default = if env::args().any(|word| word == "--bench") { DEFAULT_SECONDS } else { 0.0 };
    let seconds = env::args().find_map(|word| word.parse().ok()).unwrap_or(default);
    let duration = Duration::from_secs_f64(seconds);

    println!("| counting runs | p50 | p99 | max | health checks | counts a second |");
    println!("|---|--:|--:|--:|--:|--:|");
    let pool = CpuThreadPool::default();
    let ours = measure("on a cotask pool", PoolCounter::new(&pool, drop), duration);
    let in_handler = measure("in the tokio handler", InHandler, duration);
    let blocking = measure("in tokio's `spawn_blocking`", SpawnBlocking, duration);
    println!(
        "\np99 as a multiple of the pool's: {:.1} in the handler, {:.1} in `spawn_blocking`",
        in_handler.div_duration_f64(ours),
        blocking.div_duration_f64(ours),
    );
}
