//! A tree-walking interpreter whose values and variables are behind `Rc` and `RefCell`. The
//! WebAssembly tests run it too.

use std::cell::RefCell;
use std::rc::Rc;

use cotask::{task, yield_now};

enum Expr {
    Number(i64),
    /// The argument of the function.
    Argument,
    Add(Box<Expr>, Box<Expr>),
    IfZero(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Calls the function again.
    Call(Box<Expr>),
    /// Suspends, as a call to the host would, and gives 0.
    Pause,
}

struct Machine {
    function: Rc<Expr>,
    arguments: Rc<RefCell<Vec<i64>>>,
}

impl Machine {
    #[task(?Send)]
    async fn evaluate(&self, expr: &Expr) -> i64 {
        match expr {
            Expr::Number(number) => *number,
            Expr::Argument => *self.arguments.borrow().last().unwrap(),
            Expr::Add(left, right) => self.evaluate(left).await + self.evaluate(right).await,
            Expr::IfZero(test, then, otherwise) => {
                let is_zero = self.evaluate(test).await == 0;
                self.evaluate(if is_zero { then } else { otherwise }).await
            }
            Expr::Call(argument) => self.call(self.evaluate(argument).await).await,
            Expr::Pause => {
                yield_now().await;
                0
            }
        }
    }

    #[task(?Send)]
    async fn call(&self, argument: i64) -> i64 {
        let (function, arguments) = (self.function.clone(), self.arguments.clone());
        arguments.borrow_mut().push(argument);
        let value = self.evaluate(&function).await;
        assert_eq!(arguments.borrow_mut().pop(), Some(argument));
        value
    }
}

/// Interprets `f(n) = if n == 0 { 0 } else { pause() + 1 + f(n - 1) }`.
#[task(?Send)]
pub async fn count_down(from: i64) -> i64 {
    let add = |left, right| Expr::Add(Box::new(left), Box::new(right));
    let recurse = Expr::Call(Box::new(add(Expr::Argument, Expr::Number(-1))));
    let step = add(add(Expr::Pause, Expr::Number(1)), recurse);
    let function = Expr::IfZero(Expr::Argument.into(), Expr::Number(0).into(), step.into());
    Machine { function: Rc::new(function), arguments: Rc::default() }.call(from).await
}
