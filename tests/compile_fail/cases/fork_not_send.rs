use std::cell::Cell;
use std::future::ready;
use std::rc::Rc;

use cotask::{
    LocalTask, blocking_wait, fork_all, fork_join, fork_reduce, try_fork_all, try_fork_join,
};

fn pair(_cell: &Cell<u8>) {
    blocking_wait(fork_join(ready(1), ready(2)));
    _ = fork_join(ready(1), async { _cell.get() }); //~ between threads safely
}

fn fallible_pair(_cell: &Cell<u16>) {
    let ok = || ready(Ok::<u8, ()>(1));
    _ = blocking_wait(try_fork_join(ok(), ok()));
    _ = try_fork_join(async { Ok(_cell.get()) }, ok()); //~ between threads safely
}

fn local_task() {
    blocking_wait(fork_all([ready(blocking_wait(LocalTask::new(ready(1))))]));
    _ = fork_all([LocalTask::new(ready(1))]); //~ between threads safely
}

fn error() {
    _ = blocking_wait(try_fork_all([ready(Err::<(), _>(1))]));
    _ = try_fork_all([async { Err::<(), _>(Rc::new(1)) }]); //~ between threads safely
}

fn reduction(_local: Rc<u32>) {
    blocking_wait(fork_reduce([ready(1)], || 0, u32::max));
    _ = fork_reduce([async { *_local }], || 0, u32::max); //~ between threads safely
}

fn shared_borrow(total: &mut u8) {
    blocking_wait(fork_join(async { *total += 1 }, async {}));
    blocking_wait(fork_join(async { *total += 1 }, async { *total += 1 })); //~ at the same time
}

fn main() {
    pair(&Cell::new(1));
    fallible_pair(&Cell::new(1));
    local_task();
    error();
    reduction(Rc::new(1));
    shared_borrow(&mut 0);
}
