//! Serves on a free loopback port until Ctrl-C: `cargo run --release -p cotask-service`.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use cotask::CpuThreadPool;
use cotask_service::{PoolCounter, serve};
use tokio::net::TcpListener;

const DEADLINE: Duration = Duration::from_secs(5);

#[tokio::main]
async fn main() -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    println!("try: curl -i http://{}/primes/1000000", listener.local_addr()?);

    let pool = CpuThreadPool::default();
    let counter = PoolCounter::new(&pool, |line| println!("{line}"));
    let ctrl_c = async { tokio::signal::ctrl_c().await.expect("cannot listen for Ctrl-C") };
    serve(listener, counter, DEADLINE, ctrl_c).await?;

    // Counts whose clients have left may still be cleaning up.
    pool.join_async().await;
    Ok(())
}
