//! Programs, and how to make random ones.

use std::ops::Range;
use std::sync::Arc;

#[derive(Debug)]
pub struct Program {
    pub root: Arc<Node>,
    /// The program is dropped if it has not ended after this many alarms.
    pub patience: usize,
}

/// One task, or one boxed future.
#[derive(Debug)]
pub struct Node {
    pub id: u64,
    /// How many levels above it do nothing but await.
    pub padding: usize,
    /// How long it sleeps before its step.
    pub delay: Option<u64>,
    /// Whether it awaits a childless task just before its step.
    pub warms_up: bool,
    pub step: Step,
}

#[derive(Debug)]
pub enum Step {
    Return,
    Yield,
    Panic,
    Catch(Arc<Node>),
    DropUnstarted(Arc<Node>),
    PollThenAwait(Arc<Node>),
    PollThenDrop(Arc<Node>),
    Timeout(u64, Arc<Node>),
    Sequence([Arc<Node>; 2]),
    Join([Arc<Node>; 2]),
    Unordered([Arc<Node>; 2]),
    Select([Arc<Node>; 2]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// No task has two children at once.
    Sequential,
    /// No outcome depends on which of two siblings starts first.
    Untied,
    /// Anything, but only the root is padded.
    Racy,
}

pub struct Generator {
    random: fastrand::Rng,
    dialect: Dialect,
    nodes: u64,
}

impl Step {
    fn may_panic(&self) -> bool {
        match self {
            Self::Panic => true,
            Self::Return | Self::Yield | Self::Catch(_) | Self::DropUnstarted(_) => false,
            Self::PollThenAwait(child) | Self::PollThenDrop(child) | Self::Timeout(_, child) => {
                child.step.may_panic()
            }
            Self::Sequence(pair)
            | Self::Join(pair)
            | Self::Unordered(pair)
            | Self::Select(pair) => pair.iter().any(|child| child.step.may_panic()),
        }
    }
}

impl Generator {
    pub fn new(seed: u64, dialect: Dialect) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), dialect, nodes: 0 }
    }

    pub fn program(&mut self, depths: Range<usize>, height: usize) -> Program {
        let root = Node { padding: self.random.usize(depths), ..self.node(height) };
        Program { root: Arc::new(root), patience: self.random.usize(..16) }
    }

    fn node(&mut self, height: usize) -> Node {
        self.nodes += 1;
        let is_padded = self.dialect != Dialect::Racy && self.random.u8(..5) == 0;
        Node {
            id: self.nodes,
            padding: if is_padded { self.random.usize(..40) } else { 0 },
            delay: (self.random.u8(..4) == 0).then(|| self.duration()),
            warms_up: self.random.bool(),
            step: if height == 0 { self.leaf() } else { self.branch(height - 1) },
        }
    }

    fn leaf(&mut self) -> Step {
        match self.random.u8(..10) {
            0 => Step::Panic,
            1..4 => Step::Yield,
            _ => Step::Return,
        }
    }

    fn branch(&mut self, height: usize) -> Step {
        let choices = match self.dialect {
            Dialect::Sequential => 8,
            Dialect::Untied => 14,
            Dialect::Racy => 15,
        };
        let could_end_its_sibling = Step::may_panic;
        match self.random.u8(..choices) {
            0 => self.leaf(),
            1 => Step::Catch(self.node(height).into()),
            2 => Step::DropUnstarted(self.node(height).into()),
            3 => Step::PollThenAwait(self.node(height).into()),
            4 => Step::Timeout(self.duration(), self.node(height).into()),
            5..8 => Step::Sequence(self.pair(height, |_| false)),
            8..11 => Step::Join(self.pair(height, could_end_its_sibling)),
            11 => Step::Unordered(self.pair(height, could_end_its_sibling)),
            12..14 => Step::Select(self.pair(height, |_| true)),
            _ => Step::PollThenDrop(self.node(height).into()),
        }
    }

    fn pair(&mut self, height: usize, could_tie: fn(&Step) -> bool) -> [Arc<Node>; 2] {
        [(); 2].map(|()| {
            let mut node = self.node(height);
            if self.dialect == Dialect::Untied && could_tie(&node.step) {
                node.delay = Some(self.duration());
            }
            Arc::new(node)
        })
    }

    fn duration(&mut self) -> u64 {
        self.random.u64(1..1 << 48)
    }
}
