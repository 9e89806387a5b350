use cotask::{CpuThreadPool, Task, blocking_wait};

fn main() {
    let pool = CpuThreadPool::new(1);
    let task = Task::ready(1);
    blocking_wait(task.schedule_on(&pool));
    blocking_wait(task.schedule_on(&pool)); //~ use of moved value: `task`
}
