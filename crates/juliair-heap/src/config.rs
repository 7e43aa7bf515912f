//! The one description from which both the compiler's [`Collector`] and the heap are made.

use std::env;

use juliair_dialect::{BumpPointer, Collector, Poll, RuntimeValue, ThreadState, WriteBarrier};
use juliair_runtime::{Kind, Representation};

use crate::entries::LEAVES;
use crate::object::{Geometry, WORD};
use crate::spaces::LARGEST_YOUNG_CELL;
use crate::thread::{ARGUMENT_BYTES, position};
use crate::{Heap, HeapError, Thread};

const SMALLEST_LIMIT: usize = 1 << 20;

/// What a compiler and its runtime agree on. Keep it in a constant that both can see.
///
/// ```
/// use juliair_heap::{HeapConfig, Representation};
///
/// const HEAP: HeapConfig = HeapConfig::new().with_representation(Representation::SmallIntegers { bits: 1, tag: 1 });
///
/// assert!(HEAP.collector().moves_objects()); // For `Runtime::custom`.
/// let heap = HEAP.with_limit(64 << 20).start()?;
/// # Ok::<(), juliair_heap::HeapError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct HeapConfig {
    pub(crate) representation: Representation,
    pub(crate) limit: Option<usize>,
    pub(crate) on_exhaustion: Option<extern "C-unwind" fn(&Thread) -> !>,
    stress: Option<u32>,
    has_stack_maps: bool,
}

impl Default for HeapConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl HeapConfig {
    /// A heap of plain pointers that grows as needed.
    pub const fn new() -> Self {
        Self {
            representation: Representation::Pointers,
            limit: None,
            on_exhaustion: None,
            stress: None,
            has_stack_maps: false,
        }
    }

    /// Sets what the bits of a value mean. The compiler and the heap must agree on this.
    pub const fn with_representation(self, representation: Representation) -> Self {
        Self { representation, ..self }
    }

    /// Keeps the heap within `bytes`, but for what a collection copies meanwhile. An allocation fails when seven
    /// eighths of them are still in use after a full collection.
    pub const fn with_limit(self, bytes: usize) -> Self {
        Self { limit: Some(bytes), ..self }
    }

    /// Names what compiled code calls when an allocation fails. It may throw your language's exception, panic as far as
    /// a [`Thread::catch`], `longjmp`, or exit. Without one, the process prints a message and exits with 1.
    ///
    /// The compiler must know that there is one, as its allocations may then unwind.
    pub const fn with_exhaustion_handler(self, handler: extern "C-unwind" fn(&Thread) -> !) -> Self {
        Self { on_exhaustion: Some(handler), ..self }
    }

    /// Has the compiler emit stack maps, with which calls are cheaper than with linked frames. Any heap can run such code.
    pub const fn with_stack_maps(self) -> Self {
        Self { has_stack_maps: true, ..self }
    }

    /// At every `period`th allocation and poll, verifies the heap, moves every object and overwrites its old place. 0
    /// means never. This overrides the variable `JULIAIR_HEAP_STRESS`, which holds the same number.
    pub const fn with_stress(self, period: u32) -> Self {
        Self { stress: Some(period), ..self }
    }

    /// The description for `Runtime::custom`. Each compiled function takes its [`Thread`] as a parameter.
    pub fn collector(self) -> Collector {
        self.collector_for(WORD as u32)
    }

    /// [`HeapConfig::collector`] for a target whose words have this size, such as 4 for wasm32.
    ///
    /// # Panics
    /// Unless that is 4 or 8.
    pub fn collector_for(self, word_bytes: u32) -> Collector {
        assert!(word_bytes == 4 || word_bytes == 8, "a word has 4 or 8 bytes");
        let offset = |position: u32| position * word_bytes;
        let granule = Geometry::new(self.representation, word_bytes as usize).granule as u32;
        let mut collector = Collector::new("juliair_heap_allocate", ThreadState::Argument)
            .with_representation(self.representation)
            .with_header(granule / word_bytes, Kind::COLLECTOR_BITS)
            .with_granule(granule)
            .with_bump_pointer(BumpPointer::new(
                offset(position::CURSOR),
                offset(position::LIMIT),
                LARGEST_YOUNG_CELL as u32,
            ))
            .with_merged_allocations()
            .with_barrier(WriteBarrier::AddressRange {
                start: RuntimeValue::Thread(offset(position::YOUNG_START)),
                end: RuntimeValue::Thread(offset(position::YOUNG_END)),
                function: "juliair_heap_remember".into(),
                largest_young_cell: LARGEST_YOUNG_CELL as u32,
            })
            .with_poll(Poll::Flag { offset: offset(position::MUST_POLL), function: "juliair_heap_poll".into() })
            .with_argument_area(offset(position::ARGUMENTS), ARGUMENT_BYTES as u32)
            .with_moving_objects()
            .with_pinning()
            .with_globals("juliair_heap_add_globals")
            .with_leaves(LEAVES);
        if self.on_exhaustion.is_some() {
            collector = collector.with_unwinding_allocator();
        }
        if self.has_stack_maps { collector.with_stack_maps("juliair_heap_add_stack_maps") } else { collector }
    }

    /// Makes a heap. It lasts until its last clone, [`Root`](crate::Root) and thread are gone.
    ///
    /// # Errors
    /// If the representation, the limit or `JULIAIR_HEAP_STRESS` makes no sense, or there is no memory.
    pub fn start(self) -> Result<Heap, HeapError> {
        self.collector().check_representation(WORD as u32)?;
        if let Some(limit) = self.limit.filter(|&limit| limit < SMALLEST_LIMIT) {
            return Err(HeapError::LimitTooSmall(limit));
        }
        let variable = env::var_os("JULIAIR_HEAP_STRESS").unwrap_or_default();
        let stress = match (self.stress, variable.to_string_lossy()) {
            (Some(period), _) => period,
            (None, text) if text.is_empty() => 0,
            (None, text) => text.parse().map_err(|_| HeapError::Stress(text.into_owned()))?,
        };
        Heap::new(self, stress)
    }
}
