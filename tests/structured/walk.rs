//! The `walk` example, on temporary folders.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cotask::{CpuThreadPool, blocking_wait};
use tempfile::TempDir;

use crate::manifest::{Options, write_manifest};
use crate::support::watchdog;

/// The published SHA-256 digests of "" and "abc".
const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
/// And of a million times "a", which takes many chunks.
const MILLION: &str = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

struct Folder(TempDir);

struct Run {
    result: io::Result<()>,
    /// How many files had been opened, and how many hashed, at each report.
    reports: Vec<(usize, usize)>,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A sparse file that would take far longer to hash than the watchdog allows.
    fn add_endless(&self, name: &str) {
        File::create(self.path(name)).unwrap().set_len(1 << 40).unwrap();
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    fn walk(&self, directory: &str, manifest: &str, deadline: Duration) -> Run {
        let (directory, manifest) = (self.path(directory), self.path(manifest));
        let options = Options { directory, manifest, jobs: 2.try_into().unwrap(), deadline };
        watchdog(|| {
            let (pool, mut reports) = (CpuThreadPool::new(3), Vec::new());
            let result = blocking_wait(write_manifest(options, pool.executor(), |progress| {
                reports.push((progress.opened.load(Relaxed), progress.hashed.load(Relaxed)));
            }));
            Run { result, reports }
        })
    }
}

#[test]
fn it_writes_a_sorted_manifest_of_the_files_and_nothing_else() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("b/deep/empty")).unwrap();
    fs::write(folder.path("c\nd"), "").unwrap();
    fs::write(folder.path("b/deep/file"), "a".repeat(1_000_000)).unwrap();
    fs::write(folder.path("a"), "abc").unwrap();
    symlink("../a", folder.path("b/link")).unwrap();
    symlink("..", folder.path("b/loop")).unwrap();
    let _socket = UnixListener::bind(folder.path("b/socket")).unwrap();

    let root = folder.0.path().display();
    let expected = format!(
        "{ABC}  {root}/a\n{MILLION}  {root}/b/deep/file\n{ABC}  {root}/b/link\n\\{EMPTY}  {root}/c\\nd\n"
    );
    // The second run finds the first one's manifest.
    for _ in 0..2 {
        let run = folder.walk("", "sums", Duration::MAX);
        run.result.unwrap();
        assert_eq!(run.reports.last(), Some(&(4, 4)));
        assert_eq!(fs::read_to_string(folder.path("sums")).unwrap(), expected);
        assert_eq!(folder.names(), ["a", "b", "c\nd", "sums"]);
    }
}

#[test]
fn an_unreadable_file_is_named_and_cancels_the_rest() {
    let folder = Folder::new();
    folder.add_endless("a");
    symlink("nowhere", folder.path("broken")).unwrap();
    folder.add_endless("c");
    fs::write(folder.path("sums"), "earlier").unwrap();

    let run = folder.walk("", "sums", Duration::MAX);
    let error = run.result.unwrap_err().to_string();
    assert!(error.starts_with(folder.path("broken").to_str().unwrap()), "{error}");
    assert!(run.reports.last().unwrap().0 <= 1, "no later file is opened");
    assert_eq!(folder.names(), ["a", "broken", "c", "sums"]);
    assert_eq!(fs::read_to_string(folder.path("sums")).unwrap(), "earlier");
}

#[test]
fn it_shows_progress_on_a_bounded_number_of_files_until_the_deadline() {
    let (folder, names) = (Folder::new(), ["a", "b", "c", "d"]);
    names.iter().for_each(|name| folder.add_endless(name));

    let run = folder.walk("", "sums", Duration::from_secs(1));
    assert_eq!(run.result.unwrap_err().kind(), io::ErrorKind::TimedOut);
    assert!(run.reports.len() > 1);
    assert_eq!(run.reports.last(), Some(&(2, 0)));
    assert_eq!(folder.names(), names);
}

#[test]
fn a_missing_directory_is_named_before_any_hashing() {
    let folder = Folder::new();
    folder.add_endless("a");
    for (directory, manifest) in [("missing", "sums"), ("", "missing/sums")] {
        let error = folder.walk(directory, manifest, Duration::MAX).result.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
        assert!(error.to_string().contains("missing"), "{error}");
    }
    assert_eq!(folder.names(), ["a"]);
}
