//! Makes the runs that explain a result, and has `unflip_cause` weigh them.

mod executed;
mod inquiry;
mod obstacle;
mod patched;
mod repeat;
mod request;
mod runs;
mod target_files;

use std::time::Instant;

pub use executed::executed_lines;
use obstacle::Obstacle;
pub use patched::RepairTester;
pub use request::{EXPLAIN_TIME, ExplainOptions, ExplainRequest};
pub use unflip_cause::experiment::Repairs;
use unflip_core::explanation::Explanation;

/// Also returns the changes to the program that mend the crash. Where there can be no trail,
/// the explanation says why. Nothing if it was cancelled too soon.
pub fn explain(request: &ExplainRequest) -> Option<(Explanation, Repairs)> {
    let (began, crash) = (Instant::now(), request.crash);
    let has_native_frames = crash.backtrace.iter().any(|frame| frame.offset.is_some());
    let is_native = has_native_frames
        && !crash.comes_after_error()
        && (crash.signal.is_some() || crash.signature.kind == "panic");
    let outcome = match is_native {
        false => Err(Obstacle::NotNative),
        true => inquiry::run(request),
    };
    let (explanation, repairs) = match outcome {
        Err(Obstacle::Cancelled) => return None,
        Err(obstacle) => {
            let is_final = obstacle.is_final();
            (
                Explanation {
                    is_final,
                    ..Explanation::failed(obstacle)
                },
                Repairs::default(),
            )
        }
        Ok(found) => found,
    };
    let seconds = began.elapsed().as_secs_f64();
    Some((
        Explanation {
            seconds,
            ..explanation
        },
        repairs,
    ))
}
