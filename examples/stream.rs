//! A recursive tree walk as a `Stream`, with back-pressure.
//!
//! ```text
//! cargo run --release --example stream
//! ```
//!
//! Nested streams hand each entry up through every level. Here the walk is a recursion of tasks
//! that all send to one channel, and a wake goes straight to the innermost. So an entry costs the
//! same from any depth.

use std::future::ready;
use std::pin::pin;
use std::time::Instant;

use async_channel::{SendError, Sender};
use cotask::{blocking_wait, task};
use futures::{FutureExt, Stream, StreamExt, stream};

struct Directory {
    files: Vec<u64>,
    children: Vec<Directory>,
}

/// The size of each file, depth first. The walk runs only while the stream is polled, waits while
/// an entry is unread, and ends if the stream is dropped.
fn sizes(root: &Directory) -> impl Stream<Item = &u64> {
    let (sender, receiver) = async_channel::bounded(1);
    // The walk owns the sender, so its end is the end of the stream.
    let walk = async move { walk(root, &sender).await };
    stream::select(receiver, walk.into_stream().filter_map(|_| ready(None)))
}

#[task]
async fn walk<'a>(
    directory: &'a Directory,
    output: &Sender<&'a u64>,
) -> Result<(), SendError<&'a u64>> {
    for size in &directory.files {
        output.send(size).await?;
    }
    for child in &directory.children {
        walk(child, output).await?;
    }
    Ok(())
}

fn main() {
    const FILES: u32 = 200_000;

    for depth in [100, 10_000] {
        let mut root = Directory { files: (0..FILES.into()).collect(), children: vec![] };
        for _ in 0..depth {
            root = Directory { files: vec![], children: vec![root] };
        }

        let began = Instant::now();
        let total = blocking_wait(async {
            let (mut sizes, mut total) = (pin!(sizes(&root)), 0);
            while let Some(size) = sizes.next().await {
                total += size;
            }
            total
        });
        let each = began.elapsed() / FILES;
        println!("depth {depth}: {FILES} files hold {total} bytes, at {each:?} an entry");

        // Level by level, since the tree's own drop is a plain recursion.
        while let Some(child) = root.children.pop() {
            root = child;
        }
    }
}
