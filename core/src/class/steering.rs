//! Tests by runs whether the survivors steer the faulting address.

use super::{Steering, is_near_null};
use crate::changes::Override;

/// A result with more bytes than this can be found to be steered, but not to be fixed.
pub const MOST_BYTES: usize = 32;
/// Each byte has one bit flipped of each of these lists. The second gets past a mask for alignment.
const FLIPS: [[u8; 2]; 2] = [[0x01, 0x02], [0x10, 0x20]];

/// A byte of the result that holds a survivor.
pub struct SurvivingByte {
    pub member: Option<String>,
    /// From the start of `member`.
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
        // The seed's value is known to lose the crash.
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
        // Both files must keep to their addresses, or the move may be chance.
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
        // Another byte may yet take a fault near null far from it.
        if is_far || !is_near_null(own) {
            break;
        }
    }
    Ok(moved.or((tries > 0).then_some(Steering::Fixed { tries, hits })))
}
