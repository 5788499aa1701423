//! Turning Ctrl-C into an orderly stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// Tools such as `timeout` send two signals at once. Signals this close together count as one request
/// to stop.
const SAME_REQUEST: Duration = Duration::from_secs(1);

/// Catches SIGXFSZ, so that a write past a file-size limit fails as it does on a full disk. The signal
/// is not ignored instead, because the target would inherit that.
pub fn survive_size_limit() {
    drop(signal_hook::flag::register(SIGXFSZ, Arc::default()));
}

/// A flag that the first request to end sets. A later request ends the process at once.
pub fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(move || {
            let mut first = None;
            for signal in &mut signals {
                flag.store(true, Ordering::Relaxed);
                unflip_target::util::stream::end_waits();
                if first.get_or_insert_with(Instant::now).elapsed() > SAME_REQUEST {
                    drop(signal_hook::low_level::emulate_default_handler(signal));
                }
            }
        })?;
    Ok(stop)
}

/// `nohup` sets SIGHUP to be ignored. A handler would undo that, so an ignored signal gets none.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
