//! When slots are written: where an object is wanted in its slot and may not be there yet.

use std::collections::BTreeSet;

use juliair_core::analysis::BlockId;
use juliair_core::ir::{Inst, Kind, Value};

use super::anticipation::Anticipation;
use super::extent::FrameExtent;
use super::slots::Slots;
use crate::contract::calls::is_required_tail_call;
use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::objects::ObjectId;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::{Draft, Set, Sets};

#[derive(Clone, Copy)]
pub(crate) enum UpdateSite<'ir> {
    Before(Inst<'ir>),
    /// Right after this value's definition.
    After(Value<'ir>),
    /// After the push on one of [`FrameExtent::edges`].
    Edge(usize),
}

/// A store to the frame.
#[derive(Clone, Copy)]
pub(crate) struct Update<'ir> {
    pub(crate) site: UpdateSite<'ir>,
    pub(crate) slot: u32,
    pub(crate) contents: SlotValue,
}

pub(crate) struct Updates<'ir> {
    pub(crate) list: Vec<Update<'ir>>,
    /// For each block, the objects that are sure to be in their slots as it starts.
    pub(crate) stored_at_start: Vec<Set>,
}

impl<'ir> Updates<'ir> {
    pub(crate) fn store_residents(&mut self, residents: &[ObjectId], scan: &Scan<'ir>, slots: &Slots) {
        self.list.extend(residents.iter().map(|&id| Update {
            site: UpdateSite::After(scan.objects[id].value),
            slot: slots.of_demanded(id.0),
            contents: SlotValue::Object(id),
        }));
    }
}

#[derive(Clone, Copy)]
pub(crate) enum SlotValue {
    Object(ObjectId),
    Null,
    /// Null in this slot and all that follow.
    NullToEnd,
}

impl SlotValue {
    pub(crate) fn object(self) -> Option<ObjectId> {
        if let Self::Object(id) = self { Some(id) } else { None }
    }
}

/// Many objects that die on each of many branches would need quadratically many clears. So a safepoint at which more
/// than this many die clears all shared slots at once, and stores the few that are still demanded again. If those are
/// many too, it clears one by one while a budget lasts, and then not at all, which only keeps dead objects longer.
const MOST_CLEARS: usize = 64;
const CLEARS_PER_OBJECT: usize = 4;

/// Stores each object before the safepoints that demand it, or earlier where it is `anticipated`.
/// In the blocks that `clears`, empties a slot once its object is no longer demanded.
///
/// `None` if that takes over `most` updates.
pub(crate) fn plan_updates<'ir>(
    scan: &Scan<'ir>,
    demand: &mut Demand,
    slots: &Slots,
    extent: &FrameExtent<'ir>,
    anticipated: Option<&Anticipation>,
    clears: impl Fn(BlockId) -> bool,
    most: usize,
) -> Option<Updates<'ir>> {
    let Demand { sets, at_safepoint: demanded, .. } = demand;
    let is_written = vec![false; slots.count as usize];
    let mut flow = SlotFlow { scan, sets, demanded, slots, extent, anticipated, is_written };
    let at_start = flow.stored_at_block_starts();
    let mut updates = Vec::new();
    let mut clears_left = CLEARS_PER_OBJECT * scan.objects.len();
    for block in scan.cfg.ids().filter(|block| extent.has_frame[block.index()]) {
        let mut stored = at_start[block.index()];
        for index in scan.safepoints_in(block) {
            let call = scan.safepoints[index].call.inst();
            let (site, demanded) = (UpdateSite::Before(call), flow.demanded[index]);
            if clears(block) && !is_required_tail_call(call) {
                stored = flow.clear(&mut updates, site, demanded, stored, &mut clears_left);
            }
            flow.store(&mut updates, site, demanded, stored);
            stored = demanded;
            if updates.len() > most {
                return None;
            }
        }
        let early = flow.stored_early(block);
        if !early.is_empty() {
            flow.store(&mut updates, UpdateSite::Before(scan.cfg.block(block).terminator()), early, stored);
        }
    }
    for (index, edge) in extent.edges.iter().enumerate().filter(|(_, edge)| extent.has_frame[edge.to.index()]) {
        flow.store(&mut updates, UpdateSite::Edge(index), flow.stored_with_push(edge.to), Set::EMPTY);
    }
    Some(Updates { list: updates, stored_at_start: at_start })
}

/// Follows which objects are sure to be in their slots.
struct SlotFlow<'a, 'ir> {
    scan: &'a Scan<'ir>,
    sets: &'a mut Sets,
    demanded: &'a [Set],
    slots: &'a Slots,
    extent: &'a FrameExtent<'ir>,
    anticipated: Option<&'a Anticipation>,
    /// For each slot; false between calls.
    is_written: Vec<bool>,
}

impl<'ir> SlotFlow<'_, 'ir> {
    fn store(&self, updates: &mut Vec<Update<'ir>>, site: UpdateSite<'ir>, wanted: Set, stored: Set) {
        self.sets.each_not_in(wanted, stored, |id| {
            updates.push(Update { site, slot: self.slots.of_demanded(id), contents: SlotValue::Object(ObjectId(id)) });
        });
    }

    /// Empties the slots of what is `stored` and not `wanted`, and returns what is then sure to be stored.
    fn clear(
        &mut self,
        updates: &mut Vec<Update<'ir>>,
        site: UpdateSite<'ir>,
        wanted: Set,
        stored: Set,
        left: &mut usize,
    ) -> Set {
        let reserved = self.slots.reserved;
        if self.sets.count_not_in(stored, wanted, MOST_CLEARS).is_none() {
            if reserved < self.slots.count && self.sets.count_not_in(wanted, Set::EMPTY, MOST_CLEARS).is_some() {
                updates.push(Update { site, slot: reserved, contents: SlotValue::NullToEnd });
                return Set::EMPTY;
            }
            let dead = self.sets.count_not_in(stored, wanted, *left);
            *left -= dead.unwrap_or(*left);
            if dead.is_none() {
                return stored;
            }
        }
        self.each_left_behind(stored, wanted, |_, slot, is_overwritten| {
            if slot >= reserved && !is_overwritten {
                updates.push(Update { site, slot, contents: SlotValue::Null });
            }
        });
        stored
    }

    /// Visits what is `stored` and not `wanted`, with its slot and whether a wanted object takes that.
    fn each_left_behind(&mut self, stored: Set, wanted: Set, mut visit: impl FnMut(u32, u32, bool)) {
        let slot = |id| self.slots.of_demanded(id);
        self.sets.each_not_in(wanted, stored, |id| self.is_written[slot(id) as usize] = true);
        self.sets.each_not_in(stored, wanted, |id| visit(id, slot(id), self.is_written[slot(id) as usize]));
        self.sets.each_not_in(wanted, stored, |id| self.is_written[slot(id) as usize] = false);
    }

    fn is_loop_header(&self, block: BlockId) -> bool {
        self.scan.cfg.predecessors(block).iter().any(|&from| from >= block)
    }

    /// What to store as `block` ends. That pays where paths part, and before a loop.
    fn stored_early(&self, block: BlockId) -> Set {
        let cfg = &self.scan.cfg;
        let pays = || match cfg.successors(block) {
            _ if cfg.block(block).terminator().kind() == Kind::CatchSwitch => false,
            &[only] => only > block && self.is_loop_header(only),
            _ => !cfg.block(block).terminator().kind().is_call(),
        };
        let anticipated = self.anticipated.map(|all| all.at_end[block.index()]);
        anticipated.filter(|set| !set.is_empty() && pays()).unwrap_or_default()
    }

    /// What to store when the frame is pushed on an edge to `block`.
    fn stored_with_push(&self, block: BlockId) -> Set {
        self.anticipated.filter(|_| self.is_loop_header(block)).map_or(Set::EMPTY, |all| all.at_start[block.index()])
    }

    fn stored_at_end(&mut self, block: BlockId, at_start: Set) -> Set {
        let stored = self.scan.safepoints_in(block).last().map_or(at_start, |index| self.demanded[index]);
        let early = self.stored_early(block);
        let mut all = Draft::from(stored);
        self.sets.unite(&mut all, early);
        let all = self.sets.keep(&all);
        if self.sets.are_equal(all, stored) {
            return stored;
        }
        let mut evicted = Vec::new();
        self.each_left_behind(stored, early, |id, _, is_overwritten| {
            if is_overwritten {
                evicted.push(id);
            }
        });
        self.sets.without(all, evicted)
    }

    fn stored_at_block_starts(&mut self) -> Vec<Set> {
        let (cfg, has_frame) = (&self.scan.cfg, &self.extent.has_frame);
        let mut at_start = vec![Set::EMPTY; cfg.len()];
        // A block that has no safepoint and has not been visited constrains nothing yet.
        let mut at_end: Vec<Option<Set>> = (cfg.ids())
            .map(|block| (!self.scan.safepoints_in(block).is_empty()).then(|| self.stored_at_end(block, Set::EMPTY)))
            .collect();
        let (mut unvisited, mut revisits) = (cfg.ids(), BTreeSet::new());
        while let Some(block) = unvisited.next().or_else(|| revisits.pop_first()) {
            let index = block.index();
            if !has_frame[index] {
                continue;
            }
            let pushed = self.stored_with_push(block);
            let known = cfg.predecessors(block).iter();
            let known =
                known.filter_map(|from| if has_frame[from.index()] { at_end[from.index()] } else { Some(pushed) });
            let stored = self.sets.common(known).unwrap_or_default();
            at_start[index] = stored;
            if self.scan.safepoints_in(block).is_empty() {
                let stored = self.stored_at_end(block, stored);
                if !at_end[index].is_some_and(|old| self.sets.are_equal(old, stored)) {
                    at_end[index] = Some(stored);
                    let visited = cfg.len() - unvisited.len();
                    revisits.extend(cfg.successors(block).iter().filter(|successor| successor.index() < visited));
                }
            }
        }
        at_start
    }
}
