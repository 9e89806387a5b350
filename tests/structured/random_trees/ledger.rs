//! The books of one run, and the checks on them.

use std::mem;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use cotask::{Exception, ExecutorRef, TaskContext};

use crate::kit::throw;
use crate::support::Reported;

/// Every frame and value of a run holds this. Its drop sends in the accounts.
pub struct Ledger {
    name: String,
    pub pools: [ExecutorRef; 2],
    accounts: Mutex<Accounts>,
    auditor: mpsc::Sender<Accounts>,
}

#[derive(Default)]
pub struct Accounts {
    pub armed: usize,
    pub finished: usize,
    thrown: Vec<String>,
    received: Vec<String>,
    violations: Vec<String>,
}

impl Ledger {
    pub fn new(
        name: String,
        pools: [ExecutorRef; 2],
        auditor: mpsc::Sender<Accounts>,
    ) -> Arc<Self> {
        Arc::new(Self { name, pools, accounts: Mutex::default(), auditor })
    }

    pub fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap()
    }

    pub fn throw(&self) -> ! {
        let mut accounts = self.accounts();
        let message = format!("{} panic {}.", self.name, accounts.thrown.len());
        accounts.thrown.push(message.clone());
        drop(accounts);
        throw(message)
    }

    pub fn receive(&self, exception: &Exception) {
        self.accounts().received.push(exception.to_string());
    }

    /// An `assert!` would be caught by the tree itself.
    fn require(&self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.accounts().violations.push(violation());
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        _ = self.auditor.send(mem::take(&mut self.accounts()));
    }
}

impl Accounts {
    pub fn audit(self, reported: &Reported) {
        assert!(self.violations.is_empty(), "{:#?}", self.violations);
        assert_eq!(
            self.finished, self.armed,
            "each armed clean-up and shield runs to its end once"
        );
        for message in &self.received {
            assert!(self.thrown.contains(message), "the library itself panicked: {message}");
        }
        let mut seen = reported.wait_for(self.thrown.len().saturating_sub(self.received.len()));
        seen.extend(self.received);
        for message in &self.thrown {
            let times = seen.iter().filter(|text| text.ends_with(message)).count();
            assert_eq!(times, 1, "{message} should be received or reported once");
        }
    }
}

/// The context value that a subtree should see.
pub struct Label(pub usize);

/// Where in the tree a node runs.
#[derive(Clone)]
pub struct Place {
    pub ledger: Arc<Ledger>,
    pub label: Option<usize>,
    /// The frames that must outlive this one, outermost first.
    above: Vec<Arc<Frame>>,
    /// How many of those are above the nearest job, which would adopt this one's work.
    above_job: usize,
    /// Set by the nodes above that drop their subtree instead of cancelling it.
    drop_notices: Vec<Arc<AtomicBool>>,
}

struct Frame {
    name: String,
    alive_beneath: AtomicUsize,
    has_ended: AtomicBool,
}

impl Place {
    pub fn root(ledger: Arc<Ledger>) -> Self {
        Self { ledger, label: None, above: Vec::new(), above_job: 0, drop_notices: Vec::new() }
    }

    /// Opens a frame here, and gives its local.
    pub fn enter(mut self, name: String) -> Local {
        self.check_context();
        for frame in &self.above {
            frame.alive_beneath.fetch_add(1, SeqCst);
            self.require_unless_dropped(!frame.has_ended.load(SeqCst), || {
                format!("{name} began after the end of {}", frame.name)
            });
        }
        let frame = Frame { name, alive_beneath: 0.into(), has_ended: false.into() };
        self.above.push(Arc::new(frame));
        Local(self)
    }

    /// For the body of a job, which outlasts even what is dropped inside it.
    pub fn in_job(&self) -> Self {
        Self { above_job: self.above.len(), ..self.clone() }
    }

    /// For work that nothing above waits for.
    pub fn detached(&self) -> Self {
        Self { above: Vec::new(), above_job: 0, ..self.clone() }
    }

    /// For a subtree that may be dropped half way. Set the flag before that.
    pub fn droppable(&self) -> (Self, Arc<AtomicBool>) {
        let (mut place, notice) = (self.clone(), Arc::<AtomicBool>::default());
        place.above.truncate(self.above_job);
        place.drop_notices.push(notice.clone());
        (place, notice)
    }

    pub fn check_context(&self) {
        let seen = TaskContext::read(|label: &Label| label.0);
        self.ledger.require(seen == self.label, || format!("label {seen:?}, not {:?}", self.label));
    }

    /// A drop cannot wait, so a dropped frame may go before the work beneath it.
    fn require_unless_dropped(&self, holds: bool, violation: impl FnOnce() -> String) {
        let is_dropped = self.drop_notices.iter().any(|notice| notice.load(SeqCst));
        self.ledger.require(holds || is_dropped, violation);
    }
}

/// Checks, when it is dropped, that all the locals beneath it have been. It holds their place.
pub struct Local(pub Place);

impl Drop for Local {
    fn drop(&mut self) {
        let (own, above) = self.0.above.split_last().unwrap();
        let was_dropped = own.has_ended.swap(true, SeqCst);
        self.0.ledger.require(!was_dropped, || format!("{} was dropped twice", own.name));
        self.0.require_unless_dropped(own.alive_beneath.load(SeqCst) == 0, || {
            format!("{} was outlived by work beneath it", own.name)
        });
        above.iter().for_each(|frame| _ = frame.alive_beneath.fetch_sub(1, SeqCst));
    }
}
