//! A limit on searches that are optional, and whose total could be quadratic.

/// The steps over blocks, edges and instructions that may still be taken. A pass earns some for
/// each piece of input that it looks at, so its time stays linear and its output deterministic.
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new(steps: usize) -> Self {
        Self(steps)
    }

    pub(super) fn earn(&mut self, steps: usize) {
        self.0 += steps;
    }

    pub(super) fn has(&self, steps: usize) -> bool {
        steps <= self.0
    }

    /// `None` once the budget has run out.
    pub(super) fn spend(&mut self, steps: usize) -> Option<()> {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}
