//! A generational, moving, multi-threaded heap for code that [juliair-gc](https://docs.rs/juliair-gc) compiles. It needs no
//! LLVM.
//!
//! Describe each [`Kind`] of object as a constant. [`HeapConfig::collector`] is what the compiler needs,
//! [`HeapConfig::start`] makes the heap, and [`symbols`] is what a JIT links. Your runtime works on [`Handle`]s.
//!
//! ```
//! use juliair_heap::{Elements, HeapConfig, Kind};
//!
//! const PAIR: Kind = Kind::new(0).with_references(2);
//! const STRING: Kind = Kind::new(1).with_elements(Elements::Bytes);
//!
//! let heap = HeapConfig::new().start()?;
//! heap.attach(|thread| {
//!     let pair = thread.allocate(PAIR)?;
//!     pair.set_reference(0, &thread.allocate_bytes(STRING, b"hello")?);
//!     thread.collect(); // Both objects move.
//!     assert_eq!(pair.reference(0).to_bytes(), b"hello");
//!     Ok::<_, juliair_heap::OutOfMemory>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | For | See |
//! | --- | --- |
//! | Describing objects and values | [`Kind`], [`Representation`] |
//! | The compiler's side, a limit, and stack maps | [`HeapConfig`] |
//! | Functions that compiled code calls | [`runtime_functions!`] |
//! | Threads, blocking calls and finalizers | [`Heap::attach`], [`Thread`] |
//! | Holding objects | [`Handle`], [`Root`], [`Pinned`] |
//! | Weak references and tables | [`Weak`], [`WeakTable`], [`Thread::intern`] |

mod allocate;
mod collect;
mod config;
mod entries;
mod error;
mod fields;
mod finalizers;
mod functions;
mod handle;
mod heap;
mod identity;
mod modules;
mod object;
mod remembered;
mod roots;
mod spaces;
mod thread;
mod weak;
mod world;

#[doc(no_inline)]
pub use juliair_dialect::Collector;
#[doc(inline)]
pub use juliair_runtime::{Elements, Field, Kind, Representation, TagSet};

pub use self::config::HeapConfig;
pub use self::entries::symbols;
pub use self::error::{HeapError, OutOfMemory};
pub use self::functions::{Abi, Argument, Returned};
pub use self::handle::Handle;
pub use self::heap::{Heap, Statistics};
pub use self::modules::Loaded;
pub use self::roots::{Pinned, Root};
pub use self::thread::Thread;
pub use self::weak::{Weak, WeakTable};

/// A panic that poisons one of these locks has left nothing half done: those of the collector end the process.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
