//! Gives a crash its class, from the evidence that was stored with it. `docs/classes.md` has the rules.

mod access;
mod facts;
mod instruction;
mod kind;
mod reported;
pub mod steering;
#[cfg(test)]
mod tests;

pub use access::is_near_null;
use facts::{Facts, hex};
pub use kind::{ClassKind, CrashClass, Steering};

use crate::session::State;
use crate::signature::Crash;

fn facts_of(crash: &Crash) -> Facts {
    let by_name = || reported::by_name(crash);
    (reported::exhaustion(crash))
        .or_else(|| reported::sanitizer(crash))
        .or_else(|| reported::valgrind(crash))
        .or_else(|| access::fault(crash))
        .unwrap_or_else(by_name)
}

/// The class of a session's crash, once it has one.
pub fn of_session(state: &State) -> Option<CrashClass> {
    let steering = state
        .confirmation
        .as_ref()
        .and_then(|it| it.steering.as_ref());
    Some(of(state.crash()?, steering))
}

pub fn of(crash: &Crash, steering: Option<&Steering>) -> CrashClass {
    let Facts {
        mut kind, evidence, ..
    } = facts_of(crash);
    let (steered, test) = match steering {
        None => return CrashClass::new(kind, None, evidence),
        Some(Steering::Unstable) => (
            None,
            "The address changes from run to run, so steering could not be tested.".to_owned(),
        ),
        Some(Steering::Fixed { tries, hits }) => (
            Some(false),
            format!(
                "No other value tried in the survivors' bytes moved the address: \
                 {hits} of {tries} gave the same crash."
            ),
        ),
        Some(Steering::Moved {
            member,
            result_offset,
            value,
            address,
        }) => {
            if hex(address).is_some_and(|it| !is_near_null(it)) {
                kind = access::away_from_null(kind);
            }
            let file = member.as_deref().unwrap_or("the result");
            let test = format!(
                "With {value:#04x} in byte {result_offset:#x} of {file}, \
                 the same crash comes at {address}."
            );
            (Some(true), test)
        }
    };
    CrashClass::new(kind, steered, format!("{evidence} {test}"))
}

/// The address whose use was the fault, if the crash has one that an input could steer.
pub fn address(crash: &Crash) -> Option<u64> {
    facts_of(crash).address
}
