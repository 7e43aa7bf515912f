//! Random collectors with every representation, barrier and convention, and how `runtime.c` is told of one.

use juliair_core::dialect::{
    BumpPointer, Collector, Poll, Representation, RuntimeValue, TagSet, ThreadState, WriteBarrier,
};

use super::machines::Machine;
use crate::collectors::Convention;
use crate::dice::Dice;

/// The thread's state has so many fields, eight bytes apart.
const STATE_FIELDS: u32 = 8;
/// Where a barrier's values are, if not in variables. The runtime keeps both places up to date.
const BARRIER_FIELDS: [u32; 2] = [8 * STATE_FIELDS, 8 * STATE_FIELDS + 8];
const ARGUMENT_AREA: u32 = 8 * STATE_FIELDS + 16;
/// A tag is shifted by so many bits, to leave the collector's clear.
pub const TAG_SHIFT: u32 = 4;

pub fn generate(seed: u64, conventions: &[Convention], machine: Machine) -> Collector {
    let word_bytes = machine.word_bytes();
    let dice = &mut Dice::new(seed.rotate_left(32) ^ 0x6c69_7370);
    let mut free: Vec<u32> = (0..STATE_FIELDS).collect();
    let [chain, cursor, limit, flag] = [(); 4].map(|()| 8 * free.swap_remove(dice.below(free.len())));

    let words = representation(dice, word_bytes);
    let alignment = if words.has_floats() { word_bytes } else { word_bytes.max(1 << words.tag_width()) };
    let header_words = alignment / word_bytes * dice.pick(&[1, 1, 2]);
    let barrier = barrier(dice, word_bytes, header_words);
    let fewest_bits = if matches!(barrier, WriteBarrier::Generational(_)) { 2 } else { 0 };
    let states = [
        ThreadState::Argument,
        ThreadState::Getter("rt_get_thread".into()),
        ThreadState::ThreadLocal("rt_thread".into()),
    ];
    let polls = [Poll::None, Poll::Call("rt_poll".into()), Poll::Flag { offset: flag, function: "rt_poll".into() }];
    let mut collector = Collector::new("rt_allocate", dice.pick(&states))
        .with_representation(words)
        .with_header(header_words, dice.pick(&[fewest_bits, TAG_SHIFT]))
        .with_granule(alignment * dice.pick(&[1, 1, 2]))
        .with_barrier(barrier)
        .with_poll(dice.pick(&polls))
        .with_frame_chain_at(chain)
        .with_globals("rt_add_globals");
    if dice.one_in(3) {
        collector = collector.with_size_classes("rt_allocate_in_class", [32, 64]);
    }
    if dice.one_in(2) {
        collector = collector.with_bump_pointer(BumpPointer::new(cursor, limit, dice.pick(&[64, 256])));
    }
    if dice.one_in(2) {
        collector = collector.with_zeroed_cells();
    }
    collector = Convention::pick(dice, conventions).apply(collector);
    if collector.bump_pointer().is_some() && dice.one_in(2) {
        collector = collector.with_merged_allocations();
    }
    if *collector.thread_state() == ThreadState::Argument && !dice.one_in(3) {
        collector = collector.with_argument_area(ARGUMENT_AREA, 256);
    }
    if machine != Machine::Wasm32 && collector.callee_roots_arguments() && dice.one_in(2) {
        collector = collector.with_stack_maps("rt_add_stack_maps");
    }
    collector
}

fn representation(dice: &mut Dice, word_bytes: u32) -> Representation {
    let bits = 1 + dice.below(4) as u32;
    // A word tag for integers, and one or two others for objects.
    let tags = |dice: &mut Dice, mut free: Vec<u32>| {
        let integer_tag = free.swap_remove(dice.below(free.len()));
        (integer_tag, TagSet::of(&[dice.pick(&free), dice.pick(&free)]))
    };
    match dice.below(if word_bytes == 8 { 4 } else { 3 }) {
        0 => Representation::Pointers,
        1 => Representation::SmallIntegers { bits, tag: 1 + dice.below((1 << bits) - 1) as u32 },
        2 => {
            let (integer_tag, object_tags) = tags(dice, (0..1 << bits).collect());
            Representation::Tagged { bits, integer_tag, object_tags }
        }
        _ => {
            let (integer_tag, object_tags) = tags(dice, (1..8).collect());
            Representation::NanBoxed { integer_tag, object_tags }
        }
    }
}

fn barrier(dice: &mut Dice, word_bytes: u32, header_words: u32) -> WriteBarrier {
    let [first, second] = [0, 1].map(|index| {
        let variable = ["rt_first_value", "rt_second_value"][index];
        dice.pick(&[RuntimeValue::Global(variable.into()), RuntimeValue::Thread(BARRIER_FIELDS[index])])
    });
    let largest_young_cell = dice.pick(&[0, 32, 48, 4096]);
    match dice.below(8) {
        0 => WriteBarrier::None,
        1 => WriteBarrier::Generational("rt_remember".into()),
        2 => WriteBarrier::Before("rt_see_store".into()),
        3 => WriteBarrier::After("rt_see_store".into()),
        4 => {
            let (card_bytes, dirty) = (dice.pick(&[16, 32, 512]), dice.pick(&[0, 1, 255]));
            WriteBarrier::CardTable { table: first, card_bytes, dirty, marks_slot: dice.one_in(2), largest_young_cell }
        }
        5 => {
            let (offset, function) = (dice.pick(&[0, header_words * word_bytes]), "rt_remember".into());
            WriteBarrier::LogBit { table: first, bytes_per_bit: word_bytes, offset, function, largest_young_cell }
        }
        6 => WriteBarrier::AddressRange {
            start: first,
            end: second,
            function: "rt_see_store".into(),
            largest_young_cell,
        },
        _ => WriteBarrier::Snapshot { flag: first, function: "rt_shade".into() },
    }
}

/// The numbers of `struct program` in `runtime.c`, in its order.
pub fn describe(seed: u64, collector: &Collector, word_bytes: u32) -> Vec<u32> {
    let words = collector.representation();
    let tag_bits = if words.integer_tag().is_some() { words.tag_width() } else { word_bytes.ilog2() };
    let object_tags = words.object_tags().iter().map(|tag| 1 << tag).sum();
    let (cursor, limit) = collector.bump_pointer().map_or((0, 0), |bump| (bump.cursor(), bump.limit()));
    let flag = if let Poll::Flag { offset, .. } = collector.poll() { *offset } else { u32::MAX };
    let (barrier, details) = match *collector.barrier() {
        WriteBarrier::Generational(_) => (1, [0; 3]),
        WriteBarrier::Before(_) => (2, [0; 3]),
        WriteBarrier::After(_) => (3, [0; 3]),
        WriteBarrier::CardTable { card_bytes, dirty, marks_slot, .. } => {
            (4, [card_bytes, dirty.into(), marks_slot.into()])
        }
        WriteBarrier::LogBit { offset, .. } => (5, [offset, 0, 0]),
        WriteBarrier::AddressRange { .. } => (6, [0; 3]),
        WriteBarrier::Snapshot { .. } => (7, [0; 3]),
        _ => (0, [0; 3]),
    };
    let has = [words.has_floats(), collector.moves_objects(), collector.zeroes_cells()];
    let cells = [collector.header_words(), collector.collector_bits(), collector.granule().unwrap_or(word_bytes)];
    let largest_young_cell = collector.barrier().largest_young_cell().unwrap_or(u32::MAX);
    let rest = [tag_bits, object_tags, collector.frame_chain(), cursor, limit, flag, barrier, largest_young_cell];
    [seed as u32].into_iter().chain(has.map(u32::from)).chain(cells).chain(rest).chain(details).collect()
}
