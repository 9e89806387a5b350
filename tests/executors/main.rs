//! The serial and manual executors.

mod manual;
mod manual_clock;
mod manual_ending;
mod seeded;
mod serial;
mod serial_closing;
mod serial_turns;
#[path = "../support/mod.rs"]
mod support;

use std::sync::{Arc, Mutex};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

/// What tasks have done, in order.
#[derive(Clone)]
struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Send + 'static> Log<T> {
    fn new() -> Self {
        Self(Arc::default())
    }

    fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    /// A future that adds `entry`.
    fn record(&self, entry: T) -> impl Future<Output = ()> + Send + use<T> {
        let log = Self(self.0.clone());
        async move { log.push(entry) }
    }

    fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Awaits one future and then the other.
async fn then(first: impl Future, second: impl Future<Output = ()>) {
    first.await;
    second.await;
}
