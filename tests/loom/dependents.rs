//! Loom as the library's users meet it.

use std::process::Output;

use cotask::{CpuThreadPool, model};

use crate::scratch::{CHECKOUT, ScratchCrate};

const PAGE: &str = include_str!("../../docs/loom.md");

/// The page's code blocks in `language`.
fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    let blocks = PAGE.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(move |(tag, _)| tag.starts_with(language)).map(|(_, code)| code)
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// In a debug build, which needs the most stack.
#[test]
fn the_manual_finds_its_planted_race_and_passes_without_it() {
    let [racy, models, mend] = *blocks("rust").collect::<Vec<_>>() else {
        panic!("the page has a type, its models and a mended method");
    };
    let manifest = blocks("toml").collect::<String>();
    let manifest = manifest.replace("\"../cotask\"", &format!("'{CHECKOUT}'"));
    let dependent = ScratchCrate::new("box-office", &format!("edition = '2024'\n{manifest}"));
    let settings = "build.rustflags = ['--cfg', 'cotask_loom']
        env.LOOM_MAX_PREEMPTIONS = '1'
        profile.dev.debug = false
        profile.dev.package.loom = { opt-level = 2, debug-assertions = false }";
    dependent.write(".cargo/config.toml", settings);
    dependent.write("tests/loom.rs", models);
    let test = |library: &str| {
        dependent.write("src/lib.rs", library);
        text(&dependent.cargo("test", &["--test", "loom"]))
    };

    let report = test(racy);
    let mut quoted = blocks("text").flat_map(str::lines);
    assert!(quoted.all(|line| report.contains(line)), "{report}");

    let (before, _) = racy.split_once("pub fn book").expect("the type ends with `book`");
    let report = test(&format!("{before}{mend}}}"));
    assert!(report.contains("test result: ok. 2 passed"), "{report}");
}

#[test]
fn a_global_cfg_loom_changes_nothing() {
    let manifest = format!(
        "edition = '2024'
        [dependencies]
        cotask = {{ path = '{CHECKOUT}', default-features = false }}"
    );
    let dependent = ScratchCrate::new("global-cfg-loom", &manifest);
    dependent.write(".cargo/config.toml", "build.rustflags = ['--cfg', 'loom']");
    dependent.write(
        "src/main.rs",
        r#"fn main() {
            let pool = cotask::CpuThreadPool::new(2);
            print!("{}", cotask::blocking_wait(pool.run(|| cfg!(loom))));
        }"#,
    );
    let output = dependent.cargo("run", &[]);
    assert_eq!(output.stdout, b"true", "{}", text(&output));
    assert!(!dependent.packages().iter().any(|package| package.starts_with("loom")));
}

#[test]
#[should_panic = "nobody received this panic: detached"]
fn a_panic_that_nobody_receives_fails_the_model() {
    model(|| drop(CpuThreadPool::new(1).run(|| panic!("detached"))));
}

#[test]
#[should_panic = "leaked"]
fn a_leaked_task_fails_the_model() {
    model(|| std::mem::forget(CpuThreadPool::new(1).run(|| ())));
}
