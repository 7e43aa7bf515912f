//! The choices in which root placement may depart from the shape of Julia's output.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;

use super::analysis::plan::PreservePolicy;

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub(super) preserved: PreservePolicy,
    /// A function without a safepoint gets no frame, whatever its stack memory holds.
    pub(super) frame_needs_safepoint: bool,
    /// The frame is linked only on the paths that need it. Roots are then stored as soon as they are sure to be needed,
    /// and not cleared on the way to a throw.
    pub(super) shrink_wraps: bool,
    /// A merge of derived pointers gets a twin that picks its object, even if that is never stored.
    pub(super) lifts_every_merge: bool,
    /// The function's own zeroing of memory that moves into the frame stays.
    pub(super) keeps_zeroing: bool,
    /// A barrier goes if no safepoint lies between it and its parent's allocation.
    pub(super) drops_fresh_barriers: bool,
    /// A new object's type gets an `llvm.assume` of its alignment, by which LLVM folds such barriers.
    pub(super) assumes_tag_alignment: bool,
}

impl Policy {
    pub(crate) const TUNED: Self = Self {
        preserved: PreservePolicy::RootedUnlessHeld,
        frame_needs_safepoint: true,
        shrink_wraps: true,
        lifts_every_merge: false,
        keeps_zeroing: false,
        drops_fresh_barriers: true,
        assumes_tag_alignment: false,
    };

    /// What the dialect's own pass does.
    pub(crate) fn of_dialect(cx: &PassContext<'_>) -> Self {
        Self {
            preserved: PreservePolicy::AlwaysRooted,
            frame_needs_safepoint: cx.has(Behaviour::FRAME_NEEDS_SAFEPOINT),
            shrink_wraps: false,
            lifts_every_merge: true,
            keeps_zeroing: cx.has(Behaviour::KEEPS_ROOT_ARRAY_ZEROING),
            drops_fresh_barriers: cx.has(Behaviour::DROPS_FRESH_BARRIERS),
            assumes_tag_alignment: true,
        }
    }
}
