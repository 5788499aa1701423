//! The progress of a headless command: a bar on a terminal, and plain lines anywhere else.

use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};
use unflip_core::Mask;
use unflip_core::search::Progress;
use unflip_session::drive::Runner;
use unflip_session::report::words::{counted, number};

use super::console;

const REDRAW: Duration = Duration::from_millis(80);
const LINE_EVERY: Duration = Duration::from_secs(15);
const STEPS: u64 = 1000;

/// Shows `activity` during `work` that cannot report its progress.
pub fn show_while<T>(activity: &'static str, work: impl FnOnce() -> T) -> T {
    // Most work ends at once, so nothing is drawn at first.
    let bar = ProgressBar::hidden().with_message(activity);
    print_lines(bar.downgrade());
    work()
}

/// Runs `search`, and meanwhile shows its notices and its progress.
pub fn show_during<T>(runner: &Runner, search: impl FnOnce() -> T) -> T {
    let notices_shown = match runner.session().peek() {
        state if state.settings.is_some() => state.notices.len(),
        _ => 0,
    };
    let mut display = Display {
        bar: bar(STEPS),
        notices_shown,
    };
    let result = std::thread::scope(|scope| {
        let ((_searching, ended), display) = (mpsc::channel::<()>(), &mut display);
        scope.spawn(move || {
            while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                display.update(runner);
            }
        });
        search()
    });
    display.update(runner);
    display.bar.finish_and_clear();
    result
}

/// A progress bar. Without a terminal, its message is printed as a line now and then, until it is
/// finished.
pub fn bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:24.cyan/dim} {elapsed:>3} {wide_msg}");
    let style = style
        .expect("the template is constant")
        .progress_chars("━╸─");
    let bar = ProgressBar::new(length).with_style(style);
    if bar.is_hidden() {
        print_lines(bar.downgrade());
    }
    bar
}

/// The lines are timed from the first bar, not from this one, so that a command of many short stages
/// prints some too.
fn print_lines(bar: WeakProgressBar) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let (start, period) = (*START, LINE_EVERY.as_secs());
    let print = move || loop {
        let due = Duration::from_secs((start.elapsed().as_secs() / period + 1) * period);
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        let Some(bar) = bar.upgrade() else { return };
        if !bar.is_finished() {
            let message = Some(bar.message()).filter(|it| !it.is_empty());
            let (time, message) = (humantime::format_duration(due), message.as_deref());
            console::say(&format!("{time}: {}", message.unwrap_or("starting")));
        }
    };
    // If the thread cannot start, the command goes on without progress lines.
    drop(
        std::thread::Builder::new()
            .name("progress".into())
            .spawn(print),
    );
}

struct Display {
    bar: ProgressBar,
    notices_shown: usize,
}

impl Display {
    fn update(&mut self, runner: &Runner) {
        let changes = runner.session().pair().changes();
        let state = runner.session().peek();
        let notices = state.notices[self.notices_shown..].to_vec();
        let (size, activity) = (
            changes.size(&state.progress.best),
            activity(&state.progress),
        );
        let done = fraction_done(changes, &state.progress);
        drop(state);

        self.notices_shown += notices.len();
        for notice in notices {
            self.bar.suspend(|| console::say(&notice));
        }
        let count = changes.size(&Mask::full(changes.len()));
        let (all, runs) = (
            counted(count, changes.noun()),
            counted(runner.runs(), "run"),
        );
        self.bar.set_position((done * STEPS as f64) as u64);
        self.bar.set_message(format!(
            "{} of {all} left after {runs}: {activity}",
            number(size)
        ));
    }
}

fn activity(progress: &Progress) -> String {
    match (progress.phase, progress.guess) {
        _ if progress.is_over() => "confirming the result".into(),
        _ if progress.hashes.is_empty() => "reproducing the crash".into(),
        (Some(phase), _) => phase.describe().into(),
        (None, guess) => format!("at least {} needed", guess.unwrap_or(1)),
    }
}

/// How far the size of the best mask has fallen toward what the crash is thought to need. Each hit
/// takes away a share of it, so the scale is logarithmic.
fn fraction_done(changes: &unflip_core::ChangeList, progress: &Progress) -> f64 {
    let believed = progress.belief.as_ref().map(|belief| belief.low);
    let floor = f64::from(believed.or(progress.guess).unwrap_or(1).max(1));
    let left = |size: u32| (f64::from(size) / floor).max(1.0).ln();
    1.0 - left(changes.weight(&progress.best)) / left(changes.len()).max(f64::MIN_POSITIVE)
}
