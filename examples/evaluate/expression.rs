//! Arithmetic expressions, and an evaluator that recurses as deeply as they nest.

use cotask::task;

/// Arithmetic is modulo this prime, so that no value overflows.
pub const MODULUS: u64 = 1_000_000_007;

/// Operands are indices of earlier terms. Nested boxes would overflow in their
/// `Drop`.
#[derive(Clone, Copy)]
enum Term {
    Number(u64),
    Sum(usize, usize),
    Product(usize, usize),
}

pub struct Expression(Vec<Term>);

impl Expression {
    /// `1`, `(1 + 2)`, `(3 * (1 + 2))`, `((3 * (1 + 2)) + 4)` and so on, to `depth` brackets.
    pub fn nested(depth: usize) -> Self {
        let mut terms = vec![Term::Number(1)];
        for n in (2..).take(depth) {
            let (inner, number) = (terms.len() - 1, terms.len());
            terms.push(Term::Number(n % MODULUS));
            terms.push(if n % 2 == 0 {
                Term::Sum(inner, number)
            } else {
                Term::Product(number, inner)
            });
        }
        Self(terms)
    }

    #[task]
    pub async fn evaluate(self) -> u64 {
        self.value_of(self.0.len() - 1).await
    }

    #[task]
    async fn value_of(&self, index: usize) -> u64 {
        match self.0[index] {
            Term::Number(number) => number,
            Term::Sum(a, b) => (self.value_of(a).await + self.value_of(b).await) % MODULUS,
            Term::Product(a, b) => self.value_of(a).await * self.value_of(b).await % MODULUS,
        }
    }
}
