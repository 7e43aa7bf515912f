//! The layout of a node, of a parcel and of a `Memory`, in bytes.

pub const MUTABLE_FIELDS: [usize; 2] = [0, 8];
pub const IMMUTABLE_FIELD: usize = 16;
pub const NUMBERS: [usize; 2] = [24, 32];
/// Only the nodes that the runtime makes hold their address here, as an array holds that of its data.
pub const OWN_ADDRESS: usize = 40;
pub const BYTES: usize = 48;

/// A parcel is as large as a node, and has its immutable field and its numbers. Its child is a node.
pub const PARCEL_CHILD: usize = 0;
/// Another parcel, or null.
pub const PARCEL_INNER: usize = 8;
/// The address of a function, if the program has closures.
pub const PARCEL_CODE: usize = 40;

/// A `Memory` starts with its length and the address of its data.
pub const MEMORY_DATA: usize = 8;
pub const MEMORY_HEADER: usize = 16;

/// Every field that holds an object.
pub const FIELDS: [usize; 3] = [MUTABLE_FIELDS[0], MUTABLE_FIELDS[1], IMMUTABLE_FIELD];
