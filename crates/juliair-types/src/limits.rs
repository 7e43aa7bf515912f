//! Bounds on input, far above real use. Passing one is an [`ErrorKind::Limit`](crate::ErrorKind::Limit).

/// How deep types may nest: as parameters, as inline fields, and as supertypes.
pub const NESTING: usize = 128;

/// How many members a union may have.
pub const UNION_MEMBERS: usize = 1024;

/// How many distinct types one [`Types`](crate::Types) may hold.
pub const DISTINCT_TYPES: usize = 1 << 21;

/// How many types an LLVM type may consist of when it is written out. An array's element counts once.
pub const LLVM_TYPE_PARTS: u64 = 1 << 22;
