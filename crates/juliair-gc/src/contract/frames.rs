//! What the intrinsics of frames say beyond their arguments.

/// An attribute of a call of `julia.push_gc_frame` that zeroes the frame first, and of a call of
/// `julia.new_gc_frame` that leaves the zeroing to those.
pub(crate) const ZEROED_WHEN_PUSHED: &str = "julia.zeroed_when_pushed";

/// An attribute of each `julia.push_gc_frame` of a frame whose slots start with a *prefix*: the number of ranges, the
/// number of pins, the address and length of each range of stack memory that holds references, and the pinned objects.
pub(crate) const HAS_PREFIX: &str = "juliair.has_prefix";
/// The slots of a prefix that come before its ranges.
pub(crate) const PREFIX_COUNTS: u32 = 2;

/// The attribute of a function that keeps its linked frame, although the collector reads stack maps.
pub(crate) const LINKED: &str = "gc-linked-frame";
