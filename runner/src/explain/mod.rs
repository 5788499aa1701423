//! Follows a result's survivors to the lines that may need fixing.
//!
//! For each survivor there are two inputs that differ in it alone, of which one crashes. `inquiry`
//! records both runs. `align` pairs their steps, `flow` finds where each value came from, and
//! `slice` walks back from the crash along what differs. `findings` reads that as clues about
//! source lines, and `trail` chooses among them.

#[cfg(tracer)]
mod align;
#[cfg(tracer)]
mod arithmetic;
#[cfg(tracer)]
mod checks;
#[cfg(tracer)]
mod clue;
#[cfg(tracer)]
mod compare;
#[cfg(tracer)]
mod findings;
#[cfg(tracer)]
mod flow;
#[cfg(tracer)]
mod inquiry;
#[cfg(tracer)]
mod joins;
mod obstacle;
#[cfg(tracer)]
mod owners;
#[cfg(tracer)]
mod reads;
mod request;
#[cfg(tracer)]
mod sites;
#[cfg(tracer)]
mod slice;
#[cfg(tracer)]
mod statements;
#[cfg(tracer)]
mod trace;
#[cfg(tracer)]
mod trail;

use std::time::Instant;

use unflip_core::explanation::Explanation;

use obstacle::Obstacle;
pub use request::Request;

/// Where there can be no trail, the explanation says why. Nothing if it was cancelled too soon.
pub fn explain(request: &Request) -> Option<Explanation> {
    let (began, crash) = (Instant::now(), request.crash);
    let has_native_frames = crash.backtrace.iter().any(|frame| frame.offset.is_some());
    let is_native =
        has_native_frames && (crash.signal.is_some() || crash.signature.kind == "panic");
    let outcome = match is_native {
        false => Err(Obstacle::NotNative),
        #[cfg(tracer)]
        true => inquiry::run(request),
        #[cfg(not(tracer))]
        true => Err(Obstacle::NoTracer),
    };
    let explanation = match outcome {
        Err(Obstacle::Cancelled) => return None,
        outcome => outcome.unwrap_or_else(Explanation::failed),
    };
    Some(Explanation {
        seconds: began.elapsed().as_secs_f64(),
        ..explanation
    })
}
