//! The progress bar of a headless search.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use unflip_core::Mask;
use unflip_core::search::Progress;

use super::console;
use crate::drive::Runner;

const REDRAW: Duration = Duration::from_millis(80);
const STEPS: u64 = 1000;

/// Runs `search`, and meanwhile shows its notices and, on a terminal, its progress.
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

/// Drawn only on a terminal.
pub fn bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:24.cyan/dim} {elapsed:>3} {wide_msg}");
    let style = style
        .expect("the template is constant")
        .progress_chars("━╸─");
    ProgressBar::new(length).with_style(style)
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
        let done = fraction_done(changes.len(), &state.progress);
        drop(state);

        self.notices_shown += notices.len();
        for notice in notices {
            self.bar.suspend(|| console::say(&notice));
        }
        let count = changes.size(&Mask::full(changes.len()));
        let (noun, runs) = (changes.noun(), runner.runs());
        self.bar.set_position((done * STEPS as f64) as u64);
        self.bar.set_message(format!(
            "{size} of {count} {noun}s left after {runs} runs: {activity}"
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

/// How far the distance has come toward what the crash is thought to need. Each hit takes away a
/// share of it, so the scale is logarithmic.
fn fraction_done(count: u32, progress: &Progress) -> f64 {
    let believed = progress.belief.as_ref().map(|belief| belief.low);
    let floor = f64::from(believed.or(progress.guess).unwrap_or(1).max(1));
    let left = |size: u32| (f64::from(size) / floor).max(1.0).ln();
    1.0 - left(progress.best.len()) / left(count).max(f64::MIN_POSITIVE)
}
