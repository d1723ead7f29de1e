//! Ctrl-C and SIGTERM: the run is cancelled, tidies up as it unwinds, and then dies of the signal, so that a shell
//! or Make stops too.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use eventrail_system::{STOP_SIGNALS, die_of, die_of_when};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

/// For a run that is stuck, as on a dead disk. What it leaves behind, the next run removes.
const TIME_TO_TIDY: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(100);

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_TIDY: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn cancel_on_signal(cancel: &Arc<AtomicBool>) -> io::Result<()> {
    // A second Ctrl-C does not wait. A second SIGTERM does: `timeout` sends two at once.
    die_of_when(SIGINT, cancel)?;
    for signal in STOP_SIGNALS {
        die_of_when(signal, &IS_TIDY)?;
        flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
        flag::register(signal, Arc::clone(cancel))?;
    }
    let watch = || {
        while RECEIVED.load(Ordering::SeqCst) == 0 {
            std::thread::sleep(LOOK_EVERY);
        }
        std::thread::sleep(TIME_TO_TIDY);
        die_if_signalled();
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// From here on the run has no files to remove, so a signal ends it at once, even while it waits on a full pipe.
pub fn nothing_to_tidy() {
    IS_TIDY.store(true, Ordering::SeqCst);
    die_if_signalled();
}

pub fn die_if_signalled() {
    let signal = RECEIVED.load(Ordering::SeqCst);
    if signal != 0 {
        die_of(signal as i32);
    }
}
