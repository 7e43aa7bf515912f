//! The description of a collector that is not Julia's.

use crate::barrier::WIDEST_WORD;
use crate::{DialectError, Representation, WriteBarrier};

/// How compiled code finds its thread's state: a structure of yours that holds the frame chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadState {
    /// It is the thread-local variable of this name. To choose its TLS model, declare it yourself.
    ThreadLocal(String),
    /// The function of this name, `void *(void)`, returns it and never collects.
    Getter(String),
    /// Each function receives it in the parameter that has the attribute `"gc-thread"`.
    Argument,
}

/// What compiled code does where the front end asks for a safepoint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Poll {
    /// Nothing: only allocations and calls collect.
    #[default]
    None,
    /// It calls the function of this name: `void (void *thread)`.
    Call(String),
    /// It calls `function` likewise, if a byte of the thread's state is not zero.
    Flag {
        /// Where the byte is. Other threads may write it, atomically.
        offset: u32,
        /// The name of the function.
        function: String,
    },
    /// Julia's. It reads a word from a page, which the runtime protects to stop the thread.
    Page {
        /// Where the thread's state holds the page's address.
        offset: u32,
    },
}

/// Where a thread's state holds the free part of its allocation buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BumpPointer {
    cursor: u32,
    limit: u32,
    largest_cell: u32,
}

impl BumpPointer {
    /// The pointer at offset `cursor` is the start of the free bytes, and the one at `limit` their
    /// end; both may be null. Cells of more than `largest_cell` bytes never come from there.
    pub const fn new(cursor: u32, limit: u32, largest_cell: u32) -> Self {
        Self { cursor, limit, largest_cell }
    }

    /// The offset of the pointer to the first free byte.
    pub const fn cursor(self) -> u32 {
        self.cursor
    }

    /// The offset of the pointer past the last free byte.
    pub const fn limit(self) -> u32 {
        self.limit
    }

    /// The size of the largest cell that is allocated inline.
    pub const fn largest_cell(self) -> u32 {
        self.largest_cell
    }
}

/// How compiled code works with your collector; see [`Runtime::custom`](crate::Runtime::custom).
///
/// An object lives in a *cell*: a header, then its fields. A tracked pointer points to the fields,
/// and the word before them is the object's *tag*, a number of your choosing. Offsets are in bytes,
/// and functions have C's calling convention.
///
/// ```
/// use juliair_dialect::{BumpPointer, Collector, Poll, Runtime, ThreadState};
///
/// let collector = Collector::new("rt_allocate", ThreadState::Argument)
///     .with_bump_pointer(BumpPointer::new(8, 16, 4096))
///     .with_poll(Poll::Flag { offset: 24, function: "rt_stop".into() })
///     .with_leaves(["rt_print", "sin"]);
/// let runtime = Runtime::custom(collector)?;
/// assert_eq!(runtime.collector().unwrap().allocator(), "rt_allocate");
/// # Ok::<(), juliair_dialect::DialectError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Collector {
    allocator: String,
    size_classes: Option<(String, Vec<u32>)>,
    bump_pointer: Option<BumpPointer>,
    zeroes_cells: bool,
    granule: Option<u32>,
    header_words: u32,
    collector_bits: u32,
    representation: Representation,
    thread_state: ThreadState,
    frame_chain: u32,
    barrier: WriteBarrier,
    poll: Poll,
    leaves: Vec<String>,
    pub(crate) moves: bool,
    pub(crate) pins: bool,
    pub(crate) callee_roots: bool,
    globals: Option<String>,
    stack_maps: Option<String>,
    argument_area: Option<(u32, u32)>,
    merges_cells: bool,
    allocator_unwinds: bool,
}

impl Collector {
    /// A collector with a header of one word, no barrier and no poll, whose frame chain is the first
    /// word of a thread's state.
    ///
    /// `allocator` names a function `void *(void *thread, size_t bytes, size_t tag)` that returns a
    /// cell of that size, aligned to a word. It may collect, never returns null, and unwinds only
    /// [if it says so](Collector::with_unwinding_allocator). Compiled code then writes the tag and zeroes the fields.
    pub fn new(allocator: impl Into<String>, thread_state: ThreadState) -> Self {
        Self {
            allocator: allocator.into(),
            size_classes: None,
            bump_pointer: None,
            zeroes_cells: false,
            granule: None,
            header_words: 1,
            collector_bits: 0,
            representation: Representation::Pointers,
            thread_state,
            frame_chain: 0,
            barrier: WriteBarrier::None,
            poll: Poll::None,
            leaves: Vec::new(),
            moves: false,
            pins: false,
            callee_roots: false,
            globals: None,
            stack_maps: None,
            argument_area: None,
            merges_cells: false,
            allocator_unwinds: false,
        }
    }

    /// Allocates cells of constant size with `void *function(void *thread, size_t class, size_t tag)`,
    /// where `class` is the index of the first of the ascending `cell_sizes` that is large enough.
    pub fn with_size_classes(self, function: impl Into<String>, cell_sizes: impl IntoIterator<Item = u32>) -> Self {
        Self { size_classes: Some((function.into(), cell_sizes.into_iter().collect())), ..self }
    }

    /// Allocates inline while the thread's buffer has room. That path is no safepoint, so it stores
    /// no roots.
    pub fn with_bump_pointer(self, bump_pointer: BumpPointer) -> Self {
        Self { bump_pointer: Some(bump_pointer), ..self }
    }

    /// Lets neighbouring allocations share one test of the bump pointer's limit. The allocator is then asked for all their
    /// cells as one, with the tag 0, so it must find each cell's end by its header.
    pub fn with_merged_allocations(self) -> Self {
        Self { merges_cells: true, ..self }
    }

    /// Lets the allocator unwind, as when the heap is full. A function that is invoked is then not inlined there, and an
    /// allocation whose failure its own function catches is emitted after `GcBuilder::unwind_to`.
    pub fn with_unwinding_allocator(self) -> Self {
        Self { allocator_unwinds: true, ..self }
    }

    /// Finds roots by return addresses, so that a call links no frame. Each module's constructor hands its table to the
    /// function of this name, `void (const void *table)`. A callee then roots its own arguments.
    pub fn with_stack_maps(self, function: impl Into<String>) -> Self {
        Self { stack_maps: Some(function.into()), ..self }
    }

    /// Makes `tailcc` a convention for speed, on x86-64 and AArch64 Linux. Its first argument, which must be the thread's
    /// state, stays in a register of its own. Arguments that get no register go through so many `bytes` at `offset` in that
    /// state, and so a callee pops nothing.
    pub fn with_argument_area(self, offset: u32, bytes: u32) -> Self {
        Self { argument_area: Some((offset, bytes)), ..self }
    }

    /// The offset and size of the area for arguments.
    pub fn argument_area(&self) -> Option<(u32, u32)> {
        self.argument_area
    }

    /// Whether neighbouring cells may be allocated as one.
    pub fn merges_allocations(&self) -> bool {
        self.merges_cells
    }

    /// Whether the allocator may unwind.
    pub fn allocator_unwinds(&self) -> bool {
        self.allocator_unwinds
    }

    /// The name of the function that takes a module's stack maps.
    pub fn stack_maps(&self) -> Option<&str> {
        self.stack_maps.as_deref()
    }

    /// Promises that every new cell's fields are zero already.
    pub fn with_zeroed_cells(self) -> Self {
        Self { zeroes_cells: true, ..self }
    }

    /// Rounds the size of each cell up to a multiple of `bytes`, a power of two, not just of a word.
    pub fn with_granule(self, bytes: u32) -> Self {
        Self { granule: Some(bytes), ..self }
    }

    /// Sets the header's size. Compiled code touches only its last word, the tag, whose low
    /// `collector_bits` bits are zero in a new object and are ignored when it reads one.
    pub fn with_header(self, words: u32, collector_bits: u32) -> Self {
        Self { header_words: words, collector_bits, ..self }
    }

    /// Sets what the bits of a reference mean. Cells must then be aligned so that its low tag bits are free.
    pub fn with_representation(self, representation: Representation) -> Self {
        Self { representation, ..self }
    }

    /// Sets where a thread's state holds its frame chain.
    pub fn with_frame_chain_at(self, offset: u32) -> Self {
        Self { frame_chain: offset, ..self }
    }

    /// Sets the write barrier.
    pub fn with_barrier(self, barrier: WriteBarrier) -> Self {
        Self { barrier, ..self }
    }

    /// Sets the safepoint poll.
    pub fn with_poll(self, poll: Poll) -> Self {
        Self { poll, ..self }
    }

    /// Names functions that never collect nor wait for a collection, so that calling one needs no
    /// roots. LLVM's attribute `"gc-leaf-function"` on a function says the same.
    pub fn with_leaves(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.leaves.extend(names.into_iter().map(Into::into));
        self
    }

    /// Says that a collection may move any object, and then updates the slots that hold it. Compiled code reloads its
    /// references after each safepoint, and a callee roots its own arguments.
    pub fn with_moving_objects(self) -> Self {
        Self { moves: true, ..self }
    }

    /// Says that a collector that moves objects leaves in place those that a frame marks as pinned. Only then may a
    /// preserve region contain a safepoint.
    pub fn with_pinning(self) -> Self {
        Self { pins: true, ..self }
    }

    /// Makes each function root its own arguments, the runtime's functions too. An argument then dies at its last use,
    /// and a guaranteed tail call may pass any object.
    pub fn with_callee_rooted_arguments(self) -> Self {
        Self { callee_roots: true, ..self }
    }

    /// Whether a collection may move objects.
    pub fn moves_objects(&self) -> bool {
        self.moves
    }

    /// Whether an object can be kept in place during a collection, as all are if none moves.
    pub fn can_pin(&self) -> bool {
        self.pins || !self.moves
    }

    /// Whether each function roots its own arguments, as it must if objects move, and with stack maps.
    pub fn callee_roots_arguments(&self) -> bool {
        self.callee_roots || self.moves || self.stack_maps.is_some()
    }

    /// Names the function to which each module's constructor hands the table of its global roots and constant objects:
    /// `void (void *table)`. It runs before `main`, or when a JIT is told to run constructors.
    pub fn with_globals(self, function: impl Into<String>) -> Self {
        Self { globals: Some(function.into()), ..self }
    }

    /// The name of the function that takes a module's table of globals.
    pub fn globals(&self) -> Option<&str> {
        self.globals.as_deref()
    }

    /// The name of the general allocator.
    pub fn allocator(&self) -> &str {
        &self.allocator
    }

    /// The name of the allocator for size classes, and their cells' sizes.
    pub fn size_classes(&self) -> Option<(&str, &[u32])> {
        self.size_classes.as_ref().map(|(function, sizes)| (function.as_str(), sizes.as_slice()))
    }

    /// The inline allocation buffer.
    pub fn bump_pointer(&self) -> Option<BumpPointer> {
        self.bump_pointer
    }

    /// Whether new cells are zero.
    pub fn zeroes_cells(&self) -> bool {
        self.zeroes_cells
    }

    /// What the sizes of cells are multiples of, besides a word.
    pub fn granule(&self) -> Option<u32> {
        self.granule
    }

    /// The header's size.
    pub fn header_words(&self) -> u32 {
        self.header_words
    }

    /// How many of a tag's low bits are the collector's.
    pub fn collector_bits(&self) -> u32 {
        self.collector_bits
    }

    /// What the bits of a reference mean.
    pub fn representation(&self) -> Representation {
        self.representation
    }

    /// How the thread's state is found.
    pub fn thread_state(&self) -> &ThreadState {
        &self.thread_state
    }

    /// The offset of the frame chain in a thread's state.
    pub fn frame_chain(&self) -> u32 {
        self.frame_chain
    }

    /// The write barrier.
    pub fn barrier(&self) -> &WriteBarrier {
        &self.barrier
    }

    /// The safepoint poll.
    pub fn poll(&self) -> &Poll {
        &self.poll
    }

    /// The functions that never collect.
    pub fn leaves(&self) -> &[String] {
        &self.leaves
    }

    pub(crate) fn validate(&self) -> Result<(), DialectError> {
        let require = |holds: bool, name, text: &dyn std::fmt::Debug, requirement| match holds {
            true => Ok(()),
            false => Err(DialectError::InvalidValue { name, text: format!("{text:?}"), requirement }),
        };
        let (collecting, others) = self.symbols();
        let symbols = [collecting.as_slice(), &others].concat();
        for (index, name) in symbols.iter().enumerate() {
            let is_reserved = name.starts_with("llvm.") || name.starts_with("julia.");
            let is_valid = !(name.is_empty() || name.contains('\0') || is_reserved || symbols[..index].contains(name));
            require(
                is_valid,
                "symbol",
                &format_args!("{name}"),
                "a name outside `llvm.` and `julia.`, and another for each allocator, barrier, poll and thread state",
            )?;
        }
        for name in collecting {
            let is_leaf = self.leaves.iter().any(|leaf| leaf == name);
            require(!is_leaf, "leaf", &format_args!("{name}"), "a function that is neither allocator nor poll")?;
        }
        let sizes = self.size_classes().map_or(&[][..], |(_, sizes)| sizes);
        require(sizes.is_sorted_by(|smaller, larger| smaller < larger), "size classes", &sizes, "ascending")?;
        let granule = self.granule.unwrap_or(1);
        require(granule.is_power_of_two() && granule <= 4096, "granule", &granule, "a power of two, at most 4096")?;
        let header = (self.header_words, self.collector_bits);
        require(header.0 <= 512 && header.1 < 32, "header", &header, "at most 512 words and 31 bits")?;
        self.check_representation(8)?;
        let has_age_bits = header.0 >= 1 && header.1 >= 2;
        let needs_age_bits = self.barrier.tests_ages();
        require(has_age_bits || !needs_age_bits, "header", &header, "a tag with two collector bits for this barrier")?;
        self.barrier.validate(self)?;

        self.validate_motion()?;
        if let Some(area @ (offset, _)) = self.argument_area {
            require(offset.is_multiple_of(WIDEST_WORD), "argument area", &area, "one whose offset is a multiple of 8")?;
            if self.thread_state != ThreadState::Argument {
                let (first, second) = ("an argument area", "a thread state that is no argument");
                return Err(DialectError::ConflictingChoices {
                    first,
                    second,
                    remedy: "pass the state, or leave the area out",
                });
            }
        }
        if self.merges_cells && self.bump_pointer.is_none() {
            let remedy = "describe the bump pointer, or leave merging out";
            return Err(DialectError::ConflictingChoices {
                first: "merged allocations",
                second: "no bump pointer",
                remedy,
            });
        }

        let mut offsets = vec![self.frame_chain];
        offsets.extend(self.bump_pointer.iter().flat_map(|bump| [bump.cursor, bump.limit]));
        if let Poll::Flag { offset, .. } | Poll::Page { offset } = self.poll {
            offsets.push(offset);
        }
        let are_distinct = offsets.iter().enumerate().all(|(index, offset)| !offsets[..index].contains(offset));
        require(are_distinct, "offsets", &offsets, "different for the frame chain, the bump pointer and the poll")
    }

    fn validate_motion(&self) -> Result<(), DialectError> {
        let conflict = |first, second, remedy| Err(DialectError::ConflictingChoices { first, second, remedy });
        if self.pins && !self.moves {
            return conflict("pinning", "objects that never move", "say that objects move, or leave pinning out");
        }
        // To LLVM that poll is a read, past which it would keep a slot's old value.
        if self.moves && matches!(self.poll, Poll::Page { .. }) {
            return conflict("moving objects", "a poll that reads a page", "poll with a flag or a call");
        }
        if self.stack_maps.is_some() && matches!(self.poll, Poll::Page { .. }) {
            return conflict("stack maps", "a poll that reads a page", "poll with a flag or a call");
        }
        Ok(())
    }

    /// The symbols that compiled code refers to: the functions that may collect, and the rest.
    fn symbols(&self) -> (Vec<&str>, Vec<&str>) {
        let (mut collecting, mut others) = (vec![self.allocator()], Vec::new());
        collecting.extend(self.size_classes().map(|(function, _)| function));
        if let Poll::Call(function) | Poll::Flag { function, .. } = &self.poll {
            collecting.push(function);
        }
        if let ThreadState::ThreadLocal(name) | ThreadState::Getter(name) = &self.thread_state {
            others.push(name.as_str());
        }
        others.extend(self.barrier.symbols().chain(self.globals()).chain(self.stack_maps()));
        (collecting, others)
    }
}
