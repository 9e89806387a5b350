//! Random rules: mostly arithmetic and logic, with some text, lists, errors and calls.

use fastrand::Rng;

use super::language::{Expr, Facts, Value};

/// How many of 200 rules hold, and how many terms are evaluated to find that out.
pub const EXPECTED: (u64, u64) = (83, 10_440);

pub fn facts() -> Facts {
    let values = [
        ("age", Value::Int(41)),
        ("items", Value::Int(3)),
        ("total", Value::Int(12_500)),
        ("rate", Value::Float(0.2)),
        ("city", Value::Text("Trondheim".to_owned())),
    ];
    Facts {
        values: values.map(|(name, value)| (name.to_owned(), value)).into(),
        terms_evaluated: 0,
    }
}

pub fn generate(count: usize) -> Vec<Expr> {
    let mut generator = Generator(Rng::with_seed(1));
    (0..count).map(|_| *generator.condition(6)).collect()
}

struct Generator(Rng);

fn fact(name: &str) -> Box<Expr> {
    Box::new(Expr::Fact(name.to_owned()))
}

fn literal(value: Value) -> Box<Expr> {
    Box::new(Expr::Literal(value))
}

impl Generator {
    fn condition(&mut self, height: u32) -> Box<Expr> {
        let below = height.saturating_sub(1);
        Box::new(match self.0.u8(if height == 0 { 10..20 } else { 0..20 }) {
            0..4 => Expr::And(self.condition(below), self.condition(below)),
            4..8 => Expr::Or(self.condition(below), self.condition(below)),
            8..10 => Expr::Not(self.condition(below)),
            10..15 => Expr::Less(self.number(below), self.number(below)),
            15..18 => Expr::Equal(self.number(below), self.number(below)),
            18 => Expr::Less(fact("rate"), literal(Value::Float(self.0.f64()))),
            _ => {
                let part = literal(Value::Text("HEIM".to_owned()));
                Expr::Contains(Box::new(Expr::Upper(fact("city"))), part)
            }
        })
    }

    fn number(&mut self, height: u32) -> Box<Expr> {
        let below = height.saturating_sub(1);
        Box::new(match self.0.u8(if height == 0 { 0..20 } else { 10..100 }) {
            0..14 => Expr::Literal(Value::Int(self.0.i64(1..100))),
            14..20 => *fact(["age", "items", "total"][self.0.usize(..3)]),
            20..45 => Expr::Add(self.number(below), self.number(below)),
            45..62 => Expr::Sub(self.number(below), self.number(below)),
            62..78 => Expr::Mul(self.number(below), self.number(below)),
            78..83 => Expr::Negate(self.number(below)),
            83..91 => Expr::If(self.condition(below), self.number(below), self.number(below)),
            91..95 => {
                let quotient = Expr::Div(self.number(below), self.number(below));
                Expr::OrElse(Box::new(quotient), literal(Value::Int(0)))
            }
            95 => Expr::OrElse(fact("discount"), self.number(below)),
            96 => Expr::Length(fact("city")),
            97..99 => {
                let list = Expr::List(vec![*self.number(below), *self.number(below)]);
                Expr::Index(Box::new(list), literal(Value::Int(1)))
            }
            _ => Expr::Call("price".to_owned(), vec![*self.number(below)]),
        })
    }
}
