//! The model heaps that a barrier is tried on, and what each barrier's description asks for there.
//!
//! This restates the documented meaning of every [`WriteBarrier`] on plain numbers, and shares nothing with their code.

use juliair_core::dialect::{Collector, RuntimeValue, WriteBarrier};
use juliair_core::ir::{HandleMap, List, Module};

use super::model::{Effect, Machine};
use super::words::{non_objects, word_at};

/// The model's regions. All fit 32 bits.
const OBJECTS: u64 = 0x2000_0000;
const TABLE: u64 = 0x0100_0003;
const VARIABLES: u64 = 0x1000;
const THREAD: u64 = 0x6800_0000;
const NURSERY_BYTES: u64 = 0x1000_0000;
/// A boundary between cards of any size.
pub(super) const SLOTS: u64 = 0x5000_0000;
const TYPE_BITS: u64 = 0xf0;

/// What the references in one run are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Children {
    Young,
    Old,
    Null,
    Immediate,
}

#[derive(Clone, Copy)]
pub(super) struct Scenario {
    /// Whether the parent is old and not yet logged; for a snapshot barrier, whether the collector is marking.
    is_active: bool,
    pub(super) children: Children,
    /// Picks between two ways to be each of those, such as at either end of the nursery.
    variant: bool,
}

impl Scenario {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        use Children::*;
        let with = |children| (0..4).map(move |it| Self { is_active: it & 1 == 1, children, variant: it & 2 == 2 });
        [Young, Old, Null, Immediate].into_iter().flat_map(with)
    }
}

/// One store of the model.
#[derive(Clone, Copy)]
pub(super) struct Write {
    pub(super) slot: u64,
    pub(super) old: u64,
    pub(super) child: u64,
}

/// What a barrier does about one store.
pub(super) struct Duty {
    pub(super) effect: Effect,
    /// If not, it is harmless.
    pub(super) is_required: bool,
}

pub(super) struct World<'a, 'ir> {
    pub(super) machine: Machine<'a, 'ir>,
    pub(super) parent: u64,
    pub(super) word: u64,
    barrier: &'a WriteBarrier,
    scenario: Scenario,
    header: u64,
    /// The table twice, the flag twice, or the nursery's bounds.
    settings: [u64; 2],
    objects: u64,
}

impl<'a, 'ir> World<'a, 'ir> {
    pub(super) fn new(
        module: Module<'ir>,
        collector: &Collector,
        barrier: &'a WriteBarrier,
        scenario: Scenario,
    ) -> Self {
        let (word, chain) = (u64::from(module.pointer_size(0)), THREAD + u64::from(collector.frame_chain()));
        let (values, memory) = (HandleMap::default(), HandleMap::default());
        let representation = collector.representation();
        let mut machine =
            Machine { module, representation, hook: barrier.function(), chain, values, memory, effects: Vec::new() };
        machine.chain &= machine.word_mask();
        let header = u64::from(collector.header_words()) * word;
        let mut world = Self { machine, parent: 0, word, barrier, scenario, header, settings: [0; 2], objects: 0 };
        world.choose_settings();
        world.parent = world.reference(if scenario.is_active { Children::Old } else { Children::Young });
        if let WriteBarrier::LogBit { bytes_per_bit, offset, .. } = *barrier {
            let index = (world.fields(world.parent) - header + u64::from(offset)) / u64::from(bytes_per_bit);
            let (byte, bit) = (world.wrap(world.settings[0].wrapping_add(index / 8)), 1 << (index % 8));
            world.machine.memory.insert(byte, if scenario.is_active { bit } else { 0xff ^ bit });
        }
        world
    }

    fn choose_settings(&mut self) {
        use RuntimeValue::Constant;
        let last = self.machine.word_mask();
        self.settings = match *self.barrier {
            WriteBarrier::AddressRange { start: Constant(start), end: Constant(end), .. } => [start, end],
            WriteBarrier::AddressRange { start: Constant(start), .. } => {
                [start, start.saturating_add(NURSERY_BYTES).min(last)]
            }
            WriteBarrier::AddressRange { end: Constant(end), .. } => [end.saturating_sub(NURSERY_BYTES), end],
            WriteBarrier::AddressRange { .. } => [OBJECTS, OBJECTS + NURSERY_BYTES],
            _ => match (self.barrier.runtime_values().next(), self.barrier) {
                (Some(&Constant(number)), _) => [number; 2],
                (_, WriteBarrier::Snapshot { .. }) => {
                    [u64::from(self.scenario.is_active) << (7 * u32::from(self.scenario.variant)); 2]
                }
                _ => [TABLE; 2],
            },
        };
        for ((index, value), setting) in (0..).zip(self.barrier.runtime_values()).zip(self.settings) {
            let address = match value {
                RuntimeValue::Thread(offset) => self.wrap(THREAD + u64::from(*offset)),
                RuntimeValue::Global(name) => {
                    let address = VARIABLES + index * self.word;
                    self.machine.values.extend(self.machine.module.global(name).map(|it| (it.value(), address)));
                    address
                }
                _ => continue,
            };
            self.machine.memory.insert(address, setting);
        }
    }

    /// The address of the fields of a new object of the model.
    fn place(&mut self, is_young: bool) -> u64 {
        let (number, variant, tag_mask) = (self.objects, self.scenario.variant, self.machine.representation.tag_mask());
        let alignment = self.word.max((tag_mask & 0xff) + 1);
        self.objects += 1;
        if let (WriteBarrier::AddressRange { .. }, [start, end]) = (self.barrier, self.settings) {
            // Just inside or outside either end, where a test that is a little off goes wrong.
            let (edge, is_above) = if variant { (end, !is_young) } else { (start, is_young) };
            let distance = number.saturating_sub(1) * alignment;
            let cell = if is_above { edge.wrapping_add(distance) } else { edge.wrapping_sub(distance + alignment) };
            return self.wrap((cell & !(alignment - 1)).wrapping_add(self.header)) & !tag_mask;
        }
        // The first has its header in another card than its fields.
        let fields = OBJECTS + (5 * number + 3 * u64::from(variant)) * alignment;
        if self.barrier.tests_ages() {
            let age = match (is_young, number) {
                (false, 0) => 0b11,
                (true, 0) => 0b01 << u32::from(variant),
                (false, _) => 0b01 | u64::from(variant) << 1,
                (true, _) => u64::from(variant) << 1,
            };
            self.machine.memory.insert(fields - self.word, TYPE_BITS | age);
        }
        fields
    }

    /// A new reference. The word tags of its kind take turns.
    pub(super) fn reference(&mut self, kind: Children) -> u64 {
        let (representation, Scenario { is_active, variant, .. }) = (self.machine.representation, self.scenario);
        let turn = self.objects as usize + usize::from(is_active) + 2 * usize::from(variant);
        let choices = match kind {
            Children::Young | Children::Old => {
                let fields = self.place(kind == Children::Young);
                representation.object_tags().iter().map(|tag| word_at(fields, tag, representation)).collect()
            }
            Children::Null => vec![0],
            Children::Immediate => non_objects(self.place(true), representation),
        };
        choices[turn % choices.len()]
    }

    /// `None` if the barrier must do nothing.
    pub(super) fn duty(&self, Write { slot, old, child }: Write) -> Option<Duty> {
        let (parent, is_active) = (self.fields(self.parent), self.scenario.is_active);
        let call = |arguments: &[u64]| Effect::Call([THREAD].iter().chain(arguments).copied().collect::<List<_>>());
        let required = |effect| Some(Duty { effect, is_required: true });
        let may_be_young = self.is_object(child) && self.fields(child) != parent;
        match *self.barrier {
            WriteBarrier::Before(_) | WriteBarrier::After(_) => required(call(&[parent, slot, child])),
            WriteBarrier::Generational(_) if is_active => {
                let tag = self.machine.memory.get(&self.fields(child).wrapping_sub(self.word));
                Some(Duty { effect: call(&[parent]), is_required: may_be_young && tag.is_some_and(|it| it & 1 == 0) })
            }
            WriteBarrier::LogBit { .. } if is_active => {
                Some(Duty { effect: call(&[parent]), is_required: may_be_young })
            }
            WriteBarrier::CardTable { card_bytes, dirty, marks_slot, .. } => {
                let card = if marks_slot { slot } else { parent - self.header } / u64::from(card_bytes);
                let address = self.wrap(self.settings[0].wrapping_add(card));
                Some(Duty { effect: Effect::Store { address, value: dirty.into() }, is_required: may_be_young })
            }
            WriteBarrier::AddressRange { .. }
                if may_be_young && self.is_young(self.fields(child)) && !self.is_young(parent) =>
            {
                required(call(&[parent, slot, child]))
            }
            WriteBarrier::Snapshot { .. } if self.settings[0] != 0 && self.is_object(old) => required(call(&[old])),
            _ => None,
        }
    }

    fn is_object(&self, reference: u64) -> bool {
        self.machine.representation.is_object_in(reference, self.word)
    }

    fn fields(&self, reference: u64) -> u64 {
        reference & !self.machine.representation.tag_mask()
    }

    fn is_young(&self, fields: u64) -> bool {
        (self.settings[0]..self.settings[1]).contains(&self.wrap(fields.wrapping_sub(self.header)))
    }

    fn wrap(&self, address: u64) -> u64 {
        address & self.machine.word_mask()
    }
}
