use std::rc::Rc;
use std::sync::Arc;

use cotask::{CpuThreadPool, Task, blocking_wait};

fn schedule(pool: &CpuThreadPool, shared: Arc<u8>, _local: Rc<u8>) {
    blocking_wait(Task::new(async move { *shared }).schedule_on(pool));
    blocking_wait(Task::new(async move { *_local }).schedule_on(pool)); //~ cannot be sent between threads safely
}

fn spawn(pool: &CpuThreadPool, shared: Arc<u8>, _local: Rc<u8>) {
    blocking_wait(pool.spawn(async move { *shared }));
    blocking_wait(pool.spawn(async move { *_local })); //~ cannot be sent between threads safely
}

fn main() {
    let pool = CpuThreadPool::new(1);
    schedule(&pool, Arc::new(1), Rc::new(1));
    spawn(&pool, Arc::new(1), Rc::new(1));
}
