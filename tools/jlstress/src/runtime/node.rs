//! The layout of a node and of a `Memory`, in bytes.

pub const MUTABLE_FIELDS: [usize; 2] = [0, 8];
pub const IMMUTABLE_FIELD: usize = 16;
pub const NUMBERS: [usize; 2] = [24, 32];
/// Only the nodes that the runtime makes hold their address here, as an array holds that of its data.
pub const OWN_ADDRESS: usize = 40;
pub const BYTES: usize = 48;

/// A `Memory` starts with its length and the address of its data.
pub const MEMORY_DATA: usize = 8;
pub const MEMORY_HEADER: usize = 16;

/// Every field that holds an object.
pub const FIELDS: [usize; 3] = [MUTABLE_FIELDS[0], MUTABLE_FIELDS[1], IMMUTABLE_FIELD];
