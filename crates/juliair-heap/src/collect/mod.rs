//! Collections. They run on the thread that needs one, while the others are parked.
//!
//! A *minor* collection copies what is alive in the nursery to the old spaces, starting from the `roots` and from the slots
//! that the barrier has remembered. A *major* one starts from the roots alone, and also marks or evacuates the old objects.
//! The `tracer` does both, `weak` then decides on ephemerons and finalizers, and `policy` says when and how much. Under
//! stress, `verify` comes first.

mod policy;
mod roots;
mod tracer;
mod verify;
mod weak;

use std::time::Instant;

use rustc_hash::FxHashSet;

use self::policy::Policy;
use self::roots::Roots;
use self::tracer::Tracer;
use crate::heap::Shared;
use crate::object::{COLOUR, HASHED, WORD, read, write};
use crate::spaces::{Blocks, Evacuation, Grant, LARGEST_YOUNG_CELL, Large, Nursery, Spaces};
use crate::{Statistics, Thread, lock};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// A minor collection, or a major one if that is due.
    AsNeeded,
    /// All that can be done to free memory.
    Compacting,
}

/// The spaces, and what is kept from one collection to the next.
pub(crate) struct Memory {
    pub(crate) spaces: Spaces,
    /// That of every old object but the large ones that have none yet.
    pub(crate) colour: usize,
    /// The slots that threads had remembered when they left, and those of old objects that hold a pinned young one.
    remembered: Vec<usize>,
    policy: Policy,
    statistics: Statistics,
    /// Under stress, the objects that the last collection left in blocks.
    survivors: Option<FxHashSet<usize>>,
}

impl Memory {
    pub(crate) fn new(limit: Option<usize>, is_stressed: bool) -> Option<Self> {
        let (nursery, blocks) = (Nursery::new(is_stressed)?, Blocks::new(is_stressed));
        let mut memory = Self {
            spaces: Spaces { nursery, blocks, large: Large::default() },
            colour: 1,
            remembered: Vec::new(),
            policy: Policy::new(limit),
            statistics: Statistics::default(),
            survivors: is_stressed.then(FxHashSet::default),
        };
        memory.spaces.nursery.resize(memory.policy.nursery_bytes(0, 1, false), 1);
        Some(memory)
    }

    pub(crate) fn statistics(&self) -> Statistics {
        let heap_bytes = self.spaces.old_bytes() + self.spaces.nursery.size();
        Statistics {
            allocated_bytes: self.statistics.allocated_bytes + self.spaces.nursery.taken() as u64,
            heap_bytes,
            peak_bytes: self.statistics.peak_bytes.max(heap_bytes),
            ..self.statistics
        }
    }

    /// Room for a cell of `thread`'s, or `None` if a collection must come first.
    pub(crate) fn take(&mut self, thread: &Thread, bytes: usize, has_collected: bool) -> Option<Grant> {
        if bytes <= LARGEST_YOUNG_CELL {
            self.spaces.nursery.hand_back(thread.drop_buffer());
            return self.spaces.nursery.take(bytes).map(Grant::Buffer);
        }
        let old_bytes = self.spaces.old_bytes().saturating_add(bytes);
        if !self.policy.allows(old_bytes) || !has_collected && self.policy.is_major_due(old_bytes) {
            return None;
        }
        let cell = self.spaces.large.allocate(bytes)?;
        self.statistics.allocated_bytes += bytes as u64;
        Some(Grant::Large(cell))
    }

    /// Keeps what is still needed of a thread that leaves.
    pub(crate) fn take_over(&mut self, thread: &Thread) {
        self.spaces.nursery.hand_back(thread.drop_buffer());
        thread.drain_remembered(|slots| self.remembered.extend(slots));
    }

    /// `threads` are all there are, and at safepoints. One of them is about to allocate `wanted` bytes.
    pub(crate) fn collect(&mut self, shared: &Shared, threads: &[&Thread], effort: Effort, wanted: usize) {
        let start = (!cfg!(target_family = "wasm")).then(Instant::now);
        let allocating = threads.iter().filter(|thread| thread.limit.get() != 0).count().max(1);
        threads.iter().for_each(|thread| self.spaces.nursery.hand_back(thread.drop_buffer()));
        self.statistics = self.statistics();

        let mut roots = Roots::lock(shared, threads);
        let large = if wanted > LARGEST_YOUNG_CELL { wanted } else { 0 };
        if self.survivors.is_some() {
            verify::heap(shared, self, &mut roots);
            self.trace::<false>(shared, &mut roots);
            self.collect_all(shared, &mut roots, Evacuation::All);
        } else if effort == Effort::Compacting {
            // The first finds out which blocks are worth emptying.
            self.collect_all(shared, &mut roots, Evacuation::Sparse);
            self.collect_all(shared, &mut roots, Evacuation::Loose);
            self.spaces.blocks.trim(0);
            self.spaces.large.trim();
        } else if self.policy.is_major_due(self.spaces.old_bytes().saturating_add(large)) {
            self.collect_all(shared, &mut roots, Evacuation::Sparse);
        } else {
            let allocated = self.spaces.nursery.taken();
            let work = self.trace::<false>(shared, &mut roots);
            self.policy.note_minor(allocated, work, allocating);
            self.statistics.minor_collections += 1;
        }
        let size = self.policy.nursery_bytes(self.spaces.old_bytes(), allocating, effort == Effort::Compacting);
        self.spaces.nursery.resize(size, allocating);

        let pause = start.map(|start| start.elapsed()).unwrap_or_default();
        self.statistics.total_pause += pause;
        self.statistics.longest_pause = self.statistics.longest_pause.max(pause);
    }

    fn collect_all(&mut self, shared: &Shared, roots: &mut Roots<'_>, evacuation: Evacuation) {
        let tag_of = |cell: usize| cell + shared.geometry.granule - WORD;
        for tag in self.spaces.large.cells().map(tag_of) {
            // SAFETY: no thread is running, so each large cell has its tag.
            unsafe { write(tag, read(tag) | self.colour) };
        }
        self.colour ^= COLOUR;
        self.spaces.blocks.condemn(evacuation);
        self.trace::<true>(shared, roots);
        self.statistics.peak_bytes = self.statistics().peak_bytes;

        let Spaces { blocks, large, .. } = &mut self.spaces;
        let before = blocks.bytes() + large.bytes();
        // SAFETY: the tracer has given each live object the new colour, and counted or moved it.
        let live = unsafe {
            large.sweep(self.survivors.is_some(), |cell| read(tag_of(cell)) & COLOUR == self.colour);
            blocks.sweep() + large.bytes()
        };
        let growth = self.policy.note_major(live, blocks.bytes() + large.bytes());
        blocks.trim(growth);
        // Besides large objects, the allocator has what the work lists of a larger heap needed.
        if before.saturating_sub(blocks.bytes() + large.bytes()) > 4 * growth {
            large.trim();
        }
        self.statistics.live_bytes = live;
        self.statistics.major_collections += 1;
    }

    /// Empties the nursery. Returns a measure of the work, in bytes.
    fn trace<const MAJOR: bool>(&mut self, shared: &Shared, roots: &mut Roots<'_>) -> usize {
        if shared.geometry.is_plain() {
            self.trace_as::<MAJOR, true>(shared, roots)
        } else {
            self.trace_as::<MAJOR, false>(shared, roots)
        }
    }

    fn trace_as<const MAJOR: bool, const PLAIN: bool>(&mut self, shared: &Shared, roots: &mut Roots<'_>) -> usize {
        let mut hashes = lock(&shared.young_hashes);
        let records_survivors = MAJOR && self.survivors.is_some();
        let mut tracer = Tracer::<MAJOR, PLAIN>::new(shared, &mut self.spaces, self.colour, &hashes, records_survivors);
        let mut slots = 0;
        // SAFETY: no thread is running, and the roots and remembered slots hold only words of this heap.
        let outcome = unsafe {
            tracer.pin(roots.pinned());
            roots.update(|word| {
                slots += 1;
                tracer.reach_from_root(word)
            });
            let mut follow = |remembered: &[usize]| {
                if !MAJOR {
                    tracer.follow_remembered(remembered);
                }
            };
            follow(&self.remembered);
            roots.threads.iter().for_each(|thread| thread.drain_remembered(&mut follow));
            tracer.drain();
            weak::process(&mut tracer, &mut roots.finalizers);
            tracer.finish()
        };
        let cell_of = |&(address, bytes): &(usize, usize)| {
            let cell = address - shared.geometry.granule;
            cell..cell + bytes
        };
        // SAFETY: the pinned objects have their tags back, and all others have left.
        unsafe {
            hashes.advance(outcome.staying.iter().map(|it| it.0).filter(|address| read(address - WORD) & HASHED != 0));
            self.spaces.nursery.empty(outcome.staying.iter().map(cell_of).collect());
        }
        self.remembered = outcome.remembered;
        if records_survivors {
            self.survivors = outcome.survivors;
        }
        self.statistics.copied_bytes += outcome.copied_bytes as u64;
        outcome.copied_bytes + slots * 2 * WORD
    }
}
