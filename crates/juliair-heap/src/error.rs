//! What can go wrong.

use juliair_dialect::DialectError;

/// Why a heap cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HeapError {
    /// The representation contradicts itself, or does not fit this machine.
    #[error(transparent)]
    Representation(#[from] DialectError),
    /// The limit leaves no room for a nursery.
    #[error("a limit of {0} bytes is too small for a heap: allow at least 1 MB")]
    LimitTooSmall(usize),
    /// `JULIAIR_HEAP_STRESS` has this value.
    #[error("JULIAIR_HEAP_STRESS is `{0}`: set it to 1 to collect at every safepoint, N for every Nth, or 0 for none")]
    Stress(String),
    /// The system gives no memory for a nursery.
    #[error("the system has no memory for a heap: raise this process's limit on its address space")]
    NoMemory,
}

/// An allocation would pass the heap's limit even after a collection, or the system refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the heap is out of memory")]
pub struct OutOfMemory;
