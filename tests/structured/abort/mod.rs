//! Cancellation never unwinds, so it works with `panic = "abort"`.

use crate::scratch::{CHECKOUT, ScratchCrate};

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it runs cargo")]
fn cancellation_works_when_panics_abort() {
    let manifest = format!(
        "edition = '2024'\n[dependencies]\ncotask = {{ path = '{CHECKOUT}', default-features = false }}\n\
         [profile.dev]\npanic = 'abort'\ndebug = false\n"
    );
    let program = ScratchCrate::new("aborting", &manifest);
    program.write("src/main.rs", include_str!("program.rs"));
    let output = program.cargo("run", &[]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let cleaned = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        Vec::from_iter(cleaned.lines()),
        ["token", "timeout", "collect", "try_scope", "job", "drop", "shutdown"]
    );
}
