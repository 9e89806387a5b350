//! A row of the table: one workload, those who run it, and what cotask has to reach.

use std::fmt;

use crate::Probe;

/// The table that a row belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The basic costs, which folly runs too.
    Headline,
    /// Awaits of every other kind, size and depth.
    Awaiting,
    /// Fork-join on other shapes, and by other means.
    Forks,
    /// Programs shaped like real ones.
    Shapes,
    /// The other public operations, each against its nearest peer.
    Operations,
    /// The CPU time of a pool with little to do.
    Idle,
    /// Headline rows at ten times the size.
    Large,
}

impl Group {
    /// The name that selects this group and marks its table.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn row(self, name: impl Into<String>, about: impl Into<String>) -> Row {
        Row {
            group: self,
            name: name.into(),
            about: about.into(),
            unit: Unit::Nanoseconds,
            goal: Goal::Lead(1.0),
            entrants: Vec::new(),
        }
    }
}

/// What a row's figures count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Time for one operation.
    Nanoseconds,
    /// Resident memory for one task.
    Bytes,
    /// CPU time, as a share of one core.
    PercentOfCore,
    /// One time divided by another.
    Factor,
}

/// What cotask has to reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// Every peer costs at least this many times as much.
    Lead(f64),
    /// Its own figure is no higher than this.
    AtMost(f64),
    /// Its own figure is no lower than this: here, higher is better.
    AtLeast(f64),
}

/// The part that an entrant plays in the comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The library under test.
    Cotask,
    /// A Rust library that does the same work.
    Peer,
    /// `folly::coro`, which counts as a peer. It runs in a C++ program of its own.
    Folly,
    /// Shown for scale and left out of the ratio, because it does less.
    Reference,
}

/// One implementation of a row's workload.
pub struct Entrant {
    /// Unique within its row.
    pub name: &'static str,
    /// Its part in the comparison.
    pub role: Role,
    set_up: Box<dyn Fn() -> Probe>,
}

impl Entrant {
    /// Starts whatever threads the workload needs. Pools stay until the process ends.
    pub fn set_up(&self) -> Probe {
        (self.set_up)()
    }
}

impl fmt::Debug for Entrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.name, self.role)
    }
}

/// One workload and its entrants.
#[derive(Debug)]
pub struct Row {
    /// The table that shows it.
    pub group: Group,
    /// Unique among all rows.
    pub name: String,
    /// What one operation is.
    pub about: String,
    /// What its figures count.
    pub unit: Unit,
    /// What cotask has to reach. Unless stated, no peer may be faster.
    pub goal: Goal,
    /// cotask, its Rust peers and any references.
    pub entrants: Vec<Entrant>,
}

impl Row {
    pub(crate) fn unit(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }

    pub(crate) fn goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    pub(crate) fn lead(self, factor: f64) -> Self {
        self.goal(Goal::Lead(factor))
    }

    pub(crate) fn cotask(self, set_up: impl SetUp) -> Self {
        self.enter("cotask", Role::Cotask, set_up)
    }

    pub(crate) fn peer(self, name: &'static str, set_up: impl SetUp) -> Self {
        self.enter(name, Role::Peer, set_up)
    }

    pub(crate) fn reference(self, name: &'static str, set_up: impl SetUp) -> Self {
        self.enter(name, Role::Reference, set_up)
    }

    fn enter(mut self, name: &'static str, role: Role, set_up: impl SetUp) -> Self {
        let set_up = Box::new(set_up);
        self.entrants.push(Entrant { name, role, set_up });
        self
    }
}

pub(crate) trait SetUp: Fn() -> Probe + 'static {}

impl<F: Fn() -> Probe + 'static> SetUp for F {}
