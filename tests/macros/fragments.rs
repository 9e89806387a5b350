//! A `#[task]` that is written by `macro_rules!`, whose fragments must each stay in one piece.

use cotask::{Task, blocking_wait, task};

#[test]
fn an_expression_keeps_its_precedence() {
    macro_rules! define {
        ($sum:expr, $negative:expr) => {
            #[task]
            async fn calculate() -> [i32; 5] {
                let awaited = Task::ready($sum * 2).await;
                let in_macro = vec![$sum * 2].remove(0);
                let in_closure = |factor| $sum * factor;
                [$sum * 2, awaited, in_macro, in_closure(2), $negative.abs()]
            }
        };
    }
    define!(1 + 1, -4_i32);

    assert_eq!(blocking_wait(calculate()), [4; 5]);
}
