//! What the collector finds in the frame at each point.
//!
//! A slot is described by one of these, from the most precise to the least: the one spill whose
//! object it holds; that object, from several spills; nothing known. Where paths meet, a slot keeps
//! what all of them agree on, and a safepoint that the frame is not pushed at leaves nothing known.
//! Every loop around a definition is entered without its object, so a
//! slot that is said to hold an object holds the one from the latest run of its definition.

use juliair_core::analysis::BlockId;
use juliair_core::ir::{HandleMap, Kind};
use juliair_core::{Error, ErrorKind};

use super::objects::Object;
use super::program::{Point, Program, Step, union};
use super::slots::{Forest, Slots};

/// Whether the frame is in the task's chain.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Linked {
    No,
    Yes,
    OnSomePaths,
}

/// What a push without zeroing would show the collector, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Leftovers {
    Zeros,
    Objects,
    Garbage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    linked: Linked,
    leftovers: Leftovers,
    /// Whether an exception has left callees' frames in the chain, until a pop drops them.
    is_unwound: bool,
    slots: Slots,
}

/// What is known of a slot.
#[derive(Clone, Copy)]
pub(super) struct Content {
    pub(super) object: Object,
    /// The spill that last wrote the slot, if that is the same on every path.
    pub(super) spill: Option<Point>,
}

const UNKNOWN: u32 = 0;
const STILL_UNWOUND: &str = "after a landing pad, the frame is not popped to drop those of unwound callees";

fn encode(content: Content) -> u32 {
    content.spill.map_or(content.object.0 << 1, |spill| spill.0 << 1 | 1)
}

fn decode(program: &Program<'_>, code: u32) -> Content {
    match (code & 1 == 1).then(|| &program.steps[code as usize >> 1]) {
        Some(&Step::Spill { object, .. }) => Content { object, spill: Some(Point(code >> 1)) },
        _ => Content { object: Object(code >> 1), spill: None },
    }
}

pub(super) struct Frames<'a, 'ir> {
    program: &'a Program<'ir>,
    /// Without one, no callee can have pushed a frame.
    has_safepoints: bool,
    forest: Forest,
    /// By point.
    states: Vec<State>,
    /// Each object with each slot that it is ever spilled to, sorted.
    homes: Vec<(Object, u32)>,
    /// The slots that may hold something else after a second return than at the first, sorted.
    unstable_slots: Vec<u32>,
    /// What is written to each slot after a call that returns twice, if that is one mortal object.
    late_spills: HandleMap<u32, Option<Object>>,
}

impl<'a, 'ir> Frames<'a, 'ir> {
    /// # Errors
    /// If the frame is not pushed and popped in turn on every path.
    pub(super) fn interpret(program: &'a Program<'ir>) -> Result<Self, Error> {
        let spills = program.steps.iter().filter_map(|step| match *step {
            Step::Spill { slot, object } if object.is_mortal() => Some((object, slot)),
            _ => None,
        });
        let homes = sorted_set(spills.collect());
        let leftovers = if program.starts_unzeroed { Leftovers::Garbage } else { Leftovers::Zeros };
        let start = State { linked: Linked::No, leftovers, is_unwound: false, slots: Slots::ZEROS };
        let late_spills = late_spills(program);
        let is_unstable = |home: &&(Object, u32)| late_spills.get(&home.1).is_some_and(|&late| late != Some(home.0));
        let mut this = Self {
            program,
            has_safepoints: program.steps.iter().any(|step| matches!(step, Step::Safepoint { .. })),
            forest: Forest::new(program.slot_count),
            states: vec![start; program.steps.len()],
            unstable_slots: sorted_set(homes.iter().filter(is_unstable).map(|&(_, slot)| slot).collect()),
            homes,
            late_spills,
        };

        let cfg = &program.cfg;
        let (mut entries, mut is_stale) = (vec![None; cfg.len()], vec![false; cfg.len()]);
        (entries[0], is_stale[0]) = (Some(start), true);
        while is_stale.contains(&true) {
            for block in cfg.ids() {
                let (true, Some(entry)) = (std::mem::take(&mut is_stale[block.index()]), entries[block.index()]) else {
                    continue;
                };
                let exit = this.run(block, entry);
                for next in cfg.successors(block).iter().map(|next| next.index()) {
                    let met = Some(entries[next].map_or(exit, |old| this.meet(old, exit)));
                    is_stale[next] |= std::mem::replace(&mut entries[next], met) != met;
                }
            }
        }
        this.check_links()?;
        Ok(this)
    }

    pub(super) fn is_linked(&self, point: Point) -> bool {
        self.states[point.index()].linked == Linked::Yes
    }

    pub(super) fn content(&self, point: Point, slot: u32) -> Content {
        decode(self.program, self.forest.get(self.states[point.index()].slots, slot))
    }

    /// The slots that `object` is ever spilled to.
    pub(super) fn homes(&self, object: Object) -> impl Iterator<Item = u32> {
        let first = self.homes.partition_point(|&(other, _)| other < object);
        self.homes[first..].iter().take_while(move |&&(other, _)| other == object).map(|&(_, slot)| slot)
    }

    /// A slot's content that is `object`.
    pub(super) fn find(&self, point: Point, object: Object) -> Option<Content> {
        self.homes(object).map(|slot| self.content(point, slot)).find(|content| content.object == object)
    }

    fn run(&mut self, block: BlockId, mut state: State) -> State {
        for point in self.program.points(block) {
            match self.program.steps[point.index()] {
                Step::Push { zeroes, .. } => {
                    (state.linked, state.leftovers) = (Linked::Yes, Leftovers::Objects);
                    state.slots = if zeroes { Slots::ZEROS } else { state.slots };
                }
                Step::Pop(_) => (state.linked, state.is_unwound) = (Linked::No, false),
                Step::Unwind => state.is_unwound = self.has_safepoints,
                Step::Spill { slot, object } => {
                    let code =
                        if object.is_mortal() { encode(Content { object, spill: Some(point) }) } else { UNKNOWN };
                    state.slots = self.forest.set(state.slots, slot, code);
                }
                Step::Clear(ref slots) => state.slots = self.forest.clear(state.slots, slots),
                Step::Safepoint { .. } if state.linked != Linked::Yes => {
                    state.slots = Slots::ZEROS;
                    if state.leftovers == Leftovers::Objects {
                        state.leftovers = Leftovers::Garbage;
                    }
                }
                Step::Safepoint { returns_twice: true, .. } => state.slots = self.at_second_return(state.slots),
                _ => {}
            }
            self.states[point.index()] = state;
        }
        state
    }

    /// Any later call may jump back, so only what nothing later overwrites can be relied on.
    fn at_second_return(&mut self, mut slots: Slots) -> Slots {
        for &slot in &self.unstable_slots {
            let object = decode(self.program, self.forest.get(slots, slot)).object;
            if self.late_spills.get(&slot).is_some_and(|&late| late != Some(object)) {
                slots = self.forest.set(slots, slot, UNKNOWN);
            }
        }
        slots
    }

    fn meet(&mut self, left: State, right: State) -> State {
        let program = self.program;
        let meet = |left: u32, right: u32| match (decode(program, left).object, decode(program, right).object) {
            _ if left == right => left,
            (object, other) if object == other => encode(Content { object, spill: None }),
            _ => UNKNOWN,
        };
        let linked = if left.linked == right.linked { left.linked } else { Linked::OnSomePaths };
        State {
            linked,
            leftovers: left.leftovers.max(right.leftovers),
            is_unwound: left.is_unwound || right.is_unwound,
            slots: self.forest.meet(left.slots, right.slots, &meet),
        }
    }

    fn check_links(&self) -> Result<(), Error> {
        for (step, before) in self.program.steps.iter().skip(1).zip(&self.states) {
            let (message, inst) = match *step {
                Step::Push { call, .. } if before.linked != Linked::No => {
                    ("the frame may be pushed twice", call.inst())
                }
                Step::Push { call, zeroes: false } if before.leftovers == Leftovers::Garbage => {
                    ("the frame may be pushed with freed or undefined pointers in it", call.inst())
                }
                Step::Pop(inst) if before.linked != Linked::Yes => {
                    ("the frame may be popped when it is not pushed", inst)
                }
                Step::Exit(inst) if before.linked != Linked::No => {
                    ("the function may exit with its frame pushed", inst)
                }
                Step::Safepoint { call, .. } if before.is_unwound => (STILL_UNWOUND, call.inst()),
                Step::Exit(inst) if before.is_unwound && inst.kind() != Kind::Resume => (STILL_UNWOUND, inst),
                _ => continue,
            };
            return Err(Error::new(ErrorKind::Rooting, message).at(inst.value()));
        }
        Ok(())
    }
}

fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

fn late_spills(program: &Program<'_>) -> HandleMap<u32, Option<Object>> {
    let returns_twice =
        |point: &Point| matches!(program.steps[point.index()], Step::Safepoint { returns_twice: true, .. });
    let mut pending: Vec<_> = program.cfg.ids().filter_map(|block| program.points(block).find(returns_twice)).collect();
    let mut seen = vec![false; program.cfg.len()];
    let (mut spills, mut clears) = (HandleMap::default(), Vec::new());
    while let Some(start) = pending.pop() {
        let (points, block) = program.points_after(start);
        for point in points {
            if let Step::Spill { slot, object } = program.steps[point.index()] {
                let only = spills.entry(slot).or_insert(Some(object));
                *only = only.filter(|&only| only == object);
            } else if let Step::Clear(slots) = &program.steps[point.index()] {
                clears.push(slots.clone());
            }
        }
        let unseen =
            program.cfg.successors(block).iter().filter(|next| !std::mem::replace(&mut seen[next.index()], true));
        pending.extend(unseen.map(|next| program.starts[next.index()]));
    }
    spills.extend(union(clears).map(|slot| (slot, None)));
    spills
}
