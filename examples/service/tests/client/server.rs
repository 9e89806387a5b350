//! The service on a loopback port, and a client for it.

use std::net::{Ipv4Addr, SocketAddr};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use cotask::CancellationToken;
use cotask_service::{Counter, serve};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use ureq::Agent;
use ureq::http::Response;

pub struct Server {
    pub address: SocketAddr,
    pub shutdown: CancellationToken,
    thread: JoinHandle<()>,
}

impl Server {
    pub fn start(counter: impl Counter, deadline: Duration) -> Self {
        let (runtime, shutdown) = (Runtime::new().unwrap(), CancellationToken::new());
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let address = listener.local_addr().unwrap();
        let serving = serve(listener, counter, deadline, shutdown.cancelled());
        let thread = thread::spawn(move || runtime.block_on(serving).unwrap());
        Self { address, shutdown, thread }
    }

    /// A client that keeps its connection open.
    pub fn client(&self) -> Client {
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).build();
        Client { agent: config.into(), address: self.address }
    }

    pub fn stop(self) {
        self.shutdown.cancel();
        self.thread.join().unwrap();
    }
}

pub struct Client {
    agent: Agent,
    address: SocketAddr,
}

impl Client {
    pub fn get(&self, path: &str) -> Response<String> {
        let response = self.agent.get(format!("http://{}{path}", self.address)).call().unwrap();
        response.map(|mut body| body.read_to_string().unwrap())
    }
}
