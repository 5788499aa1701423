//! What several samples of one thread's stack have in common.

use super::Frame;
use super::rules::identity;

/// The frames that all `samples` share, innermost first. If they differ inside one function, as
/// in a loop, that function is included at the lowest line seen, which is the head of the loop.
pub fn shared_frames(samples: &[Vec<Frame>]) -> Vec<Frame> {
    let mut shared = Vec::new();
    for depth in 0.. {
        let level: Option<Vec<_>> = samples.iter().map(|it| it.iter().nth_back(depth)).collect();
        let Some(level @ [first, ..]) = level.as_deref() else {
            break;
        };
        if level.iter().all(|frame| identity(frame) == identity(first)) {
            shared.push((*first).clone());
            continue;
        }
        if level
            .iter()
            .all(|it| (&it.function, &it.module) == (&first.function, &first.module))
        {
            // Offsets are hex without leading zeros.
            let order = |it: &&&Frame| {
                (
                    it.line.is_none(),
                    it.line,
                    it.offset.as_ref().map(String::len),
                    it.offset.clone(),
                )
            };
            shared.extend(level.iter().min_by_key(order).map(|&it| it.clone()));
        }
        break;
    }
    shared.reverse();
    shared
}
