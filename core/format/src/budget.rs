//! A limit on work.

/// Bounds a search by counting its steps, so that what it finds does not depend on the machine.
pub struct Budget(pub usize);

impl Budget {
    /// Whether there was enough left.
    pub fn spend(&mut self, steps: usize) -> bool {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or(0);
        left.is_some()
    }

    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
