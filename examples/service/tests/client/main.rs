//! The service, as a client sees it.

mod server;
#[path = "../../../../tests/support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::Duration;

use cotask::CpuThreadPool;
use cotask_service::PoolCounter;

use crate::server::Server;
use crate::support::watchdog;

const HOUR: Duration = Duration::from_secs(3600);
/// Hours of work.
const ENDLESS: &str = "/primes/4000000000";

/// The pool has one worker, which waits at each line of the log until the test has read it.
fn with_server(deadline: Duration, test: fn(&Server, &Receiver<String>)) {
    watchdog(move || {
        let (pool, (lines, log)) = (CpuThreadPool::new(1), sync_channel(0));
        let server =
            Server::start(PoolCounter::new(&pool, move |line| _ = lines.send(line)), deadline);
        test(&server, &{ log });
        server.stop();
        pool.join();
    });
}

/// Sends a request on a connection that the test can close.
fn send(server: &Server, path: &str) -> TcpStream {
    let mut connection = TcpStream::connect(server.address).unwrap();
    write!(connection, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    connection
}

#[test]
fn each_count_is_logged_on_the_pool_under_the_id_that_its_client_gets() {
    with_server(HOUR, |server, log| {
        for (id, limit, expected) in
            [("1", 100_000, "9592\n"), ("2", 0, "0\n"), ("3", 4100, "565\n")]
        {
            let client = server.client();
            let request = thread::spawn(move || client.get(&format!("/primes/{limit}")));
            assert_eq!(log.recv().unwrap(), format!("request {id}: Started"));
            assert_eq!(log.recv().unwrap(), format!("request {id}: Completed"));
            let response = request.join().unwrap();
            assert_eq!(response.headers()["x-request-id"], id);
            assert_eq!(response.body(), expected);
        }
    });
}

#[test]
fn a_limit_that_is_not_a_number_is_refused() {
    with_server(HOUR, |server, _| assert_eq!(server.client().get("/primes/many").status(), 400));
}

#[test]
fn the_deadline_cancels_the_count() {
    with_server(Duration::from_millis(500), |server, log| {
        let client = server.client();
        let request = thread::spawn(move || client.get(ENDLESS));
        assert_eq!(log.recv().unwrap(), "request 1: Started");
        assert_eq!(log.recv().unwrap(), "request 1: Cancelled");
        assert_eq!(request.join().unwrap().status(), 504);
    });
}

#[test]
fn the_health_check_answers_during_a_count_which_ends_when_its_client_leaves() {
    with_server(HOUR, |server, log| {
        let connection = send(server, ENDLESS);
        assert_eq!(log.recv().unwrap(), "request 1: Started");
        assert_eq!(server.client().get("/health").body(), "ok\n");
        drop(connection);
        assert_eq!(log.recv().unwrap(), "request 1: Cancelled");
    });
}

#[test]
fn a_shutdown_closes_idle_connections_and_answers_the_request_in_flight() {
    with_server(HOUR, |server, log| {
        let client = server.client();
        let request = thread::spawn(move || client.get("/primes/100"));
        assert_eq!(log.recv().unwrap(), "request 1: Started");
        let (mut idle, mut answer) = (BufReader::new(send(server, "/health")), String::new());
        idle.read_line(&mut answer).unwrap();

        server.shutdown.cancel();
        idle.read_to_string(&mut answer).unwrap();
        assert!(answer.ends_with("ok\n"), "{answer}");
        assert_eq!(log.recv().unwrap(), "request 1: Completed");
        assert_eq!(request.join().unwrap().body(), "25\n");
    });
}
