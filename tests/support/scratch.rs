//! Small crates that depend on this checkout, for what cannot be tested from inside it.
#![allow(dead_code, reason = "each binary uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The checkout, for use in a manifest.
pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub struct ScratchCrate {
    directory: PathBuf,
}

impl ScratchCrate {
    /// Makes an empty crate. `manifest` carries on its `[package]` table.
    pub fn new(name: &str, manifest: &str) -> Self {
        let this = Self { directory: root().join(name) };
        if this.directory.exists() {
            fs::remove_dir_all(&this.directory).unwrap();
        }
        this.write("Cargo.toml", &format!("[workspace]\n[package]\nname = '{name}'\n{manifest}"));
        // The same versions as the tests were built with, so nothing has to be downloaded.
        this.write(
            "Cargo.lock",
            &fs::read_to_string(Path::new(CHECKOUT).join("Cargo.lock")).unwrap(),
        );
        this
    }

    pub fn write(&self, path: &str, contents: &str) {
        let path = self.directory.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Runs cargo in the crate, with one line on standard error for each diagnostic.
    pub fn cargo(&self, subcommand: &str, arguments: &[&str]) -> Output {
        self.command(subcommand).arg("--message-format=short").args(arguments).output().unwrap()
    }

    /// The name and version of each package that a build of the crate compiles.
    pub fn packages(&self) -> Vec<String> {
        let tree = self.command("tree").arg("--prefix=none").output().unwrap();
        assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
        String::from_utf8(tree.stdout).unwrap().lines().map(str::to_owned).collect()
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command
            .current_dir(&self.directory)
            .args([subcommand, "--offline", "--quiet", "--color=never"])
            // All scratch crates share one build of the library, whatever flags the tests have.
            .env("CARGO_TARGET_DIR", root().join("target"))
            .env_remove("RUSTFLAGS");
        command
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("scratch")
}
