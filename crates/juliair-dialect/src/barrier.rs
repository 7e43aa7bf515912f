//! The write barriers of a collector that is not Julia's.

use serde::{Deserialize, Serialize};

use crate::{Collector, DialectError, Poll};

/// The size of a word on the widest target, by which a description is judged before its target is known.
pub(crate) const WIDEST_WORD: u32 = 8;
const LARGEST_CARD: u32 = 1 << 20;

/// Where a barrier finds an address or a flag. It is read anew after each safepoint, and may change only there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeValue {
    /// It is this number.
    Constant(u64),
    /// The global variable of this name holds it.
    Global(String),
    /// The thread's state holds it, at this offset.
    Thread(u32),
}

/// What goes with a store of a reference into an object. A barrier's function never collects.
///
/// A *cell's address* is that of an object's header. Where a barrier has a `largest_young_cell`, the allocator promises
/// that a new cell of up to that many bytes is young, so that filling it needs no barrier. 0 promises nothing.
///
/// ```
/// use juliair_dialect::{Collector, Runtime, RuntimeValue, ThreadState, WriteBarrier};
///
/// let barrier = WriteBarrier::CardTable {
///     table: RuntimeValue::Global("rt_cards".into()),
///     card_bytes: 512,
///     dirty: 1,
///     marks_slot: true,
///     largest_young_cell: 4096,
/// };
/// let runtime = Runtime::custom(Collector::new("rt_allocate", ThreadState::Argument).with_barrier(barrier))?;
/// assert!(runtime.collector().unwrap().barrier().spares_new_cell(Some(32)));
/// # Ok::<(), juliair_dialect::DialectError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteBarrier {
    /// Nothing.
    #[default]
    None,
    /// Julia's. In a tag, bit 0 means marked and bit 1 old. If the parent is both and the child is
    /// not marked, the function of this name is called: `void (void *thread, void *parent)`.
    Generational(String),
    /// The function of this name is called before every store, and can read the old value:
    /// `void (void *thread, void *parent, void **slot, void *child)`.
    Before(String),
    /// The same, after the store.
    After(String),
    /// Card marking: `table[address / card_bytes] = dirty`, with no test and no call.
    CardTable {
        /// Where the byte of address 0 would be. The sum wraps round, so the table need only cover the heap.
        table: RuntimeValue,
        /// How many bytes of the heap one byte of the table stands for: a power of two, at least 8.
        card_bytes: u32,
        /// The byte that is stored.
        dirty: u8,
        /// Whether the address is the slot's, and not that of the parent's cell.
        marks_slot: bool,
        /// The size up to which new cells are young.
        largest_young_cell: u32,
    },
    /// MMTk's object barrier. If the parent's bit in a side table is set, `function` is called, which logs the parent
    /// and clears the bit: `void (void *thread, void *parent)`.
    LogBit {
        /// Where the bit of address 0 would be. The bits of a byte count from its lowest.
        table: RuntimeValue,
        /// How many bytes of the heap one bit stands for: a power of two. MMTk's is a word.
        bytes_per_bit: u32,
        /// How far into the parent's cell the address lies whose bit is tested.
        offset: u32,
        /// The name of the function.
        function: String,
        /// The size up to which new cells have their bit clear.
        largest_young_cell: u32,
    },
    /// If the child's cell starts in the nursery and the parent's does not, `function` is called after the store:
    /// `void (void *thread, void *parent, void **slot, void *child)`.
    AddressRange {
        /// The nursery's first address.
        start: RuntimeValue,
        /// The address past its end.
        end: RuntimeValue,
        /// The name of the function.
        function: String,
        /// The size up to which new cells lie in the nursery.
        largest_young_cell: u32,
    },
    /// Snapshot at the beginning. While a byte is not zero, `function` is given each object whose reference is about
    /// to be overwritten: `void (void *thread, void *old)`. What is allocated meanwhile must survive that marking.
    Snapshot {
        /// The byte.
        flag: RuntimeValue,
        /// The name of the function.
        function: String,
    },
}

/// What the passes must know of each barrier, besides its code.
impl WriteBarrier {
    /// The name of the function that it may call.
    pub fn function(&self) -> Option<&str> {
        match self {
            Self::None | Self::CardTable { .. } => None,
            Self::Generational(name) | Self::Before(name) | Self::After(name) => Some(name),
            Self::LogBit { function, .. } | Self::AddressRange { function, .. } | Self::Snapshot { function, .. } => {
                Some(function)
            }
        }
    }

    /// The addresses or the flag that it reads.
    pub fn runtime_values(&self) -> impl Iterator<Item = &RuntimeValue> {
        let values = match self {
            Self::None | Self::Generational(_) | Self::Before(_) | Self::After(_) => [None, None],
            Self::CardTable { table, .. } | Self::LogBit { table, .. } => [Some(table), None],
            Self::AddressRange { start, end, .. } => [Some(start), Some(end)],
            Self::Snapshot { flag, .. } => [Some(flag), None],
        };
        values.into_iter().flatten()
    }

    /// The offsets in a thread's state that it reads, each with a name for messages.
    pub fn thread_fields(&self) -> impl Iterator<Item = (u32, &'static str)> {
        let roles: &[&str] = match self {
            Self::AddressRange { .. } => &["the start of the barrier's nursery", "the end of the barrier's nursery"],
            Self::Snapshot { .. } => &["the snapshot barrier's flag"],
            _ => &["the barrier's table"],
        };
        self.runtime_values().zip(roles).filter_map(|(value, &role)| match *value {
            RuntimeValue::Thread(offset) => Some((offset, role)),
            _ => None,
        })
    }

    /// Whether it must come before its store. Any other is emitted after.
    pub fn precedes_store(&self) -> bool {
        matches!(self, Self::Before(_) | Self::Snapshot { .. })
    }

    /// Whether it is told of every store, with its slot, and on one side of it.
    pub fn sees_every_store(&self) -> bool {
        matches!(self, Self::Before(_) | Self::After(_))
    }

    /// Whether its function is given the slot and the child, as well as the parent.
    pub fn passes_slot(&self) -> bool {
        self.sees_every_store() || matches!(self, Self::AddressRange { .. })
    }

    /// Whether each slot of a parent needs a barrier of its own.
    pub fn needs_slot(&self) -> bool {
        self.passes_slot() || matches!(self, Self::CardTable { marks_slot: true, .. } | Self::Snapshot { .. })
    }

    /// Whether it goes by the ages in its parent's and child's tags.
    pub fn tests_ages(&self) -> bool {
        matches!(self, Self::Generational(_))
    }

    /// Whether it is only there to find young children of old parents. A constant, an immediate and the parent itself
    /// are no such children.
    pub fn finds_young_children(&self) -> bool {
        self.tests_ages() || self.largest_young_cell().is_some()
    }

    /// The size above which a new cell may be old, if there is one.
    pub fn largest_young_cell(&self) -> Option<u32> {
        match *self {
            Self::CardTable { largest_young_cell, .. }
            | Self::LogBit { largest_young_cell, .. }
            | Self::AddressRange { largest_young_cell, .. } => Some(largest_young_cell),
            _ => None,
        }
    }

    /// Whether it may be left out for a cell of this size, which may be unknown, until the first safepoint after its
    /// allocation.
    pub fn spares_new_cell(&self, bytes: Option<u64>) -> bool {
        match self.largest_young_cell() {
            Some(largest) => bytes.is_some_and(|bytes| bytes <= largest.into()),
            None => matches!(self, Self::Generational(_) | Self::Snapshot { .. }),
        }
    }

    /// The functions and variables that its code refers to.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = &str> {
        let variables = self.runtime_values().filter_map(|value| match value {
            RuntimeValue::Global(name) => Some(name.as_str()),
            _ => None,
        });
        self.function().into_iter().chain(variables)
    }

    /// Checks it alone, and against the rest of `collector`.
    pub(crate) fn validate(&self, collector: &Collector) -> Result<(), DialectError> {
        let header = collector.header_words() * WIDEST_WORD;
        match *self {
            Self::CardTable { card_bytes, .. } => {
                require_size("size of a card", card_bytes, WIDEST_WORD, "a power of two from 8 to 1048576")?
            }
            Self::LogBit { bytes_per_bit, offset, .. } => {
                require_size("number of bytes for each log bit", bytes_per_bit, 1, "a power of two up to 1048576")?;
                let spacing = collector.granule().unwrap_or(0).max(header).max(WIDEST_WORD);
                if bytes_per_bit > spacing {
                    let remedy = "two objects would share a bit, so use fewer bytes for each, or a larger granule";
                    return conflict("a log bit for so many bytes", "so small a granule", remedy);
                }
                if offset > header {
                    let remedy = "that address may be another object's, so use an offset no larger than the header";
                    return conflict("a log bit so far into a cell", "so small a header", remedy);
                }
            }
            Self::AddressRange { start: RuntimeValue::Constant(start), end: RuntimeValue::Constant(end), .. }
                if start >= end =>
            {
                return conflict("this start of the nursery", "this end", "put the end above the start");
            }
            _ => {}
        }
        self.validate_offsets(collector)
    }

    fn validate_offsets(&self, collector: &Collector) -> Result<(), DialectError> {
        let mut taken = vec![(collector.frame_chain(), "the frame chain")];
        if let Some(bump) = collector.bump_pointer() {
            taken.extend([(bump.cursor(), "the bump pointer's cursor"), (bump.limit(), "the bump pointer's limit")]);
        }
        if let Poll::Flag { offset, .. } | Poll::Page { offset } = *collector.poll() {
            taken.push((offset, "the poll"));
        }
        for (offset, role) in self.thread_fields() {
            if let Some(&(_, other)) = taken.iter().find(|taken| taken.0 == offset) {
                return conflict(role, other, "they have one offset in the thread's state, so give each its own");
            }
            taken.push((offset, role));
        }
        Ok(())
    }
}

fn require_size(name: &'static str, bytes: u32, least: u32, requirement: &'static str) -> Result<(), DialectError> {
    if bytes.is_power_of_two() && (least..=LARGEST_CARD).contains(&bytes) {
        return Ok(());
    }
    Err(DialectError::InvalidValue { name, text: bytes.to_string(), requirement })
}

fn conflict(first: &'static str, second: &'static str, remedy: &'static str) -> Result<(), DialectError> {
    Err(DialectError::ConflictingChoices { first, second, remedy })
}

/// Its layout in a collector's file.
#[derive(Serialize, Deserialize)]
#[serde(remote = "WriteBarrier", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum SavedBarrier {
    None,
    Generational(String),
    Before(String),
    After(String),
    CardTable {
        #[serde(with = "SavedValue")]
        table: RuntimeValue,
        card_bytes: u32,
        dirty: u8,
        marks_slot: bool,
        #[serde(default)]
        largest_young_cell: u32,
    },
    LogBit {
        #[serde(with = "SavedValue")]
        table: RuntimeValue,
        bytes_per_bit: u32,
        offset: u32,
        function: String,
        #[serde(default)]
        largest_young_cell: u32,
    },
    AddressRange {
        #[serde(with = "SavedValue")]
        start: RuntimeValue,
        #[serde(with = "SavedValue")]
        end: RuntimeValue,
        function: String,
        #[serde(default)]
        largest_young_cell: u32,
    },
    Snapshot {
        #[serde(with = "SavedValue")]
        flag: RuntimeValue,
        function: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RuntimeValue", rename_all = "snake_case")]
enum SavedValue {
    Constant(u64),
    Global(String),
    Thread(u32),
}
