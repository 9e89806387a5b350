//! The expansion of `task_block!` is sound only with the real library's path.

mod forged {
    pub use cotask::__private;

    pub struct Task;

    impl Task {
        pub fn new<F>(block: F) -> F {
            block
        }
    }
}

fn main() {
    drop(forged::Task::new(forged::__private::Operand(async {}).0));
    drop(forged::__private::expand_task_block!(forged, Task, async { cotask::Task::ready(()).await })); //~ expected `unsafe`
}
