//! The walk itself. Nothing here checks for cancellation: any suspension is a place to stop.

use std::fs::{self, File};
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fmt, process};

use cotask::{
    ExecutorRef, ScopedTask, Task, TaskExt, bracket, sleep, timeout, try_collect_all,
    try_collect_all_windowed, yield_now,
};
use sha2::{Digest, Sha256};

const CHUNK: u64 = 64 << 10;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub struct Options {
    pub directory: PathBuf,
    pub manifest: PathBuf,
    /// How many files may be open at once.
    pub jobs: NonZeroUsize,
    pub deadline: Duration,
}

#[derive(Default)]
pub struct Progress {
    pub found: AtomicUsize,
    pub opened: AtomicUsize,
    pub hashed: AtomicUsize,
    pub bytes: AtomicUsize,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [found, opened, hashed, bytes] =
            [&self.found, &self.opened, &self.hashed, &self.bytes].map(|count| count.load(Relaxed));
        write!(f, "{found} files found, {opened} opened, {hashed} hashed, {} MiB read", bytes >> 20)
    }
}

/// Hashes on `pool`, and calls `show` now and then and at the end.
///
/// The manifest is written under another name and then renamed, so it is never seen half done.
pub async fn write_manifest(
    options: Options,
    pool: ExecutorRef,
    mut show: impl FnMut(&Progress),
) -> io::Result<()> {
    let Options { directory, manifest, jobs, deadline } = options;
    let progress = Arc::<Progress>::default();
    let walk = Walk { pool, progress: progress.clone() };

    let work = async {
        let mut files = walk.list(directory).await?;
        let earlier_manifest = manifest.canonicalize().ok();
        files.retain(|file| {
            file.file_name() != manifest.file_name() || file.canonicalize().ok() != earlier_manifest
        });
        files.sort();
        progress.found.store(files.len(), Relaxed);
        replace_file(manifest, walk.hash_all(files, jobs)).await
    };
    let ticker = async {
        loop {
            sleep(PROGRESS_INTERVAL).await;
            show(&progress);
        }
    };
    // The ticker never ends, so this is only a way to run it for as long as the work lasts.
    let result = timeout(deadline, work).cancel_on(ticker).await;
    show(&progress);
    result??
}

/// Claims a draft first, so that a place that cannot be written to fails before the hard work.
async fn replace_file(path: PathBuf, contents: Task<io::Result<Vec<u8>>>) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.draft", process::id()));
    File::create_new(&draft).map_err(naming(&path))?;
    bracket(
        draft,
        |draft| {
            ScopedTask::new(async move {
                fs::write(&draft, contents.await?).map_err(naming(draft))?;
                fs::rename(draft, &path).map_err(naming(&path))
            })
        },
        // After a success there is no draft left to remove.
        |draft, _| async { _ = fs::remove_file(draft) },
    )
    .await
}

#[derive(Clone)]
struct Walk {
    pool: ExecutorRef,
    progress: Arc<Progress>,
}

impl Walk {
    /// The files under `directory`. Subdirectories are listed in parallel.
    fn list(&self, directory: PathBuf) -> Task<io::Result<Vec<PathBuf>>> {
        let walk = self.clone();
        let listing = Task::new(async move {
            let (mut files, subdirectories) =
                read_directory(&directory).map_err(naming(&directory))?;
            walk.progress.found.fetch_add(files.len(), Relaxed);
            let listings = subdirectories.into_iter().map(|directory| walk.list(directory));
            files.extend(try_collect_all(listings).await?.into_iter().flatten());
            Ok(files)
        });
        Task::new(listing.schedule_on(&self.pool))
    }

    /// The first error cancels the files under way, and no more are opened.
    fn hash_all(&self, files: Vec<PathBuf>, jobs: NonZeroUsize) -> Task<io::Result<Vec<u8>>> {
        let walk = self.clone();
        let lines = files.into_iter().map(move |path| {
            let progress = walk.progress.clone();
            let line = Task::new(async move {
                let digest = hash(&path, &progress).await.map_err(naming(&path))?;
                io::Result::Ok(manifest_line(&digest, &path))
            });
            line.schedule_on(&walk.pool)
        });
        Task::new(async move { Ok(try_collect_all_windowed(lines, jobs.get()).await?.concat()) })
    }
}

/// Gives the files and the subdirectories. Links to directories, pipes and devices are left out.
fn read_directory(directory: &Path) -> io::Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut files, mut subdirectories) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            subdirectories.push(entry.path());
        } else if !entry.path().metadata().is_ok_and(|target| !target.is_file()) {
            // What cannot be examined fails when it is opened.
            files.push(entry.path());
        }
    }
    Ok((files, subdirectories))
}

async fn hash(path: &Path, progress: &Progress) -> io::Result<String> {
    let (file, mut hasher) = (File::open(path)?, Sha256::new());
    progress.opened.fetch_add(1, Relaxed);
    while let read @ 1.. = io::copy(&mut (&file).take(CHUNK), &mut hasher)? {
        progress.bytes.fetch_add(read as usize, Relaxed);
        yield_now().await;
    }
    progress.hashed.fetch_add(1, Relaxed);
    Ok(format!("{:x}", hasher.finalize()))
}

/// As `sha256sum` writes it: a line whose name has escapes begins with a backslash.
fn manifest_line(digest: &str, path: &Path) -> Vec<u8> {
    let (raw, mut name) = (path.as_os_str().as_encoded_bytes(), Vec::new());
    for &byte in raw {
        match byte {
            b'\\' => name.extend(br"\\"),
            b'\n' => name.extend(br"\n"),
            _ => name.push(byte),
        }
    }
    let mark = if name == raw { "" } else { r"\" };
    [format!("{mark}{digest}  ").as_bytes(), &name, b"\n"].concat()
}

fn naming(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
