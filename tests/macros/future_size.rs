//! A frame is as large as its future, which therefore holds most arguments only once.

use cotask::task;

macro_rules! measuring_task_block {
    ($($input:tt)*) => {
        cotask::__private::expand_task_block!(unsafe measuring, $($input)*)
    };
}

/// Stands in for the library, with tasks that only note the size of their future.
mod measuring {
    use std::marker::PhantomData;

    pub use cotask::__private;
    pub(crate) use measuring_task_block as task_block;

    pub struct ScopedTask<'a, T>(pub usize, PhantomData<&'a T>);

    impl<T> ScopedTask<'_, T> {
        pub fn new(future: impl Future<Output = T>) -> Self {
            Self(size_of_val(&future), PhantomData)
        }
    }
}

#[test]
fn references_numbers_and_one_owned_argument_are_stored_once() {
    #[task(crate = measuring)]
    async fn hold(reference: &str, owned: String, number: usize) -> usize {
        std::future::pending::<()>().await;
        reference.len() + owned.len() + number
    }

    let state = size_of::<usize>();
    assert_eq!(hold("", String::new(), 0).0, size_of::<(&str, String, usize)>() + state);
}

#[test]
fn the_result_takes_no_room() {
    #[task(scoped, crate = measuring)]
    async fn give() -> [String; 8] {
        std::future::pending::<()>().await;
        Default::default()
    }

    assert_eq!(give().0, 1);
}
