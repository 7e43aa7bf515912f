//! The layout of a node, in bytes.

pub const MUTABLE_FIELDS: [usize; 2] = [0, 8];
pub const IMMUTABLE_FIELD: usize = 16;
pub const NUMBERS: [usize; 2] = [24, 32];
/// Only the nodes that the runtime makes hold their address here, as an array holds that of its data.
pub const OWN_ADDRESS: usize = 40;
pub const BYTES: usize = 48;

/// Every field that holds an object.
pub const FIELDS: [usize; 3] = [MUTABLE_FIELDS[0], MUTABLE_FIELDS[1], IMMUTABLE_FIELD];
