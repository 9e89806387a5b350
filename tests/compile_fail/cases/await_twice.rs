use cotask::{Task, blocking_wait};

fn main() {
    blocking_wait(async {
        let task = Task::ready(1);
        task.await;
        task.await; //~ use of moved value: `task`
    });
}
