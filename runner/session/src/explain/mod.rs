//! Records the runs that explain a result, and has `unflip_cause` compare them.

mod executed;
mod inquiry;
mod obstacle;
mod request;

use std::time::Instant;

pub use executed::executed_lines;
use obstacle::Obstacle;
pub use request::ExplainRequest;
use unflip_core::explanation::Explanation;

/// Where there can be no trail, the explanation says why. Nothing if it was cancelled too soon.
pub fn explain(request: &ExplainRequest) -> Option<Explanation> {
    let (began, crash) = (Instant::now(), request.crash);
    let has_native_frames = crash.backtrace.iter().any(|frame| frame.offset.is_some());
    let is_native = has_native_frames
        && !crash.comes_after_error()
        && (crash.signal.is_some() || crash.signature.kind == "panic");
    let outcome = match is_native {
        false => Err(Obstacle::NotNative),
        true => inquiry::run(request),
    };
    let explanation = match outcome {
        Err(Obstacle::Cancelled) => return None,
        Err(obstacle) => Explanation {
            is_final: obstacle.is_final(),
            ..Explanation::failed(obstacle)
        },
        Ok(explanation) => explanation,
    };
    Some(Explanation {
        seconds: began.elapsed().as_secs_f64(),
        ..explanation
    })
}
