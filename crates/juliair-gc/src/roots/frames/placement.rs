//! Root placement as a whole: planned without a change to the function, then applied.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Builder, Call, Function, HandleSet, Inst, Kind, TailKind, Value};
use juliair_core::{Changed, Error, PassContext};

use super::addresses::{Addresses, merges_to_lift};
use super::anticipation::Anticipation;
use super::extent::FrameExtent;
use super::frame::{Frame, FrameIntrinsics};
use super::gc_stack::{Chain, GcStack};
use super::layout::FrameLayout;
use super::refusals::{check_demands, check_tail_calls, unknown_object};
use super::residents::{MOST_DEMANDS, most_updates, take_residents};
use super::root_arrays::{initial_zeroing, move_into_frame};
use super::slots::Slots;
use super::updates::{SlotValue, Update, UpdateSite, plan_updates};
use crate::contract::calls::is_required_tail_call;
use crate::roots::analysis::RootPlan;
use crate::roots::analysis::objects::{Address, ObjectId};
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::stack::StackRoots;
use crate::roots::policy::Policy;

pub(crate) struct Placement<'ir> {
    to_lift: Vec<ObjectId>,
    frame: Option<FramePlan<'ir>>,
}

impl<'ir> Placement<'ir> {
    /// # Errors
    /// If the function needs a root that cannot be given.
    pub(crate) fn new(
        plan: &mut RootPlan<'ir>,
        chain: Chain,
        policy: Policy,
        cx: &PassContext<'ir>,
    ) -> Result<Self, Error> {
        // A frame without roots still lets a handler unlink the frames that were unwound.
        let relinks = chain == Chain::Mentioned && !plan.scan.sites.pads.is_empty();
        let frame = (plan.has_roots() || relinks).then(|| FramePlan::new(plan, policy, cx)).transpose()?;
        let objects = &plan.scan.objects;
        let stored = frame.iter().flat_map(|frame| &frame.updates).filter_map(|update| update.contents.object());
        if let Some(unknown) = stored.clone().find(|&id| objects[id].address == Address::Unknown) {
            return Err(unknown_object(objects[unknown].value));
        }
        let shadowed = plan.stack.shadows.iter().flat_map(|shadow| objects.known_bases(shadow.value));
        let shadowed = shadowed.map(|base| base.object);
        let unasked = objects
            .defined()
            .filter(|&id| policy.lifts_every_merge && objects[id].is_merge && is_derived(objects[id].value));
        Ok(Self { to_lift: merges_to_lift(objects, stored.chain(shadowed).chain(unasked))?, frame })
    }

    /// The slots of the frame; 0 without one.
    pub(crate) fn frame_size(&self) -> u32 {
        self.frame.as_ref().map_or(0, |frame| frame.layout.size)
    }

    /// Builds the frame, if there is one, and returns its way to the chain. Adds to `replaced`
    /// each alloca that moved, with its new address.
    pub(crate) fn apply(
        self,
        RootPlan { scan, stack: stack_roots, .. }: &mut RootPlan<'ir>,
        cx: &PassContext<'ir>,
        replaced: &mut Vec<(Value<'ir>, Value<'ir>)>,
    ) -> (Changed, Option<GcStack<'ir>>) {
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
        plan.store_roots(&frame, |_, at, object| addresses.of_object(at, object), &edges, cx);
        plan.finish(scan, stack_roots, &frame, cx, replaced);
        (if edges.is_empty() { Changed::Instructions } else { Changed::ControlFlow }, Some(plan.gc_stack))
    }
}

/// Where code goes that runs as soon as a parameter or an instruction's result is there.
pub(crate) fn after_definition<'ir>(value: Value<'ir>, function: Function<'ir>) -> Builder<'ir> {
    let Some(inst) = value.as_inst() else {
        let entry = function.entry().expect("the function has a body");
        let is_later = |inst: &Inst<'_>| inst.as_call().and_then(Call::intrinsic) != Some(Intrinsic::NewGcFrame);
        return Builder::before(entry.instructions().find(is_later).expect("a block has a terminator"));
    };
    if inst.is_terminator() { Builder::at_start(inst.block().successors()[0]) } else { Builder::after(inst) }
}

fn is_derived(value: Value<'_>) -> bool {
    value.ty().scalar().address_space().is_some_and(|space| space != address_space::TRACKED)
}

pub(super) struct FramePlan<'ir> {
    pub(super) intrinsics: FrameIntrinsics<'ir>,
    pub(super) gc_stack: GcStack<'ir>,
    /// Writes that the zeroing of the frame makes needless.
    pub(super) zeroing: Vec<Inst<'ir>>,
    pub(super) layout: FrameLayout,
    pub(super) extent: FrameExtent<'ir>,
    pub(super) updates: Vec<Update<'ir>>,
}

impl<'ir> FramePlan<'ir> {
    fn new(plan: &mut RootPlan<'ir>, policy: Policy, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let (scan, demand, stack_roots) = (&plan.scan, &mut plan.demand, &plan.stack);
        let gc_stack = GcStack::new(scan, cx)?;
        check_demands(scan, demand, &gc_stack)?;
        let zeroing = if policy.keeps_zeroing { Vec::new() } else { initial_zeroing(scan, &stack_roots.arrays) };
        let clears = cx.has(Behaviour::CLEARS_DEAD_SLOTS);
        let (mut slots, most) = (Slots::new(scan, demand, &[]), most_updates(scan));
        let (mut extent, updates);
        if policy.shrink_wraps {
            let never_returns = scan.cfg.blocks_that_never_return();
            let uses_memory = blocks_using(stack_roots, &zeroing, scan);
            extent = FrameExtent::narrowest(scan, &demand.at_safepoint, &uses_memory, &never_returns)?;
            let anticipated = Anticipation::new(scan, demand, &never_returns);
            let may_return_after_throw = scan.catches();
            let clears = |block: BlockId| clears && (may_return_after_throw || !never_returns[block.index()]);
            updates = plan_updates(scan, demand, &slots, &extent, Some(&anticipated), clears, most);
        } else {
            extent = FrameExtent::whole_function(scan)?;
            updates = plan_updates(scan, demand, &slots, &extent, None, |_| clears, most);
        }
        let updates = match updates {
            Some(updates) => updates.list,
            None => {
                let residents = take_residents(demand, scan, MOST_DEMANDS);
                (slots, extent) = (Slots::new(scan, demand, &residents), FrameExtent::whole_function(scan)?);
                let updates = plan_updates(scan, demand, &slots, &extent, None, |_| clears, usize::MAX);
                let mut updates = updates.expect("there is no budget to spend");
                updates.store_residents(&residents, scan, &slots);
                updates.list
            }
        };
        let layout = FrameLayout::new(scan.function, 0, stack_roots, slots.count)?;
        check_tail_calls(scan, &extent)?;
        Ok(Self { intrinsics: FrameIntrinsics::new(cx)?, gc_stack, zeroing, layout, extent, updates })
    }

    /// Emits the pushes and pops. `edges` are the places of the extent's edges.
    pub(super) fn link(
        &self,
        cfg: &Cfg<'ir>,
        frame: &Frame<'_, 'ir>,
        getter: Option<Inst<'ir>>,
        edges: &[Builder<'ir>],
    ) {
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

    /// `reference` gives the object that the update with an index stores.
    pub(super) fn store_roots(
        &self,
        frame: &Frame<'_, 'ir>,
        mut reference: impl FnMut(usize, Builder<'ir>, ObjectId) -> Value<'ir>,
        edges: &[Builder<'ir>],
        cx: &PassContext<'ir>,
    ) {
        let null = cx.module().pointer_type(address_space::TRACKED).null();
        for (index, update) in self.updates.iter().enumerate() {
            let at = match update.site {
                UpdateSite::Before(inst) => Builder::before(inst),
                UpdateSite::After(value) => after_definition(value, frame.creation.function()),
                UpdateSite::Edge(index) => edges[index],
            };
            let slot = self.layout.first_value + update.slot;
            match update.contents {
                SlotValue::Object(object) => frame.store(at, slot, || reference(index, at, object)),
                SlotValue::Null => frame.store(at, slot, || null),
                SlotValue::NullToEnd => frame.clear(at, slot..self.layout.size),
            }
        }
    }

    /// Moves the root arrays into the frame, and adds them to `replaced`.
    pub(super) fn finish(
        &self,
        scan: &Scan<'ir>,
        stack_roots: &StackRoots<'ir>,
        frame: &Frame<'_, 'ir>,
        cx: &PassContext<'ir>,
        replaced: &mut Vec<(Value<'ir>, Value<'ir>)>,
    ) {
        for (array, &slot) in std::iter::zip(&stack_roots.arrays, &self.layout.arrays) {
            let at = Builder::after(frame.creation.inst());
            replaced.push((array.base, move_into_frame(array, at, frame.slot(at, slot), cx)));
        }
        // `tail` promises that the callee reads no alloca of ours, but the collector reads the frame.
        for safepoint in scan.safepoints.iter().filter(|safepoint| self.extent.has_frame[safepoint.block.index()]) {
            let call = safepoint.call;
            if call.kind() == Kind::Call && call.tail_kind() == TailKind::Tail && !is_required_tail_call(call.inst()) {
                call.set_tail_kind(TailKind::None);
            }
        }
        self.count(scan, cx);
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
