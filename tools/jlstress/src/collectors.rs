//! Random descriptions of a custom collector, each of which the test runtime can play.

use clap::ValueEnum;
use juliair_core::dialect::{BumpPointer, Collector, Poll, ThreadState, WriteBarrier};

use crate::dice::Dice;
use crate::runtime::custom::{
    ALLOCATOR, BARRIER, CLASS_ALLOCATOR, GETTER, GLANCE, MOST_COLLECTOR_BITS, POLL, STATE_WORDS, THREAD_LOCAL,
};

/// Who roots an argument, and whether objects move.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Convention {
    /// Nothing moves, and callers root
    Caller,
    /// Nothing moves, and callees root
    Callee,
    /// Every object moves at every safepoint
    Moving,
    /// The same, but for those that are pinned
    Pinning,
}

impl Convention {
    /// One of `choices`, or any if that is empty.
    pub fn pick(dice: &mut Dice, choices: &[Self]) -> Self {
        let all = [Self::Caller, Self::Caller, Self::Callee, Self::Moving, Self::Pinning];
        dice.pick(if choices.is_empty() { &all } else { choices })
    }

    pub fn apply(self, collector: Collector) -> Collector {
        match self {
            Self::Caller => collector,
            Self::Callee => collector.with_callee_rooted_arguments(),
            Self::Moving => collector.with_moving_objects(),
            Self::Pinning => collector.with_moving_objects().with_pinning(),
        }
    }
}

/// The collector of this seed, with one of `conventions`, or any if that is empty.
pub fn generate(seed: u64, conventions: &[Convention]) -> Collector {
    // The program's own choices start from the seed too.
    let mut dice = Dice::new(seed.rotate_left(32) ^ 0x636f_6c6c);
    let mut free_words: Vec<u32> = (0..STATE_WORDS).collect();
    let [chain, cursor, limit, poll] = [(); 4].map(|()| 8 * free_words.swap_remove(dice.below(free_words.len())));

    let states =
        [ThreadState::Argument, ThreadState::Getter(GETTER.into()), ThreadState::ThreadLocal(THREAD_LOCAL.into())];
    let barrier = dice.pick(&[
        WriteBarrier::None,
        WriteBarrier::Generational(BARRIER.into()),
        WriteBarrier::Generational(BARRIER.into()),
        WriteBarrier::Before(BARRIER.into()),
        WriteBarrier::After(BARRIER.into()),
    ]);
    let flag = Poll::Flag { offset: poll + dice.below(8) as u32, function: POLL.into() };
    let poll = dice.pick(&[Poll::None, Poll::Call(POLL.into()), flag, Poll::Page { offset: poll }]);
    let (words, bits) = match barrier {
        WriteBarrier::Generational(_) => (dice.pick(&[1, 1, 2, 3]), dice.pick(&[2, 3, MOST_COLLECTOR_BITS])),
        _ => (dice.pick(&[0, 1, 1, 2, 3]), dice.pick(&[0, 1, 2, MOST_COLLECTOR_BITS])),
    };
    let mut collector = Collector::new(ALLOCATOR, dice.pick(&states))
        .with_barrier(barrier)
        .with_poll(poll)
        .with_header(words, bits)
        .with_frame_chain_at(chain);

    if dice.one_in(2) {
        let sizes = [8, 16, 24, 32, 48, 56, 64, 80, 128, 2560].into_iter().filter(|_| dice.one_in(2));
        collector = collector.with_size_classes(CLASS_ALLOCATOR, sizes);
    }
    if dice.one_in(2) {
        collector = collector.with_bump_pointer(BumpPointer::new(cursor, limit, dice.pick(&[24, 64, 256, 4096])));
    }
    if dice.one_in(2) {
        collector = collector.with_granule(dice.pick(&[1, 8, 16, 32, 128]));
    }
    if dice.one_in(2) {
        collector = collector.with_zeroed_cells();
    }
    if dice.one_in(2) {
        collector = collector.with_leaves([GLANCE]);
    }
    let convention = Convention::pick(&mut dice, conventions);
    if matches!(convention, Convention::Moving | Convention::Pinning) && matches!(collector.poll(), Poll::Page { .. }) {
        collector = collector.with_poll(Poll::Call(POLL.into()));
    }
    convention.apply(collector)
}
