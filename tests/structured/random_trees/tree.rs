//! The shape of a random program.

use std::sync::Arc;

use fastrand::Rng;

pub type Sub = Arc<Tree>;

/// A `usize` is a number of yields, unless it says otherwise.
#[derive(Clone, Debug)]
pub enum Tree {
    Succeed(usize),
    Fail(usize),
    Panic(usize),
    Sleep,
    Hang,

    Sequence(Sub, Sub),
    Deep(Sub),
    Catch(Sub),
    Labelled(Sub),
    Retry(Sub),
    PanicOnDrop(Sub),
    /// On the pool with this index.
    Hop(usize, Sub),
    /// Started on the pool with this index, and awaited.
    Start(usize, Sub),

    Shield(Sub),
    Finally(Sub, Sub),
    Bracket(Sub, Sub),
    Detach(Sub),

    CancelAfter(usize, Sub),
    CancelFromAfar(usize, Sub),
    /// In microseconds.
    Timeout(u64, Sub),
    DropAfter(usize, Sub),
    /// Polled in one job, and then moved to another on a pool.
    MoveAfter(usize, Sub),

    /// With this window.
    All(usize, Vec<Sub>),
    TryAll(usize, Vec<Sub>),
    Any(Vec<Sub>),
    ForeignJoin(Sub, Sub),
    Scope {
        is_supervisor: bool,
        children: Vec<(Launch, Sub)>,
        body: Sub,
    },
    TryScope(Vec<Sub>, Sub),
}

#[derive(Clone, Copy, Debug)]
pub enum Launch {
    Forget,
    Await,
    Cancel(usize),
    LazyAndJoin,
    LazyAndForget,
}

impl Tree {
    pub fn random(seed: u64) -> Sub {
        let mut rng = Rng::with_seed(seed);
        Grower { levels: rng.u32(2..=6), rng, is_doomed: false }.tree()
    }
}

struct Grower {
    rng: Rng,
    levels: u32,
    /// Whether something above is sure to cancel or drop this subtree, which may then hang.
    is_doomed: bool,
}

impl Grower {
    fn tree(&mut self) -> Sub {
        let is_leaf = self.levels == 0 || self.rng.u8(..10) == 0;
        Arc::new(if is_leaf { self.leaf() } else { self.branch() })
    }

    fn leaf(&mut self) -> Tree {
        match self.rng.u8(..if self.is_doomed { 14 } else { 9 }) {
            0..5 => Tree::Succeed(self.delay()),
            5 => Tree::Fail(self.delay()),
            6..8 => Tree::Panic(self.delay()),
            8 => Tree::Sleep,
            _ => Tree::Hang,
        }
    }

    fn branch(&mut self) -> Tree {
        match self.rng.u8(..29) {
            0 | 1 => Tree::Sequence(self.sub(), self.sub()),
            2 => Tree::Deep(self.sub()),
            3 => Tree::Catch(self.sub()),
            4 => Tree::Labelled(self.sub()),
            5 => Tree::Retry(self.sub()),
            6 => Tree::PanicOnDrop(self.sub()),
            7 | 8 => Tree::Hop(self.rng.usize(..2), self.sub()),
            9 => Tree::Start(self.rng.usize(..2), self.finite()),
            10 => Tree::Shield(self.finite()),
            11 | 12 => Tree::Finally(self.sub(), self.finite()),
            13 => Tree::Bracket(self.sub(), self.finite()),
            14 => Tree::Detach(self.finite()),
            15 => Tree::CancelAfter(self.delay(), self.doomed()),
            16 => Tree::CancelFromAfar(self.delay(), self.doomed()),
            17 => Tree::Timeout(self.rng.u64(..4) * 50, self.doomed()),
            18 => Tree::DropAfter(self.delay(), self.doomed()),
            19 => Tree::MoveAfter(self.delay(), self.sub()),
            20 => Tree::All(self.rng.usize(1..4), self.several(Self::sub)),
            21 => Tree::TryAll(self.rng.usize(1..4), self.several(Self::sub)),
            22 => {
                let mut rivals = self.several(Self::doomed);
                rivals.insert(self.rng.usize(..=rivals.len()), self.sub());
                Tree::Any(rivals)
            }
            23 => Tree::ForeignJoin(self.sub(), self.sub()),
            24 => Tree::TryScope(self.several(Self::sub), self.sub()),
            _ => Tree::Scope {
                is_supervisor: self.rng.bool(),
                children: self.several(Self::child),
                body: self.sub(),
            },
        }
    }

    fn child(&mut self) -> (Launch, Sub) {
        match self.rng.u8(..7) {
            0 | 1 => (Launch::Forget, self.sub()),
            2 | 3 => (Launch::Await, self.sub()),
            4 => (Launch::Cancel(self.delay()), self.doomed()),
            5 => (Launch::LazyAndJoin, self.sub()),
            _ => (Launch::LazyAndForget, self.doomed()),
        }
    }

    fn delay(&mut self) -> usize {
        self.rng.usize(..5)
    }

    fn several<T>(&mut self, one: fn(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.u8(..4)).map(|_| one(self)).collect()
    }

    fn sub(&mut self) -> Sub {
        self.lower(self.is_doomed)
    }

    fn doomed(&mut self) -> Sub {
        self.lower(true)
    }

    /// A subtree that no cancellation will reach.
    fn finite(&mut self) -> Sub {
        self.lower(false)
    }

    fn lower(&mut self, is_doomed: bool) -> Sub {
        Self { rng: self.rng.fork(), levels: self.levels - 1, is_doomed }.tree()
    }
}
