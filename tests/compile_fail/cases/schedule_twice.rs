use cotask::{CpuThreadPool, Task, blocking_wait};

fn main() {
    let pool = CpuThreadPool::new(1);
    let scheduled = Task::ready(1).schedule_on(&pool);
    let scheduled = scheduled.schedule_on(&pool); //~ no method named `schedule_on`
    blocking_wait(scheduled);
}
