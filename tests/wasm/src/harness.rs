//! Stands in for the test harness and for the browser's event loop.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};

/// Makes each `async fn` a test natively, and an export of the WebAssembly module.
macro_rules! tests {
    ($(async fn $name:ident() $body:block)+) => {$(
        #[cfg_attr(not(target_family = "wasm"), test)]
        #[cfg_attr(target_family = "wasm", unsafe(export_name = concat!("test_", stringify!($name))))]
        fn $name() {
            $crate::harness::run(async $body);
        }
    )+};
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// Polls `test` for as long as it is woken. With no other thread, a wait would never end.
pub fn run(test: impl Future<Output = ()>) {
    #[cfg(target_family = "wasm")]
    print_panics();
    let (mut test, woken) = (pin!(test), Arc::new(Woken(AtomicBool::new(false))));
    let waker = Waker::from(woken.clone());
    while test.as_mut().poll(&mut Context::from_waker(&waker)) == Poll::Pending {
        assert!(woken.0.swap(false, Relaxed), "the test waits, and was not woken");
    }
}

#[cfg(target_family = "wasm")]
fn print_panics() {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        safe fn print(start: *const u8, length: usize);
    }

    std::panic::set_hook(Box::new(|panic| {
        let message = panic.to_string();
        print(message.as_ptr(), message.len());
    }));
}
