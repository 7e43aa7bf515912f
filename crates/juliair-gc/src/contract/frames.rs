//! What the intrinsics of frames say beyond their arguments.

/// An attribute of a call of `julia.push_gc_frame` that zeroes the frame first, and of a call of
/// `julia.new_gc_frame` that leaves the zeroing to those.
pub(crate) const ZEROED_WHEN_PUSHED: &str = "julia.zeroed_when_pushed";
