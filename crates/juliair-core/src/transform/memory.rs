//! Promoting stack slots to registers, and keeping MemorySSA valid.
