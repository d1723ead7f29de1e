//! Ctrl-C and SIGTERM: the run is cancelled, tidies up as it unwinds, and then dies of the signal, so that a shell
//! or Make stops too.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// For a run that is stuck, as on a dead disk. What it leaves behind, the next run removes.
const TIME_TO_TIDY: Duration = Duration::from_secs(3);

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_TIDY: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn cancel_on_signal(cancel: &Arc<AtomicBool>) -> io::Result<()> {
    let (mut alarm, bell) = UnixStream::pair()?;
    // A second Ctrl-C does not wait. A second SIGTERM does: `timeout` sends two at once.
    flag::register_conditional_default(SIGINT, Arc::clone(cancel))?;
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&IS_TIDY))?;
        flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
        flag::register(signal, Arc::clone(cancel))?;
        low_level::pipe::register(signal, bell.try_clone()?)?;
    }
    let watch = move || {
        if alarm.read_exact(&mut [0]).is_ok() {
            std::thread::sleep(TIME_TO_TIDY);
            die_if_signalled();
        }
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
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}
