//! Following references: moving or marking each object that is reached, and updating the slot that led there.
//!
//! The work list is a stack of slots, so objects are copied in the order of a depth-first walk, in which programs tend to
//! read them. A pinned young object is forwarded to itself while this runs.

use std::alloc::handle_alloc_error;
use std::ops::Range;

use juliair_runtime::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::heap::Shared;
use crate::identity::{YoungHashes, mix};
use crate::object::{COLOUR, FORWARDED, Geometry, HASH_FOLLOWS, HASHED, Layout, WORD, Young, pointer, read, write};
use crate::spaces::{BlockState, LARGEST_CELL_IN_BLOCK, Spaces};

/// An array with more bytes of references is followed in parts, which keeps the stack short.
const LONGEST_RUN: usize = 256 * WORD;
/// How many slots ahead an object is fetched into the cache.
const PREFETCH_DISTANCE: usize = 8;

/// `MAJOR` says whether old objects are traced too, and `PLAIN` that the geometry [is plain](Geometry::is_plain).
pub(super) struct Tracer<'a, const MAJOR: bool, const PLAIN: bool> {
    geometry: Geometry,
    pub(super) young: Young,
    /// The colour of what has been reached.
    colour: usize,
    spaces: &'a mut Spaces,
    hashes: &'a YoungHashes,
    /// The free part of the block that is being filled.
    room: Range<usize>,
    /// Slots of objects that have been reached, each with an object that may not have been.
    stack: Vec<usize>,
    /// The rest of long arrays.
    runs: Vec<Range<usize>>,
    /// The pinned young objects, with their tags.
    pinned: Vec<(usize, usize)>,
    /// Ephemerons that have been reached, and whose keys are to be looked at.
    pub(super) ephemerons: Vec<usize>,
    /// Those whose keys have not been reached, by the key's address.
    pub(super) waiting: FxHashMap<usize, Vec<usize>>,
    /// Whether each object that is reached must be [noted](Tracer::note).
    pub(super) is_watching: bool,
    outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) copied_bytes: usize,
    /// The objects that stay in the nursery, in ascending order, with the sizes of their cells.
    pub(super) staying: Vec<(usize, usize)>,
    /// The slots of old objects that hold one of those.
    pub(super) remembered: Vec<usize>,
    /// On request, every other object that was reached.
    pub(super) survivors: Option<FxHashSet<usize>>,
}

#[inline(always)]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it reads nothing, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch(pointer(address).cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: it reads nothing.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

// Each unsafe method needs the same: no thread is running, and each word or slot that it is given is of a live object or
// a root.
impl<'a, const MAJOR: bool, const PLAIN: bool> Tracer<'a, MAJOR, PLAIN> {
    pub(super) fn new(
        shared: &Shared,
        spaces: &'a mut Spaces,
        colour: usize,
        hashes: &'a YoungHashes,
        records_survivors: bool,
    ) -> Self {
        Self {
            geometry: shared.geometry,
            young: shared.young,
            colour,
            room: spaces.blocks.room.clone(),
            spaces,
            hashes,
            stack: Vec::new(),
            runs: Vec::new(),
            pinned: Vec::new(),
            ephemerons: Vec::new(),
            waiting: FxHashMap::default(),
            is_watching: records_survivors,
            outcome: Outcome { survivors: records_survivors.then(FxHashSet::default), ..Outcome::default() },
        }
    }

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        if PLAIN { Geometry::PLAIN } else { self.geometry }
    }

    /// The address of `word`'s object, if this collection decides whether that lives.
    #[inline(always)]
    pub(super) fn concerns(&self, word: usize) -> Option<usize> {
        let geometry = self.geometry();
        if MAJOR || self.young.has_object(geometry.untagged(word)) { geometry.object(word) } else { None }
    }

    /// Whether the object at `address`, which this collection [concerns](Tracer::concerns), is known to live.
    pub(super) unsafe fn is_reached(&self, address: usize) -> bool {
        // SAFETY: see above.
        let colour = unsafe { read(address - WORD) } & COLOUR;
        colour == FORWARDED || !self.young.has_object(address) && colour != self.colour ^ COLOUR
    }

    /// Keeps the objects of `words` alive and in place. This must come first.
    pub(super) unsafe fn pin(&mut self, words: Vec<usize>) {
        let mut addresses: Vec<_> = words.into_iter().filter_map(|word| self.concerns(word)).collect();
        addresses.sort_unstable();
        addresses.dedup();
        let (young, old): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|&it| self.young.has_object(it));
        // SAFETY: see above. An old object that is not large is in a block.
        unsafe {
            for address in young {
                let tag = read(address - WORD);
                self.pinned.push((address, tag));
                write(address - WORD, address | FORWARDED);
                self.push_references(address, tag, self.geometry().layout(address, tag));
            }
            for &address in &old {
                let tag = read(address - WORD);
                if tag & COLOUR != 0 && self.geometry().layout(address, tag).bytes <= LARGEST_CELL_IN_BLOCK {
                    (*BlockState::of(address - WORD)).is_evacuated = false;
                }
            }
            old.into_iter().for_each(|address| _ = self.reach(address));
        }
    }

    /// Returns what the root is to hold.
    #[inline]
    pub(super) unsafe fn reach_from_root(&mut self, word: usize) -> usize {
        // SAFETY: see above.
        self.concerns(word).map_or(word, |address| unsafe { self.reach_all_from(word, address) })
    }

    #[inline(never)]
    unsafe fn reach_all_from(&mut self, word: usize, address: usize) -> usize {
        // SAFETY: see above.
        unsafe {
            let moved = self.reach(address);
            self.drain();
            self.geometry().relocate(word, moved)
        }
    }

    /// A slot may be there twice, so each is done before the next is read.
    pub(super) unsafe fn follow_remembered(&mut self, slots: &[usize]) {
        // SAFETY: see above. An old object that has died is still whole during a minor collection.
        unsafe {
            for (index, &slot) in slots.iter().enumerate() {
                if let Some(&later) = slots.get(index + 2 * PREFETCH_DISTANCE) {
                    prefetch(later);
                    prefetch(self.geometry().untagged(read(slots[index + PREFETCH_DISTANCE])).wrapping_sub(WORD));
                }
                self.push(slot);
                self.drain();
            }
        }
    }

    /// Adds `slot` to the work, if it needs any.
    #[inline(always)]
    pub(super) unsafe fn push(&mut self, slot: usize) {
        // SAFETY: see above.
        if let Some(address) = self.concerns(unsafe { read(slot) }) {
            if !MAJOR {
                prefetch(address - WORD);
            }
            self.stack.push(slot);
        }
    }

    /// Does all the work there is.
    #[inline(never)]
    pub(super) unsafe fn drain(&mut self) {
        // SAFETY: see above.
        unsafe {
            loop {
                if MAJOR {
                    self.drain_through_queue();
                } else {
                    while let Some(slot) = self.stack.pop() {
                        self.update(slot);
                    }
                }
                let Some(run) = self.runs.pop() else { return };
                let middle = run.end.min(run.start + LONGEST_RUN);
                if middle < run.end {
                    self.runs.push(middle..run.end);
                }
                self.push_all(run.start..middle);
            }
        }
    }

    /// Old objects are rarely in the cache. A slot waits in a short queue while its object is fetched.
    #[inline(always)]
    unsafe fn drain_through_queue(&mut self) {
        let (mut queue, mut first, mut end) = ([0; PREFETCH_DISTANCE], 0, 0);
        // SAFETY: see above.
        unsafe {
            loop {
                while end - first < PREFETCH_DISTANCE
                    && let Some(slot) = self.stack.pop()
                {
                    prefetch(self.geometry().untagged(read(slot)) - WORD);
                    queue[end % PREFETCH_DISTANCE] = slot;
                    end += 1;
                }
                if first == end {
                    return;
                }
                self.update(queue[first % PREFETCH_DISTANCE]);
                first += 1;
            }
        }
    }

    #[inline(always)]
    unsafe fn update(&mut self, slot: usize) {
        // SAFETY: see above.
        unsafe {
            let word = read(slot);
            let address = self.geometry().untagged(word);
            let moved = self.reach(address);
            if moved != address {
                write(slot, self.geometry().relocate(word, moved));
            } else if self.young.has_object(address) && !self.young.has_slot(slot) {
                self.outcome.remembered.push(slot);
            }
        }
    }

    /// Returns where the object is from now on.
    #[inline(always)]
    unsafe fn reach(&mut self, address: usize) -> usize {
        // SAFETY: see above.
        unsafe {
            let tag = read(address - WORD);
            if tag & COLOUR == FORWARDED {
                return tag & !FORWARDED;
            }
            let is_young = !MAJOR || self.young.has_object(address);
            if !is_young && tag & COLOUR != self.colour ^ COLOUR {
                return address;
            }
            let layout = self.geometry().layout(address, tag);
            let moved = if is_young || self.count_in_block(address, tag, layout.bytes) {
                self.copy(address, tag, layout.bytes)
            } else {
                write(address - WORD, tag ^ COLOUR);
                address
            };
            if self.is_watching {
                self.note(address, moved);
            }
            self.push_references(moved, tag, layout);
            moved
        }
    }

    /// Returns whether the old object must move.
    #[inline(always)]
    unsafe fn count_in_block(&self, address: usize, tag: usize, bytes: usize) -> bool {
        if bytes > LARGEST_CELL_IN_BLOCK {
            return false;
        }
        // SAFETY: an old object that is not large is in a block.
        let state = unsafe { &mut *BlockState::of(address - WORD) };
        state.live_bytes += (bytes + if tag & HASH_FOLLOWS == 0 { 0 } else { self.geometry().granule }) as u32;
        state.is_evacuated
    }

    #[inline(always)]
    unsafe fn copy(&mut self, address: usize, tag: usize, bytes: usize) -> usize {
        let header = self.geometry().granule;
        // SAFETY: see above. The new cell is as large as the old.
        unsafe {
            if tag & HASHED != 0 || bytes > 16 * WORD || bytes > self.room.end - self.room.start {
                return self.copy_slowly(address, tag, bytes);
            }
            let moved = self.room.start + header;
            self.room.start += bytes;
            self.outcome.copied_bytes += bytes;
            let mut offset = 0;
            while offset < bytes - header {
                // Volatile, or this would become a call of `memcpy`, which is slower on so few words.
                write(moved + offset, pointer(address + offset).cast::<usize>().read_volatile());
                offset += WORD;
            }
            write(moved - WORD, tag & !COLOUR | self.colour);
            write(address - WORD, moved | FORWARDED);
            moved
        }
    }

    #[inline(never)]
    unsafe fn copy_slowly(&mut self, address: usize, mut tag: usize, bytes: usize) -> usize {
        let header = self.geometry().granule;
        let with_hash = bytes + if tag & HASHED == 0 { 0 } else { header };
        let cell = if bytes > LARGEST_CELL_IN_BLOCK {
            let cell = self.spaces.large.allocate(with_hash);
            cell.unwrap_or_else(|| handle_alloc_error(std::alloc::Layout::array::<u8>(with_hash).expect("it is young")))
        } else {
            if with_hash > self.room.end - self.room.start {
                self.spaces.blocks.room = self.room.clone();
                self.spaces.blocks.open();
                self.room = self.spaces.blocks.room.clone();
            }
            self.room.start += with_hash;
            self.room.start - with_hash
        };
        let (moved, fields) = (cell + header, bytes - header);
        self.outcome.copied_bytes += bytes;
        // SAFETY: see above. The new cell has room for the fields, and for the hash if there is one.
        unsafe {
            pointer(moved).copy_from_nonoverlapping(pointer(address), fields);
            if tag & HASHED != 0 {
                let hash = match (tag & HASH_FOLLOWS, self.young.has_object(address)) {
                    (0, true) => self.hashes.of(address),
                    (0, false) => mix(address),
                    _ => read(address + fields),
                };
                write(moved + fields, hash);
                tag |= HASH_FOLLOWS;
            }
            write(moved - WORD, tag & !COLOUR | self.colour);
            write(address - WORD, moved | FORWARDED);
        }
        moved
    }

    #[inline(always)]
    unsafe fn push_references(&mut self, address: usize, tag: usize, Layout { references, .. }: Layout) {
        let slots = address + references.start..address + references.end;
        if Kind::from_tag(tag as u64).of_small_record().is_none() {
            if Kind::from_tag(tag as u64) == Kind::WEAK {
                self.ephemerons.push(address);
            }
            if slots.len() > LONGEST_RUN {
                return self.runs.push(slots);
            }
        }
        // SAFETY: see above.
        unsafe { self.push_all(slots) }
    }

    /// The first is on top afterwards.
    #[inline(always)]
    unsafe fn push_all(&mut self, slots: Range<usize>) {
        let mut slot = slots.end;
        while slot > slots.start {
            slot -= WORD;
            // SAFETY: see above.
            unsafe { self.push(slot) };
        }
    }

    /// Wakes the ephemerons whose key has just been reached, so that a chain of them takes linear time.
    #[cold]
    fn note(&mut self, address: usize, moved: usize) {
        self.ephemerons.extend(self.waiting.remove(&address).into_iter().flatten());
        if let Some(survivors) = &mut self.outcome.survivors {
            survivors.insert(moved);
        }
    }

    pub(super) unsafe fn finish(mut self) -> Outcome {
        self.spaces.blocks.room = self.room.clone();
        for &(address, tag) in &self.pinned {
            // SAFETY: see above.
            unsafe {
                write(address - WORD, tag);
                self.outcome.staying.push((address, self.geometry().layout(address, tag).bytes));
            }
        }
        self.outcome
    }
}
