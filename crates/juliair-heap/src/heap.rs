//! A heap: what its threads share.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::collect::Memory;
use crate::finalizers::Finalizers;
use crate::identity::YoungHashes;
use crate::modules::{self, Modules};
use crate::object::{Geometry, WORD, Young};
use crate::roots::RootTable;
use crate::world::World;
use crate::{HeapConfig, HeapError, Thread, lock};

/// A collected heap, from [`HeapConfig::start`]. Its clones are the same heap.
#[derive(Clone)]
pub struct Heap(pub(crate) Arc<Shared>);

/// No thread reaches a safepoint while it holds one of these locks.
pub(crate) struct Shared {
    pub(crate) config: HeapConfig,
    pub(crate) geometry: Geometry,
    pub(crate) young: Young,
    /// How many of a thread's safepoints there are to a collection; 0 without stress.
    pub(crate) stress: u32,
    pub(crate) world: World,
    pub(crate) memory: Mutex<Memory>,
    pub(crate) modules: Mutex<Modules>,
    pub(crate) roots: Mutex<RootTable>,
    pub(crate) finalizers: Mutex<Finalizers>,
    pub(crate) young_hashes: Mutex<YoungHashes>,
    /// Held while any weak table is read or changed.
    pub(crate) weak_tables: Mutex<()>,
}

/// What a heap has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The collections of the nursery alone.
    pub minor_collections: u64,
    /// Those of the whole heap.
    pub major_collections: u64,
    /// All that has been allocated, with what is left in the buffers of running threads.
    pub allocated_bytes: u64,
    /// What the collections have moved.
    pub copied_bytes: u64,
    /// What the last major collection found alive.
    pub live_bytes: usize,
    /// The nursery, and the memory that holds older objects.
    pub heap_bytes: usize,
    /// The most that this has been.
    pub peak_bytes: usize,
    /// How long all collections took. It stays zero on WebAssembly, which has no clock.
    pub total_pause: Duration,
    /// How long the longest took.
    pub longest_pause: Duration,
}

impl Heap {
    pub(crate) fn new(config: HeapConfig, stress: u32) -> Result<Self, HeapError> {
        let memory = Memory::new(config.limit, stress != 0).ok_or(HeapError::NoMemory)?;
        let heap = Self(Arc::new(Shared {
            config,
            geometry: Geometry::new(config.representation, WORD),
            young: memory.spaces.nursery.young(),
            stress,
            world: World::default(),
            memory: Mutex::new(memory),
            modules: Mutex::default(),
            roots: Mutex::default(),
            finalizers: Mutex::default(),
            young_hashes: Mutex::default(),
            weak_tables: Mutex::default(),
        }));
        modules::offer_to_loader(&heap);
        Ok(heap)
    }

    /// Lets this thread use the heap while `body` runs. Collections then wait for it to allocate or poll, so wrap whatever
    /// may wait for long in [`Thread::blocking`].
    ///
    /// # Panics
    /// If this thread is attached to any heap already, and is not in a blocking call.
    pub fn attach<T>(&self, body: impl FnOnce(&Thread) -> T) -> T {
        Thread::run(self, body)
    }

    /// The figures at this moment.
    pub fn statistics(&self) -> Statistics {
        lock(&self.0.memory).statistics()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Heap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Heap").field(&self.0.config).finish()
    }
}
