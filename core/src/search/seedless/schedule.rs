//! Gives each turn to the pass that has lately gained the most for each run.
//!
//! A *gain* is the share of the best mask that a turn removes, so a byte that is blanked counts half
//! as much as one that is cut. Runs are counted and time is not, so every host makes the same choices.

use super::editor::Editor;
use crate::Mask;

/// The fewest misses that a turn allows. A pass starts afresh in each turn, so the turns of one that
/// keeps missing get longer.
const SHORTEST_TURN: u32 = 50;
/// A gain of one part in this many earns back all of every pass's patience.
const FULL_REWARD: f64 = 8.0;
/// The share of it that any change earns back, such as a lower number.
const LEAST_REWARD: f64 = 0.1;

/// What is known of a pass before it has run.
pub(in crate::search) trait Pass: Copy {
    /// The gain that is expected of its first turn.
    fn promise(self) -> f64;

    /// How many of its runs may gain nothing before it stops.
    fn patience(self, editor: &Editor) -> u32;
}

struct PassAccount<P> {
    pass: P,
    /// The gains and runs of its turns. Older turns count for less.
    gain: f64,
    runs: f64,
    /// Its runs since its last gain, less what the gains of other passes have earned back.
    futile: u32,
    /// The most futile runs that have ended in a gain.
    longest_wait: u32,
    /// The best mask when it last ran out of moves.
    finished_at: Option<Mask>,
}

impl<P: Pass> PassAccount<P> {
    fn gain_per_run(&self) -> f64 {
        (self.pass.promise() + self.gain) / (f64::from(SHORTEST_TURN) + self.runs)
    }

    fn patience(&self, editor: &Editor) -> u32 {
        let usual = editor.with_effort(self.pass.patience(editor));
        usual.saturating_add(self.longest_wait.min(usual))
    }

    fn is_open(&self, editor: &Editor) -> bool {
        self.futile < self.patience(editor)
            && self.finished_at.as_ref() != Some(&editor.lab.progress().best)
    }
}

/// Runs `passes` until each has run out of moves or of patience. `turn` runs one of them until the
/// editor is tired, and returns whether it ran out of moves first.
pub(in crate::search) async fn take_turns<P: Pass>(
    editor: &Editor<'_>,
    passes: &[P],
    mut turn: impl AsyncFnMut(P) -> bool,
) {
    let mut accounts = Vec::from_iter(passes.iter().map(|&pass| PassAccount {
        pass,
        gain: 0.0,
        runs: 0.0,
        futile: 0,
        longest_wait: 0,
        finished_at: None,
    }));
    let weight = || f64::from(editor.changes().weight(&editor.lab.progress().best));
    loop {
        // Of equals, `max_by` takes the last.
        let open = accounts
            .iter_mut()
            .enumerate()
            .rev()
            .filter(|it| it.1.is_open(editor));
        let Some((index, account)) =
            open.max_by(|a, b| a.1.gain_per_run().total_cmp(&b.1.gain_per_run()))
        else {
            return;
        };
        let left = account.patience(editor) - account.futile;
        editor.allow_misses((account.futile / 2).max(SHORTEST_TURN).min(left));
        let (best, before, tried) = (editor.best(), weight(), editor.lab.candidates_tried());
        let is_finished = turn(account.pass).await;

        let runs = editor.lab.candidates_tried().saturating_sub(tried);
        let gain = (1.0 - weight() / before).max(0.0);
        account.finished_at = (is_finished || runs == 0 && gain == 0.0).then(|| editor.best());
        account.gain = account.gain / 2.0 + gain;
        if gain == 0.0 {
            account.runs += f64::from(runs);
            account.futile = account.futile.saturating_add(runs);
        } else {
            account.runs = account.runs / 2.0 + f64::from(runs);
            account.longest_wait = account.longest_wait.max(account.futile);
            account.futile -= account.futile / 4;
        }
        // In a file that has changed, what another pass could not do before says less.
        let least = if editor.best() == best {
            0.0
        } else {
            LEAST_REWARD
        };
        let kept = 1.0 - (FULL_REWARD * gain).clamp(least, 1.0);
        for (_, account) in accounts
            .iter_mut()
            .enumerate()
            .filter(|it| gain > 0.0 || it.0 != index)
        {
            account.futile = (f64::from(account.futile) * kept) as u32;
            account.runs *= 1.0 - gain;
        }
    }
}
