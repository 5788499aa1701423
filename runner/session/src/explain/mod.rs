//! Makes the runs that explain a result, and has `unflip_cause` weigh them.

mod executed;
mod inquiry;
mod obstacle;
mod parting;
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
    // A reference that crashes too is no evidence.
    let survives = (crash.disagreement.as_ref()).is_some_and(|it| it.reference_status <= 128);
    let reference = (request.engine.reference()).filter(|_| survives || crash.is_wrong_answer());
    let (leads, outcome) = match reference.map(|it| parting::find(request, it)) {
        Some(Err(Obstacle::Cancelled)) => return None,
        parted if is_native => {
            let time = request.options.time.saturating_sub(began.elapsed());
            let options = ExplainOptions {
                time,
                ..request.options
            };
            let mut outcome = inquiry::run(&ExplainRequest {
                options,
                ..*request
            });
            if let (Some(Err(why)), Ok((explanation, _))) = (&parted, &mut outcome) {
                (explanation.caveats).push(format!("The reference gave no evidence, since {why}."));
                explanation.is_final &= why.is_final();
            }
            // The other evidence keeps some room among the suspects.
            (
                parted.into_iter().flatten().flatten().take(2).collect(),
                outcome,
            )
        }
        Some(Ok(leads)) => {
            let explanation = Explanation {
                is_final: true,
                ..Explanation::default()
            };
            (leads, Ok((explanation, Repairs::default())))
        }
        Some(Err(obstacle)) => (Vec::new(), Err(obstacle)),
        None => (Vec::new(), Err(Obstacle::NotNative)),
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
            ..explanation.led_by(&leads)
        },
        repairs,
    ))
}
