//! Hands libFuzzer's inputs to the target that `FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

use eventrail_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
    let (_, target) = TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET names a target");
    // libFuzzer's hook aborts even on the libraries' panics that the readers catch. One that escapes still aborts.
    drop(std::panic::take_hook());
    target
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
