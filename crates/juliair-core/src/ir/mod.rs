//! Thin handles to LLVM's IR, valid for one run of one pass.
//!
//! Handles are copyable pointers, and deref to their superclass: a [`Call`] is an [`Inst`], which
//! is a [`Value`]. What a pass erases is unlinked at once and freed when the pass ends, so no
//! handle dangles; an erased instruction has no block and no operands.
//!
//! Handles check classes and indices. They do not check that new IR is well typed, which is the
//! job of [`verify_module`](crate::verify_module).

mod attributes;
mod block;
mod builder;
mod call;
mod function;
mod instruction;
mod kind;
mod metadata;
mod module;
mod types;
mod value;

pub use attributes::{Attr, Attribute, Attributes, MemoryEffects, Place};
pub use block::Block;
pub use builder::Builder;
pub use call::{Bundle, Call, LlvmIntrinsic, TailKind};
pub use function::{Function, Global};
pub use instruction::{Inst, Phi};
pub use kind::{FastMath, IntPredicate, Kind, Ordering, TypeKind};
pub use metadata::{Location, Metadata, MetadataKind};
pub use module::{Module, llvm_major_version};
pub use types::Type;
pub use value::{Use, Value};

/// A copy of one of LLVM's lists, which stays valid while the IR changes.
pub type List<T> = smallvec::SmallVec<[T; 8]>;

/// A fast map for handles as keys. Its order depends on addresses, so never iterate over it.
pub type HandleMap<K, V> = rustc_hash::FxHashMap<K, V>;

/// A fast set of handles. Its order depends on addresses, so never iterate over it.
pub type HandleSet<K> = rustc_hash::FxHashSet<K>;
