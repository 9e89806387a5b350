//! Evaluators, whose futures are large because of arms that seldom run.

mod language;
mod rare_arm;
mod rules;

use std::hint::black_box;

use self::language::{Facts, Value};
use crate::Group::{Awaiting, Headline};
use crate::{Probe, Row};

pub fn rows() -> Vec<Row> {
    let rare =
        |name, size| Awaiting.row(name, format!("a term, if a rare one holds {size}")).lead(2.0);
    vec![
        Headline
            .row("evaluator", "a term in a rule evaluator")
            .lead(1.5)
            .cotask(|| {
                time_rules(|rule, facts| cotask::blocking_wait(tasks::evaluate(rule, facts)))
            })
            .peer("async-recursion", || {
                time_rules(|rule, facts| {
                    futures_lite::future::block_on(boxed::evaluate(rule, facts))
                })
            }),
        rare_arm::enter::<600>(rare("rare_arm_600", "600 bytes")),
        rare_arm::enter::<4096>(rare("rare_arm_4k", "4 KiB")),
    ]
}

fn time_rules(evaluate: fn(&language::Expr, &mut Facts) -> language::Result<Value>) -> Probe {
    const PASSES: u64 = 20;
    let (rules, mut facts) = (rules::generate(200), rules::facts());
    let mut pass = move || {
        facts.terms_evaluated = 0;
        let results = rules.iter().map(|rule| evaluate(black_box(rule), &mut facts));
        let held = results.filter(|result| *result == Ok(Value::Bool(true))).count();
        (held as u64, facts.terms_evaluated)
    };
    let (held, terms) = pass();
    assert_eq!((held, terms), rules::EXPECTED);
    Probe::timed(PASSES * terms, PASSES * held, move || (0..PASSES).map(|_| pass().0).sum())
}

/// The evaluator, with `$recursive` on its one recursive function.
macro_rules! evaluator {
    (#[$recursive:meta]) => {
        use super::language::{self as ops, Error, Expr, Facts, Result, Value};

        #[$recursive]
        pub async fn evaluate(expr: &Expr, facts: &mut Facts) -> Result<Value> {
            facts.terms_evaluated += 1;
            match expr {
                Expr::Literal(value) => Ok(value.clone()),
                Expr::Fact(name) => facts.get(name),
                Expr::Not(a) => ops::not(evaluate(a, facts).await?),
                Expr::Negate(a) => ops::negate(evaluate(a, facts).await?),
                Expr::Length(a) => ops::length(evaluate(a, facts).await?),
                Expr::Upper(a) => ops::upper(evaluate(a, facts).await?),
                Expr::Add(a, b) => ops::add(evaluate(a, facts).await?, evaluate(b, facts).await?),
                Expr::Sub(a, b) => ops::sub(evaluate(a, facts).await?, evaluate(b, facts).await?),
                Expr::Mul(a, b) => ops::mul(evaluate(a, facts).await?, evaluate(b, facts).await?),
                Expr::Div(a, b) => ops::div(evaluate(a, facts).await?, evaluate(b, facts).await?),
                Expr::Less(a, b) => ops::less(evaluate(a, facts).await?, evaluate(b, facts).await?),
                Expr::Equal(a, b) => {
                    Ok(Value::Bool(evaluate(a, facts).await? == evaluate(b, facts).await?))
                }
                Expr::Contains(a, b) => {
                    ops::contains(evaluate(a, facts).await?, evaluate(b, facts).await?)
                }
                Expr::Index(a, b) => {
                    ops::index(evaluate(a, facts).await?, evaluate(b, facts).await?)
                }
                Expr::And(a, b) => {
                    Ok(Value::Bool(holds(a, facts).await? && holds(b, facts).await?))
                }
                Expr::Or(a, b) => Ok(Value::Bool(holds(a, facts).await? || holds(b, facts).await?)),
                Expr::If(test, then, otherwise) => {
                    let chosen = if holds(test, facts).await? { then } else { otherwise };
                    evaluate(chosen, facts).await
                }
                Expr::OrElse(a, b) => match evaluate(a, facts).await {
                    Err(Error::UnknownFact(_) | Error::DivisionByZero) => evaluate(b, facts).await,
                    result => result,
                },
                Expr::List(items) => evaluate_all(items, facts).await.map(Value::List),
                Expr::Call(name, arguments) => {
                    let arguments = evaluate_all(arguments, facts).await?;
                    facts.call(name, arguments).await
                }
            }
        }

        async fn holds(test: &Expr, facts: &mut Facts) -> Result<bool> {
            ops::truth(evaluate(test, facts).await?)
        }

        async fn evaluate_all(items: &[Expr], facts: &mut Facts) -> Result<Vec<Value>> {
            let mut values = Vec::with_capacity(items.len());
            for item in items {
                values.push(evaluate(item, facts).await?);
            }
            Ok(values)
        }
    };
}

mod tasks {
    evaluator!(#[cotask::task]);
}

mod boxed {
    evaluator!(#[async_recursion::async_recursion]);
}
