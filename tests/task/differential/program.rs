//! Programs, and how to make random ones.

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
    /// The levels above it that do nothing but await.
    pub padding: Padding,
    /// How long it sleeps before its step.
    pub delay: Option<u64>,
    pub step: Step,
}

#[derive(Clone, Copy, Debug)]
pub struct Padding {
    pub levels: usize,
    /// One await in so many is not direct.
    pub indirect_every: usize,
}

#[derive(Debug)]
pub enum Step {
    Return,
    Yield,
    Panic,
    Catch(Arc<Node>),
    AwaitTry(Arc<Node>),
    WithValue(Arc<Node>),
    WithTaskLocal(Arc<Node>),
    NowOrNever(Arc<Node>),
    DropUnstarted(Arc<Node>),
    PollThenAwait(Arc<Node>),
    PollThenDrop(Arc<Node>),
    Timeout(u64, Arc<Node>),
    Sequence([Arc<Node>; 2]),
    Join([Arc<Node>; 2]),
    Unordered([Arc<Node>; 2]),
    Select([Arc<Node>; 2]),
}

pub struct Generator {
    random: fastrand::Rng,
    most_padding: usize,
    nodes: u64,
}

impl Generator {
    pub fn new(seed: u64, most_padding: usize) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), most_padding, nodes: 0 }
    }

    pub fn program(&mut self, height: usize) -> Program {
        Program { root: self.node(height), patience: self.random.usize(..16) }
    }

    fn node(&mut self, height: usize) -> Arc<Node> {
        self.nodes += 1;
        let is_padded = self.random.u8(..3) == 0;
        let padding = Padding {
            levels: if is_padded { self.random.usize(..=self.most_padding) } else { 0 },
            indirect_every: [1, 2, 7, 50, usize::MAX, usize::MAX][self.random.usize(..6)],
        };
        Arc::new(Node {
            id: self.nodes,
            padding,
            delay: (self.random.u8(..4) == 0).then(|| self.duration()),
            step: if height == 0 { self.leaf() } else { self.branch(height - 1) },
        })
    }

    fn leaf(&mut self) -> Step {
        match self.random.u8(..10) {
            0 => Step::Panic,
            1..4 => Step::Yield,
            _ => Step::Return,
        }
    }

    fn branch(&mut self, height: usize) -> Step {
        match self.random.u8(..22) {
            0 => self.leaf(),
            1 => Step::Catch(self.node(height)),
            2..4 => Step::AwaitTry(self.node(height)),
            4..6 => Step::WithValue(self.node(height)),
            6..8 => Step::WithTaskLocal(self.node(height)),
            8 => Step::NowOrNever(self.node(height)),
            9 => Step::DropUnstarted(self.node(height)),
            10 => Step::PollThenAwait(self.node(height)),
            11 => Step::PollThenDrop(self.node(height)),
            12 => Step::Timeout(self.duration(), self.node(height)),
            13..17 => Step::Sequence(self.pair(height)),
            17..19 => Step::Join(self.pair(height)),
            19 => Step::Unordered(self.pair(height)),
            _ => Step::Select(self.pair(height)),
        }
    }

    fn pair(&mut self, height: usize) -> [Arc<Node>; 2] {
        [(); 2].map(|()| self.node(height))
    }

    fn duration(&mut self) -> u64 {
        self.random.u64(1..1 << 48)
    }
}
