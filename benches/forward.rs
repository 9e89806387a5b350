//! Makes plain `cargo bench` at the root run the benchmarks of `cotask-benches`.
//!
//! As dev-dependencies or as a default member, the peers would slow every `cargo test` down and
//! switch features on in it.

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let (modes, options): (Vec<_>, Vec<_>) = env::args_os().skip(1).partition(|a| a == "--bench");
    // `cargo test --all-targets` runs this too, without the flag.
    if modes.is_empty() {
        return ExitCode::SUCCESS;
    }
    let status = Command::new(env!("CARGO"))
        .args(["bench", "--package", "cotask-benches", "--"])
        .args(options)
        .status()
        .expect("cargo starts");
    ExitCode::from(u8::from(!status.success()))
}
