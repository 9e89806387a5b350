//! The body of a `#[task]` means what it means in an `async fn`.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::Display;
use std::future::{Ready, ready};
use std::sync::Mutex;

use cotask::{ScopedTask, Task, blocking_wait, task, yield_now};

#[test]
fn nothing_runs_until_the_task_is_awaited() {
    #[task]
    async fn set(flag: &mut bool) {
        *flag = true;
    }

    let mut flag = false;
    drop(set(&mut flag));
    assert!(!flag);
    blocking_wait(set(&mut flag));
    assert!(flag);
}

#[test]
fn question_marks_convert_and_results_coerce() {
    #[task]
    async fn describe(text: &str) -> Result<Box<dyn Display + Send>, Box<dyn Error + Send + Sync>> {
        if text.parse::<u8>()? == 0 {
            return Ok(Box::new("zero"));
        }
        Ok(Box::new(text.len()))
    }
    #[task]
    async fn either(number: bool) -> Box<dyn Display + Send> {
        if number { Box::new(1) } else { Box::new("one") }
    }
    #[task]
    async fn slice(items: &[u8; 2]) -> &[u8] {
        items
    }

    assert_eq!(blocking_wait(describe("0")).unwrap().to_string(), "zero");
    assert_eq!(blocking_wait(describe("12")).unwrap().to_string(), "2");
    assert!(blocking_wait(describe("x")).is_err());
    assert_eq!(blocking_wait(either(false)).to_string(), "one");
    assert_eq!(blocking_wait(slice(&[1, 2])), [1, 2]);
}

#[test]
#[should_panic = "never returns"]
fn a_body_may_diverge() {
    #[task]
    async fn diverge() -> Infallible {
        panic!("never returns")
    }

    blocking_wait(diverge());
}

#[test]
fn arguments_may_be_patterns() {
    struct Point {
        x: u32,
        y: u32,
    }
    #[task]
    async fn sum(
        Point { x, y: mut down }: Point,
        (ref mut text, _): (String, String),
        &[first, .., last]: &[u32; 3],
        whole @ (part, _): (u32, u32),
        mut r#type: u32,
        _: u32,
    ) -> u32 {
        text.push('!');
        down += 1;
        r#type += 1;
        x + down + text.len() as u32 + first + last + whole.1 + part + r#type
    }

    let task = sum(Point { x: 1, y: 2 }, Default::default(), &[3, 0, 4], (5, 6), 7, 0);
    assert_eq!(blocking_wait(task), 31);
}

#[test]
fn generated_names_do_not_clash_with_the_users() {
    #[task]
    async fn clash((output, _): (u8, u8), argument0: u8) -> u8 {
        struct Direct(u8);
        impl Direct {
            fn direct(&self) -> u8 {
                self.0
            }
        }
        ready(Direct(output + argument0)).await.direct()
    }

    assert_eq!(blocking_wait(clash((1, 0), 2)), 3);
}

#[task]
async fn length(text: &str) -> usize {
    yield_now().await;
    text.len()
}

#[test]
fn anything_awaitable_can_be_awaited_anywhere() {
    struct Builder;

    impl IntoFuture for Builder {
        type Output = usize;
        type IntoFuture = Ready<usize>;

        fn into_future(self) -> Ready<usize> {
            ready(1)
        }
    }
    #[task]
    async fn all<F: Future<Output = usize>>(generic: F, held: ScopedTask<'_, usize>) -> usize {
        let mut by_reference = Box::pin(length("a"));
        let mut total = Builder.await + generic.await + held.await + (&mut by_reference).await;
        if length("a").await == 1 {
            total += { length("a") }.await;
        }
        match ready(length("a")).await.await {
            1 if length("a").await == 1 => total += 1,
            _ => {}
        }
        let ones: Vec<usize> = ready([1].into_iter().collect()).await;
        total + ones[0] + async { length("a").await }.await + Task::ready(1).await
    }

    assert_eq!(blocking_wait(all(ready(1), length("a"))), 9);
}

#[test]
fn the_temporaries_of_an_operand_last_to_the_end_of_the_statement() {
    #[task]
    async fn trim(text: &str) -> &str {
        yield_now().await;
        text.trim()
    }
    #[task]
    async fn trimmed_length() -> usize {
        trim(&String::from(" ab ")).await.len()
    }

    assert_eq!(blocking_wait(trimmed_length()), 2);
}

#[test]
fn tasks_and_async_functions_nest_in_a_body() {
    #[task]
    async fn outer(log: &Mutex<Vec<usize>>) {
        #[task]
        async fn nested_task() -> usize {
            length("a").await
        }
        async fn nested_function() -> usize {
            length("ab").await
        }
        let closure = async || length("abc").await;
        let lengths = [nested_task().await, nested_function().await, closure().await];
        log.lock().unwrap().extend(lengths);
    }

    let log = Mutex::default();
    blocking_wait(outer(&log));
    assert_eq!(*log.lock().unwrap(), [1, 2, 3]);
}

#[test]
#[expect(unsafe_code)]
fn an_unsafe_function_stays_unsafe() {
    /// # Safety
    ///
    /// `index` is in bounds.
    #[task]
    async unsafe fn get(items: &[u8], index: usize) -> u8 {
        // SAFETY: the caller's promise.
        unsafe { *ready(items.get_unchecked(index)).await }
    }

    // SAFETY: there are two items.
    assert_eq!(blocking_wait(unsafe { get(&[1, 2], 1) }), 2);
}
