//! A collector that runs at every safepoint, and knows of old objects only what its barrier has told it.
//!
//! Survivors become old, where they lie or by a copy, so the nursery is what has been allocated since. With a snapshot barrier each
//! safepoint instead ends one marking and starts the next. A full trace then counts what was freed though reachable.
//! Each field is a word, and a tag holds the number of fields above [`TAG_SHIFT`].

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::offset_of;
use std::ptr;

use juliair_gc::{
    BumpPointer, Collector, FrameChain, GlobalTable, Globals, Poll, Representation, RuntimeValue, TagSet, ThreadState,
    WriteBarrier,
};

pub const TAG_SHIFT: u64 = 8;
/// Larger cells are born old, unless the barrier is one that keeps ages in tags.
pub const LARGEST_YOUNG: u32 = 64;

/// In each of these, what is freed reads as no object.
pub const REPRESENTATIONS: [Representation; 3] = [
    Representation::Pointers,
    Representation::Tagged { bits: 3, integer_tag: 1, object_tags: TagSet::of(&[2, 5]) },
    Representation::NanBoxed { integer_tag: 1, object_tags: TagSet::of(&[3]) },
];

const WORDS: usize = 1 << 15;
const FREED: usize = 0xdead_0001;
const CLEAN: u8 = 0xff;
const CARD: usize = 16;

pub fn barriers() -> Vec<WriteBarrier> {
    let field = |offset: usize| RuntimeValue::Thread(offset as u32);
    let (table, global) = (field(offset_of!(Thread, table)), RuntimeValue::Global("table".into()));
    let largest_young_cell = LARGEST_YOUNG;
    let cards = |table, marks_slot| WriteBarrier::CardTable {
        table,
        card_bytes: CARD as u32,
        dirty: 0,
        marks_slot,
        largest_young_cell,
    };
    let (start, end) = (field(offset_of!(Thread, nursery_start)), field(offset_of!(Thread, nursery_end)));
    vec![
        cards(table.clone(), true),
        cards(global.clone(), false),
        WriteBarrier::LogBit { table: global, bytes_per_bit: 8, offset: 0, function: "log".into(), largest_young_cell },
        WriteBarrier::LogBit { table, bytes_per_bit: 8, offset: 8, function: "log".into(), largest_young_cell },
        WriteBarrier::AddressRange { start, end, function: "log_slot".into(), largest_young_cell },
        WriteBarrier::Snapshot { flag: field(offset_of!(Thread, is_marking)), function: "shade".into() },
        WriteBarrier::Generational("log".into()),
        WriteBarrier::Before("log_slot".into()),
        WriteBarrier::After("log_slot".into()),
    ]
}

pub fn collector(barrier: WriteBarrier) -> Collector {
    Collector::new("allocate", ThreadState::Argument)
        .with_frame_chain_at(offset_of!(Thread, frames) as u32)
        .with_header(1, 2)
        .with_poll(Poll::Flag { offset: offset_of!(Thread, must_stop) as u32, function: "stop".into() })
        .with_barrier(barrier)
        .with_globals("add_globals")
}

/// A buffer that is always full, so that the inline path's code is there and every allocation still collects.
pub fn empty_buffer() -> BumpPointer {
    BumpPointer::new(offset_of!(Thread, buffer) as u32, offset_of!(Thread, buffer) as u32 + 8, LARGEST_YOUNG)
}

#[repr(C)]
pub struct Thread {
    pub table: Cell<usize>,
    nursery_start: Cell<usize>,
    nursery_end: usize,
    pub frames: FrameChain,
    buffer: [usize; 2],
    is_marking: Cell<bool>,
    must_stop: bool,
    representation: Representation,
    pub globals: Globals,
    pub heap: RefCell<Heap>,
}

#[derive(Default)]
pub struct Heap {
    /// How often a reachable object was found to have been freed.
    pub lost: usize,
    pub polls: usize,
    pub allocations: usize,
    pub barrier_calls: usize,
    /// Whether a snapshot collector never marks.
    pub is_idle: bool,
    /// Whether survivors leave the nursery.
    moves: bool,
    pub tables: Vec<*mut GlobalTable>,
    pub live: BTreeSet<usize>,
    barrier: WriteBarrier,
    /// The next free address of the old space and of the nursery.
    cursors: [usize; 2],
    /// Slots that a barrier has reported.
    slots: Vec<usize>,
    /// Objects that marking starts from.
    grey: Vec<usize>,
    _memory: Vec<usize>,
    side_table: Vec<u8>,
}

thread_local!(pub static CURRENT: Cell<*const Thread> = const { Cell::new(ptr::null()) });

/// The word at an address of the heap, of a global or of a constant.
pub fn word<'a>(address: usize) -> &'a Cell<usize> {
    // SAFETY: the callers pass no other address, and nothing is given back before a test ends.
    unsafe { &*ptr::with_exposed_provenance(address) }
}

fn slots_of(object: usize) -> impl Iterator<Item = usize> {
    (0..word(object - 8).get() >> TAG_SHIFT).map(move |index| object + 8 * index)
}

impl Thread {
    pub fn new(collector: &Collector) -> Box<Self> {
        let (barrier, moves) = (collector.barrier().clone(), collector.moves_objects());
        let mut memory = vec![FREED; WORDS];
        let start = memory.as_mut_ptr().expose_provenance().next_multiple_of(64);
        let is_cards = matches!(barrier, WriteBarrier::CardTable { .. });
        let mut side_table = vec![if is_cards { CLEAN } else { 0 }; WORDS];
        let table = side_table.as_mut_ptr().expose_provenance().wrapping_sub(start / if is_cards { CARD } else { 64 });
        let nursery = start + 4 * WORDS;
        Box::new(Self {
            table: table.into(),
            nursery_start: nursery.into(),
            nursery_end: start + 7 * WORDS,
            frames: FrameChain::new(),
            buffer: [0; 2],
            is_marking: false.into(),
            must_stop: true,
            representation: collector.representation(),
            globals: Globals::new(),
            heap: Heap { barrier, moves, cursors: [start, nursery], _memory: memory, side_table, ..Heap::default() }
                .into(),
        })
    }

    /// The address of the fields of the object that a word is, if it is one in the heap.
    fn object(&self, word: usize) -> Option<usize> {
        let fields = self.representation.object(ptr::without_provenance_mut(word))?;
        (!self.globals.is_constant(fields.as_ptr())).then(|| fields.addr().get())
    }

    fn entry(&self, index: usize) -> &Cell<u8> {
        // SAFETY: the table covers the heap.
        unsafe { &*ptr::with_exposed_provenance(self.table.get().wrapping_add(index)) }
    }

    /// The byte and the bit, as MMTk finds them in its side metadata.
    fn log_bit(&self, object: usize, offset: u32) -> (&Cell<u8>, u8) {
        let address = object - 8 + offset as usize;
        (self.entry(address >> 3 >> 3), 1 << ((address >> 3) & 7))
    }

    fn make_old(&self, object: usize, barrier: &WriteBarrier) {
        match *barrier {
            WriteBarrier::Generational(_) => word(object - 8).update(|tag| tag | 0b11),
            WriteBarrier::LogBit { offset, .. } => {
                let (byte, bit) = self.log_bit(object, offset);
                byte.update(|bits| bits | bit);
            }
            _ => {}
        }
    }

    fn root_slots(&self) -> Vec<usize> {
        // SAFETY: the thread is at a safepoint.
        let in_frames = unsafe { self.frames.slots() }.map(|slot| slot.as_ptr().expose_provenance());
        in_frames.chain(self.global_slots()).collect()
    }

    pub fn global_slots(&self) -> impl Iterator<Item = usize> {
        // SAFETY: the one thread is at a safepoint.
        unsafe { self.globals.slots() }.map(|slot| slot.as_ptr().expose_provenance())
    }

    fn roots(&self) -> Vec<usize> {
        self.root_slots().into_iter().map(|slot| word(slot).get()).collect()
    }

    /// The objects that `pending` reaches through those that `enters` accepts.
    fn trace(&self, mut pending: Vec<usize>, mut enters: impl FnMut(usize) -> bool) -> BTreeSet<usize> {
        let mut marked = BTreeSet::new();
        while let Some(value) = pending.pop() {
            if let Some(object) = self.object(value).filter(|&object| marked.insert(object) && enters(object)) {
                pending.extend(slots_of(object).map(|slot| word(slot).get()));
            }
        }
        marked
    }

    fn collect(&self) {
        let heap = &mut *self.heap.borrow_mut();
        let is_young = |object: usize| object - 8 >= self.nursery_start.get();
        let dead: Vec<usize> = if matches!(heap.barrier, WriteBarrier::Snapshot { .. }) {
            let marked = self.trace(std::mem::take(&mut heap.grey), |it| heap.live.contains(&it) && !is_young(it));
            let is_dead = |object: &usize| self.is_marking.get() && !is_young(*object) && !marked.contains(object);
            let dead = heap.live.iter().copied().filter(is_dead).collect();
            heap.grey = self.roots();
            self.is_marking.set(!heap.is_idle);
            dead
        } else {
            if let WriteBarrier::CardTable { marks_slot, .. } = heap.barrier {
                for &object in heap.live.iter().filter(|&&object| !is_young(object)) {
                    let is_dirty =
                        |&slot: &usize| self.entry(if marks_slot { slot } else { object - 8 } / CARD).get() == 0;
                    heap.slots.extend(slots_of(object).filter(is_dirty));
                }
                heap.side_table.fill(CLEAN);
            }
            let remembered = heap.slots.iter().map(|&slot| word(slot).get());
            let has_ages = heap.barrier != WriteBarrier::None;
            let may_die = |object: usize| !has_ages || is_young(object);
            let pending = self.roots().into_iter().chain(remembered).collect();
            let marked = self.trace(pending, |object| heap.live.contains(&object) && may_die(object));
            heap.live.iter().copied().filter(|&object| may_die(object) && !marked.contains(&object)).collect()
        };
        for object in dead {
            heap.live.remove(&object);
            slots_of(object).for_each(|slot| word(slot).set(FREED));
        }
        let reported = std::mem::take(&mut heap.slots);
        if heap.moves && !matches!(heap.barrier, WriteBarrier::Snapshot { .. }) {
            let may_move = |object: &usize| heap.barrier == WriteBarrier::None || is_young(*object);
            self.evacuate(heap.live.iter().copied().filter(may_move).collect(), reported, heap);
        }
        heap.live.iter().for_each(|&object| self.make_old(object, &heap.barrier));
        self.nursery_start.set(heap.cursors[1]);
        heap.lost += self.trace(self.roots(), |object| heap.live.contains(&object)).difference(&heap.live).count();
    }

    /// Copies `survivors` to the old space, and updates the roots, their own fields, and no other slots but `reported`.
    fn evacuate(&self, survivors: Vec<usize>, reported: Vec<usize>, heap: &mut Heap) {
        let mut moved = BTreeMap::new();
        for &old in &survivors {
            moved.insert(old, heap.cursors[0] + 8);
            heap.cursors[0] += 8 + 8 * slots_of(old).count();
        }
        let fields = survivors.iter().flat_map(|&object| slots_of(object));
        for slot in self.root_slots().into_iter().chain(reported).chain(fields) {
            if let Some((old, new)) = self.object(word(slot).get()).and_then(|old| moved.get_key_value(&old)) {
                word(slot).update(|value| value - old + new);
            }
        }
        for (old, new) in moved {
            word(new - 8).set(word(old - 8).get());
            slots_of(old).for_each(|field| word(field - old + new).set(word(field).replace(FREED)));
            heap.live.remove(&old);
            heap.live.insert(new);
        }
    }
}

pub extern "C" fn allocate(thread: &Thread, bytes: usize, _tag: usize) -> usize {
    thread.collect();
    let heap = &mut *thread.heap.borrow_mut();
    let is_young = heap.barrier.largest_young_cell().is_none() || bytes <= LARGEST_YOUNG as usize;
    let cell = heap.cursors[usize::from(is_young)];
    heap.cursors[usize::from(is_young)] += bytes;
    assert!(heap.cursors[1] < thread.nursery_end);
    heap.allocations += 1;
    heap.live.insert(cell + 8);
    if !is_young {
        thread.make_old(cell + 8, &heap.barrier);
    }
    cell
}

pub extern "C" fn stop(thread: &Thread) {
    thread.heap.borrow_mut().polls += 1;
    thread.collect();
}

/// Collects, and returns its argument in a way that no optimiser sees through.
pub extern "C" fn collect(thread: &Thread, object: usize) -> usize {
    thread.frames.with_roots([ptr::with_exposed_provenance_mut(object)], |[root]| {
        thread.collect();
        root.get().addr()
    })
}

pub extern "C" fn log(thread: &Thread, parent: usize) {
    let heap = &mut *thread.heap.borrow_mut();
    heap.barrier_calls += 1;
    heap.slots.extend(slots_of(parent));
    if let WriteBarrier::LogBit { offset, .. } = heap.barrier {
        let (byte, bit) = thread.log_bit(parent, offset);
        byte.update(|bits| bits & !bit);
    }
}

pub extern "C" fn log_slot(thread: &Thread, parent: usize, slot: usize, child: usize) {
    let heap = &mut *thread.heap.borrow_mut();
    assert!(slots_of(parent).any(|own| own == slot));
    assert!(heap.barrier.precedes_store() || word(slot).get() == child);
    heap.barrier_calls += 1;
    heap.slots.push(slot);
}

pub extern "C" fn shade(thread: &Thread, old: usize) {
    let heap = &mut *thread.heap.borrow_mut();
    assert!(thread.is_marking.get() && heap.live.contains(&thread.object(old).unwrap()));
    heap.barrier_calls += 1;
    heap.grey.push(old);
}

pub extern "C" fn add_globals(table: *mut GlobalTable) {
    // SAFETY: the test has set its thread, and keeps the module loaded for as long as it collects.
    unsafe {
        let thread = &*CURRENT.get();
        thread.globals.add(table);
        thread.heap.borrow_mut().tables.push(table);
    }
}
