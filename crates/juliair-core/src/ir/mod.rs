//! Thin handles to LLVM's IR, valid for one run of one pass.
//!
//! Handles are copyable pointers, and deref to their superclass: a [`Call`] is an [`Inst`], which
//! is a [`Value`]. What a pass erases is unlinked at once and freed when the pass ends, so no
//! handle dangles; an erased instruction has no block and no operands.
//!
//! # Panics
//!
//! An edit panics, and changes nothing, if it would break a precondition of LLVM's: if an operand is
//! erased, of another function or ill typed, or the pass may not edit that part of the module. Between
//! edits a function may be unfinished, and [`Inst::set_operand`] may change an operand's width, lanes or
//! address space. What must hold at the end is verified then; see [`Pass`](crate::Pass).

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
