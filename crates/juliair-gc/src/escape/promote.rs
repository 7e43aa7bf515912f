//! Turning a stack slot into SSA values, in time that follows its accesses.
//!
//! LLVM's mem2reg walks the whole function for each call, and an object's fields must be promoted
//! before the objects in them can be analysed. Here phis go on the iterated dominance frontier of
//! the stores, and one sweep over the accesses in dominator order finds what each one reads.

use juliair_core::PassContext;
use juliair_core::analysis::BlockId;
use juliair_core::ir::{Block, Builder, HandleSet, Inst, Kind, List, Phi, Type, Value};

use super::dominance::Dominance;
use super::order::{Order, Position};

#[derive(Clone, Copy)]
enum Definition<'ir> {
    None,
    Store(Inst<'ir>),
    Merge(usize),
}

#[derive(Clone, Copy)]
enum Event<'ir> {
    Defines(Definition<'ir>),
    Load(Inst<'ir>),
    /// The end of a predecessor of a merge.
    Edge(usize),
}

/// A block where different stores may meet. It gets a phi if a load needs one.
struct Merge<'ir> {
    block: BlockId,
    incoming: List<(BlockId, Definition<'ir>)>,
    phi: Option<Phi<'ir>>,
}

impl<'ir> Dominance<'ir> {
    /// Replaces `slot`, whose uses are plain loads and stores of its type, all dominated by `origin`.
    /// Its value does not outlive a return to `origin`.
    pub(super) fn promote(&self, slot: Inst<'ir>, origin: Block<'ir>, order: &mut Order<'ir>, cx: &PassContext<'ir>) {
        let accesses: List<Inst<'ir>> = slot.users().filter_map(Value::as_inst).collect();
        if let Some(origin) = self.cfg.id(origin) {
            let mut events = Vec::with_capacity(accesses.len());
            for &access in &accesses {
                let Some(block) = self.cfg.id(access.block()) else { continue };
                let is_store = access.kind() == Kind::Store;
                let event = if is_store { Event::Defines(Definition::Store(access)) } else { Event::Load(access) };
                events.push((block, order.position(access), event));
            }
            let mut merges = self.add_merges(origin, &mut events);
            let loads = self.sweep(events, &mut merges);
            self.replace(slot, &loads, &mut merges);
        }
        // What is left of the loads is unreachable, and becomes poison.
        accesses.into_iter().chain([slot]).for_each(|inst| cx.erase(inst));
    }

    fn add_merges(&self, origin: BlockId, events: &mut Vec<(BlockId, Position, Event<'ir>)>) -> Vec<Merge<'ir>> {
        let stores = events.iter().filter(|(.., event)| matches!(event, Event::Defines(_)));
        let mut pending: List<BlockId> = stores.map(|&(block, ..)| block).filter(|&block| block != origin).collect();
        pending.sort_unstable();
        pending.dedup();
        let mut merges = Vec::new();
        let mut seen = HandleSet::default();
        while let Some(block) = pending.pop() {
            for &join in self.frontier(block) {
                if join != origin && self.dominates(origin, join) && seen.insert(join) {
                    let index = merges.len();
                    merges.push(Merge { block: join, incoming: List::new(), phi: None });
                    events.push((join, Position::START, Event::Defines(Definition::Merge(index))));
                    events.extend(
                        self.cfg.predecessors(join).iter().map(|&from| (from, Position::END, Event::Edge(index))),
                    );
                    pending.push(join);
                }
            }
        }
        merges
    }

    /// Gives each edge its definition, and returns each load's, in dominator order.
    fn sweep(
        &self,
        mut events: Vec<(BlockId, Position, Event<'ir>)>,
        merges: &mut [Merge<'ir>],
    ) -> List<(Inst<'ir>, Definition<'ir>)> {
        events.sort_by_key(|&(block, position, _)| (self.preorder(block), position));
        let mut visible: List<(BlockId, Definition<'ir>)> = List::new();
        let mut loads = List::new();
        for (block, _, event) in events {
            while visible.last().is_some_and(|&(defining, _)| !self.dominates(defining, block)) {
                visible.pop();
            }
            let current = visible.last().map_or(Definition::None, |&(_, definition)| definition);
            match event {
                Event::Defines(definition) => visible.push((block, definition)),
                Event::Load(load) => loads.push((load, current)),
                Event::Edge(merge) => merges[merge].incoming.push((block, current)),
            }
        }
        loads
    }

    fn replace(&self, slot: Inst<'ir>, loads: &[(Inst<'ir>, Definition<'ir>)], merges: &mut [Merge<'ir>]) {
        let Some(ty) = slot.allocated_type() else { return };
        let mut unfilled = List::new();
        // A store's operand is read late, since it may be a load that was just replaced.
        let value_of = |definition, merges: &mut [Merge<'ir>], unfilled: &mut List<(usize, Phi<'ir>)>| match definition
        {
            Definition::None => ty.undef(),
            Definition::Store(store) => store.operand(0),
            Definition::Merge(index) => {
                let Merge { block, phi, .. } = &mut merges[index];
                let add_phi = || {
                    let phi = new_phi(self.cfg.block(*block), ty);
                    unfilled.push((index, phi));
                    phi
                };
                phi.get_or_insert_with(add_phi).value()
            }
        };
        for &(load, definition) in loads {
            load.replace_uses_with(value_of(definition, merges, &mut unfilled));
        }
        while let Some((index, phi)) = unfilled.pop() {
            for (from, definition) in std::mem::take(&mut merges[index].incoming) {
                phi.add_incoming(value_of(definition, merges, &mut unfilled), self.cfg.block(from));
            }
            for from in phi.block().predecessors().into_iter().filter(|&from| self.cfg.id(from).is_none()) {
                phi.add_incoming(ty.poison(), from);
            }
        }
    }
}

/// A phi at the very start of a block, which takes constant time to find.
fn new_phi<'ir>(block: Block<'ir>, ty: Type<'ir>) -> Phi<'ir> {
    block.first().map_or(Builder::at_end(block), Builder::before).with_location(None).phi(ty)
}
