//! Root placement as a whole: planned without a change to the function, then applied.

use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Builder, HandleSet, Inst, Kind, TailKind, Value};
use juliair_core::{Changed, Error, PassContext};

use super::addresses::{Addresses, merges_to_lift};
use super::anticipation::Anticipation;
use super::demand::Demand;
use super::extent::Extent;
use super::frame::{Frame, FrameIntrinsics};
use super::gc_stack::GcStack;
use super::layout::Layout;
use super::objects::{Address, ObjectId};
use super::paths::doomed_blocks;
use super::refusals::{check_demands, check_function, check_tail_calls, unknown_object};
use super::scan::Scan;
use super::slots::Slots;
use super::stack::{StackRoots, initial_zeroing, move_into_frame};
use super::updates::{Contents, Site, Update, plan_updates};
use crate::contract::calls::{has_no_collector, is_required_tail_call};
use crate::contract::copies::follows_julias_convention;

pub(super) struct Placement<'ir> {
    to_lift: Vec<ObjectId>,
    stack_roots: StackRoots<'ir>,
    frame: Option<FramePlan<'ir>>,
}

impl<'ir> Placement<'ir> {
    /// # Errors
    /// If the function needs a root that cannot be given.
    pub(super) fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>, is_tuned: bool) -> Result<Self, Error> {
        check_function(scan)?;
        let has_gc_stack = GcStack::is_mentioned(scan, cx);
        let never_collects = match scan.safepoints.is_empty() {
            true => is_tuned || !has_gc_stack || cx.has(Behaviour::FRAME_NEEDS_SAFEPOINT),
            false => !has_gc_stack && has_no_collector(cx),
        };
        let (mut stack_roots, mut frame) = (StackRoots::default(), None);
        if !never_collects {
            stack_roots = StackRoots::new(scan, cx)?;
            frame = FramePlan::new(scan, &stack_roots, has_gc_stack, cx, is_tuned)?;
        } else if !follows_julias_convention(cx) {
            stack_roots = StackRoots::only_cleared(scan);
        }
        stack_roots.undefined.find_outgoing(scan, cx);
        for load in &scan.sites.masked_loads {
            stack_roots.undefined.find(load.inst(), load.argument_count() - 1);
        }
        let objects = &scan.objects;
        let stored = frame.iter().flat_map(|frame| &frame.updates).filter_map(|update| update.contents.object());
        if let Some(unknown) = stored.clone().find(|&id| objects[id].address == Address::Unknown) {
            return Err(unknown_object(objects[unknown].value));
        }
        let shadowed = stack_roots.shadows.iter().flat_map(|shadow| objects.known_bases(shadow.value));
        let shadowed = shadowed.map(|base| base.object);
        // Julia's pass lifts every merge of derived pointers, stored or not.
        let unasked =
            objects.defined().filter(|&id| !is_tuned && objects[id].is_merge && is_derived(objects[id].value));
        Ok(Self { to_lift: merges_to_lift(objects, stored.chain(shadowed).chain(unasked))?, stack_roots, frame })
    }

    /// The slots of the frame; 0 without one.
    pub(super) fn frame_size(&self) -> u32 {
        self.frame.as_ref().map_or(0, |frame| frame.layout.size)
    }

    /// Builds the frame, if there is one, and returns its way to the chain. Adds to `replaced`
    /// each alloca that moved, with its new address.
    pub(super) fn apply(
        self,
        scan: &mut Scan<'ir>,
        cx: &PassContext<'ir>,
        replaced: &mut Vec<(Value<'ir>, Value<'ir>)>,
    ) -> (Changed, Option<GcStack<'ir>>) {
        let stack_roots = &self.stack_roots;
        let mut has_changed = !self.to_lift.is_empty() || !stack_roots.clearings.is_empty();
        stack_roots.clearings.iter().for_each(|clearing| clearing.emit(cx));
        has_changed |= stack_roots.undefined.define();
        let mut addresses = Addresses::lift(&mut scan.objects, &self.to_lift, cx.module());
        let Some(plan) = self.frame else {
            return (if has_changed { Changed::Instructions } else { Changed::Nothing }, None);
        };
        plan.zeroing.iter().for_each(|&write| cx.erase(write));
        let getter = plan.gc_stack.get().as_inst();
        let frame = Frame::create(&plan.intrinsics, scan.function, &plan.layout, cx);
        let edges: Vec<Builder<'ir>> = plan.extent.edges.iter().map(|edge| edge.open(&scan.cfg)).collect();
        plan.link(&scan.cfg, &frame, getter, &edges);
        plan.repeat_stack_memory(stack_roots, &frame, &mut addresses);
        plan.store_roots(&frame, &mut addresses, &edges, cx);
        for (array, &slot) in std::iter::zip(&stack_roots.arrays, &plan.layout.arrays) {
            let at = Builder::after(frame.creation.inst());
            replaced.push((array.base, move_into_frame(array, at, frame.slot(at, slot), cx)));
        }
        // `tail` promises that the callee reads no alloca of ours, but the collector reads the frame.
        for safepoint in scan.safepoints.iter().filter(|safepoint| plan.extent.has_frame[safepoint.block.index()]) {
            let call = safepoint.call;
            if call.kind() == Kind::Call && call.tail_kind() == TailKind::Tail && !is_required_tail_call(call.inst()) {
                call.set_tail_kind(TailKind::None);
            }
        }
        plan.count(scan, cx);
        (if edges.is_empty() { Changed::Instructions } else { Changed::ControlFlow }, Some(plan.gc_stack))
    }
}

fn is_derived(value: Value<'_>) -> bool {
    value.ty().scalar().address_space().is_some_and(|space| space != address_space::TRACKED)
}

struct FramePlan<'ir> {
    intrinsics: FrameIntrinsics<'ir>,
    gc_stack: GcStack<'ir>,
    /// Writes that the zeroing of the frame makes needless.
    zeroing: Vec<Inst<'ir>>,
    layout: Layout,
    extent: Extent<'ir>,
    updates: Vec<Update<'ir>>,
}

impl<'ir> FramePlan<'ir> {
    /// `None` if the function needs no frame.
    fn new(
        scan: &Scan<'ir>,
        stack_roots: &StackRoots<'ir>,
        has_gc_stack: bool,
        cx: &PassContext<'ir>,
        is_tuned: bool,
    ) -> Result<Option<Self>, Error> {
        let mut demand = Demand::new(scan, cx, is_tuned);
        // A frame without roots still lets a landing pad unlink the frames that were unwound. A function without a GC
        // stack is foreign code, which may run on a thread that has none.
        let relinks = has_gc_stack && scan.sites.pads.iter().any(|pad| pad.kind() == Kind::LandingPad);
        if demand.at_safepoint.iter().all(|set| set.is_empty()) && !stack_roots.needs_frame() && !relinks {
            return Ok(None);
        }
        let slots = Slots::new(scan, &demand);
        let layout = Layout::new(scan.function, stack_roots, slots.count)?;
        let gc_stack = GcStack::new(scan, cx)?;
        check_demands(scan, &demand, &gc_stack)?;
        let keeps_zeroing = !is_tuned && cx.has(Behaviour::KEEPS_ROOT_ARRAY_ZEROING);
        let zeroing = if keeps_zeroing { Vec::new() } else { initial_zeroing(scan, &stack_roots.arrays) };
        let clears = cx.has(Behaviour::CLEARS_DEAD_SLOTS);
        let (extent, updates);
        if is_tuned {
            let is_doomed = doomed_blocks(&scan.cfg);
            let uses_memory = blocks_using(stack_roots, &zeroing, scan);
            extent = Extent::narrowest(scan, &demand.at_safepoint, &uses_memory, &is_doomed)?;
            let anticipated = Anticipation::new(scan, &mut demand, &is_doomed);
            let may_return_after_throw = scan.catches();
            updates = plan_updates(scan, &mut demand, &slots, &extent, Some(&anticipated), |block| {
                clears && (may_return_after_throw || !is_doomed[block.index()])
            });
        } else {
            extent = Extent::whole_function(scan)?;
            updates = plan_updates(scan, &mut demand, &slots, &extent, None, |_| clears);
        }
        check_tail_calls(scan, &extent)?;
        Ok(Some(Self { intrinsics: FrameIntrinsics::new(cx)?, gc_stack, zeroing, layout, extent, updates }))
    }

    /// Emits the pushes and pops. `edges` are the places of the extent's edges.
    fn link(&self, cfg: &Cfg<'ir>, frame: &Frame<'_, 'ir>, getter: Option<Inst<'ir>>, edges: &[Builder<'ir>]) {
        let extent = &self.extent;
        if extent.has_frame[0] {
            frame.push(Builder::after(getter.unwrap_or(frame.creation.inst())));
        } else {
            frame.leave_unzeroed();
        }
        let borders = extent.borders.iter().map(|&block| (block, Builder::at_start(cfg.block(block))));
        for (entered, at) in borders.chain(extent.edges.iter().map(|edge| edge.to).zip(edges.iter().copied())) {
            if extent.has_frame[entered.index()] { frame.push_zeroed(at) } else { frame.pop(at) }
        }
        extent.exits.iter().for_each(|&exit| frame.pop(Builder::before(exit)));
        for &pad in &extent.relinks {
            let at = Builder::after(pad);
            frame.pop(at);
            frame.push(at);
        }
    }

    fn repeat_stack_memory(&self, roots: &StackRoots<'ir>, frame: &Frame<'_, 'ir>, addresses: &mut Addresses<'_, 'ir>) {
        let mut slot = self.layout.first_shadow;
        for shadow in &roots.shadows {
            let at = Builder::before(shadow.write);
            for &lane in &shadow.lanes {
                frame.store(at, slot, || addresses.of_lane(at, shadow.value, lane));
                slot += 1;
            }
        }
        for mirror in &roots.mirrors {
            mirror.emit(frame, slot);
            slot += mirror.offsets.len() as u32;
        }
    }

    fn store_roots(
        &self,
        frame: &Frame<'_, 'ir>,
        addresses: &mut Addresses<'_, 'ir>,
        edges: &[Builder<'ir>],
        cx: &PassContext<'ir>,
    ) {
        let null = cx.module().pointer_type(address_space::TRACKED).null();
        for update in &self.updates {
            let at = match update.site {
                Site::Before(inst) => Builder::before(inst),
                Site::Edge(index) => edges[index],
            };
            let slot = self.layout.first_value + update.slot;
            match update.contents {
                Contents::Object(object) => frame.store(at, slot, || addresses.of_object(at, object)),
                Contents::Null => frame.store(at, slot, || null),
                Contents::NullToEnd => frame.clear(at, slot..self.layout.size),
            }
        }
    }

    fn count(&self, scan: &Scan<'ir>, cx: &PassContext<'ir>) {
        let clears = self.updates.iter().filter(|update| update.contents.object().is_none()).count();
        let shadows = (self.layout.first_value - self.layout.first_shadow) as usize;
        cx.count("frames", 1);
        cx.count("frame slots", self.layout.size as usize);
        cx.count("root stores", self.updates.len() - clears + shadows);
        cx.count("slot clears", clears);
        cx.count("frames that a returning path avoids", self.extent.is_avoidable(scan).into());
    }
}

/// For each block, whether it uses stack memory that has moved into the frame or is shadowed there.
fn blocks_using<'ir>(roots: &StackRoots<'ir>, zeroing: &[Inst<'ir>], scan: &Scan<'ir>) -> Vec<bool> {
    let erased: HandleSet<Inst<'ir>> = zeroing.iter().copied().collect();
    let users = roots.array_users.iter().copied().filter(|user| !erased.contains(user));
    let shadowed = roots.shadows.iter().map(|shadow| shadow.write);
    let mirrored = roots.mirrors.iter().flat_map(|mirror| &mirror.refreshes).map(|refresh| refresh.0);
    let mut uses_memory = vec![false; scan.cfg.len()];
    for block in users.chain(shadowed).chain(mirrored).filter_map(|user| scan.cfg.id(user.block())) {
        uses_memory[block.index()] = true;
    }
    uses_memory
}
