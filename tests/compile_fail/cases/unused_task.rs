#![deny(unused_must_use)]

use cotask::{Task, blocking_wait, task};

#[task]
async fn fallible(_text: &str) -> Result<(), ()> {
    Ok(())
}

#[task]
async fn caller() -> Result<(), ()> {
    Task::ready(1).await;
    Task::ready(1); //~ that must be used
    fallible("").await?;
    fallible(""); //~ that must be used
    fallible("").await; //~ unused `Result` that must be used
    Ok(())
}

fn main() {
    blocking_wait(caller()).unwrap();
}
