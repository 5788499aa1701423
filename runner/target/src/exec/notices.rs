//! What the user should be told about how the target is being run.

use std::sync::Mutex;

use crate::util::sync::lock;

/// Each notice, and whether it has been handed out.
#[derive(Default)]
pub struct Notices(Mutex<Vec<(String, bool)>>);

impl Notices {
    /// Does nothing if the same has been said before.
    pub fn add(&self, notice: impl Into<String>) {
        let (notice, mut all) = (notice.into(), lock(&self.0));
        if all.iter().all(|(earlier, _)| *earlier != notice) {
            all.push((notice, false));
        }
    }

    pub fn take(&self) -> Vec<String> {
        let is_new = |(notice, taken): &mut (String, bool)| {
            (!std::mem::replace(taken, true)).then(|| notice.clone())
        };
        lock(&self.0).iter_mut().filter_map(is_new).collect()
    }
}
