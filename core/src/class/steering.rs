//! Tests by runs whether the survivors steer the faulting address.

use super::{Steering, is_near_null};
use crate::changes::Override;

/// At most this many bytes are varied. With more, the address is never reported as fixed.
pub const MOST_BYTES: usize = 32;
/// Each byte is tried with one flip from each list. The high bits still count where low ones are
/// masked.
const FLIPS: [[u8; 2]; 2] = [[0x01, 0x02], [0x10, 0x20]];

/// A byte of the result that holds a survivor.
pub struct SurvivingByte {
    pub member: Option<String>,
    /// The offset in the result, from the start of `member`.
    pub result_offset: u32,
    pub now: Override,
    pub seed: Option<u8>,
}

/// Varies `bytes` of a result that faults at `own`. `address` runs the result with some edits, and
/// says where it faults if it gives the same crash.
///
/// [`Steering::Fixed`] holds only if these are all the bytes and the crash is not flaky, which the
/// caller knows. `None` if the runs did not settle it.
pub fn test<E>(
    own: u64,
    bytes: &[SurvivingByte],
    has_room: &dyn Fn() -> bool,
    mut address: impl FnMut(&[Override]) -> Result<Option<u64>, E>,
) -> Result<Option<Steering>, E> {
    let (mut tries, mut hits, mut moved) = (0, 0, None);
    let rounds = (FLIPS.iter()).flat_map(|flips| bytes.iter().map(move |byte| (byte, flips)));
    for (byte, flips) in rounds {
        if !has_room() {
            return Ok(moved);
        }
        // Use the second flip if the first gives the seed's value, which is known not to crash.
        let [first, second] = flips.map(|flip| byte.now.value ^ flip);
        let value = match Some(first) == byte.seed {
            true => second,
            false => first,
        };
        let edit = [Override { value, ..byte.now }];
        tries += 1;
        let Some(edited) = address(&edit)? else {
            continue;
        };
        hits += 1;
        let is_far = !is_near_null(edited);
        if edited == own || moved.is_some() && !is_far {
            continue;
        }
        // Run both files again. Unless each faults at the same address as before, the move may be
        // chance.
        match (address(&[])?, address(&edit)?) {
            (Some(one), Some(other)) if (one, other) == (own, edited) => {}
            (Some(_), Some(_)) => return Ok(Some(Steering::Unstable)),
            _ => return Ok(moved),
        }
        moved = Some(Steering::Moved {
            member: byte.member.clone(),
            result_offset: byte.result_offset,
            value,
            address: format!("{edited:#x}"),
        });
        // If the fault is still near null, go on: another byte may move it further.
        if is_far || !is_near_null(own) {
            break;
        }
    }
    Ok(moved.or((tries > 0).then_some(Steering::Fixed { tries, hits })))
}
