//! Root placement as a whole: planned without a change to the function, then applied.

use juliair_core::analysis::Cfg;
use juliair_core::dialect::address_space::CALLEE_ROOTED;
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Builder, HandleSet, Inst, Kind, TailKind, Value};
use juliair_core::{Changed, Error, ErrorKind, PassContext};

use super::addresses::{Addresses, merges_to_lift};
use super::anticipation::Anticipation;
use super::calls::is_must_tail;
use super::demand::Demand;
use super::extent::Extent;
use super::frame::{Frame, FrameIntrinsics};
use super::gc_stack::GcStack;
use super::layout::Layout;
use super::objects::{Address, ObjectId};
use super::paths::doomed_blocks;
use super::root_arrays::{final_users, initial_zeroing, is_lifetime_marker, move_into_frame};
use super::scan::Scan;
use super::slots::Slots;
use super::stack_roots::StackRoots;
use super::updates::{Site, Update, plan_updates};

pub(super) struct Placement<'ir> {
    to_lift: Vec<ObjectId>,
    frame: Option<FramePlan<'ir>>,
}

impl<'ir> Placement<'ir> {
    /// # Errors
    /// If the function needs a root that cannot be given.
    pub(super) fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>, is_tuned: bool) -> Result<Self, Error> {
        check_parameters(scan)?;
        let frame = FramePlan::new(scan, cx, is_tuned)?;
        let objects = &scan.objects;
        let stored = frame.iter().flat_map(|frame| &frame.updates).filter_map(|update| update.object);
        if let Some(unknown) = stored.clone().find(|&id| objects[id].address == Address::Unknown) {
            let message = "a derived pointer is live at a safepoint, and its object is unknown";
            return Err(Error::new(ErrorKind::GcInvariant, message)
                .at(objects[unknown].value)
                .with_remedy("load or return a tracked pointer, and derive this one from it"));
        }
        let shadows = frame.iter().flat_map(|frame| &frame.stack_roots.shadows);
        let shadowed = shadows.flat_map(|shadow| objects.known_bases(shadow.value)).map(|base| base.object);
        // Julia's pass lifts every merge of derived pointers, stored or not.
        let unasked =
            objects.defined().filter(|&id| !is_tuned && objects[id].is_merge && is_derived(objects[id].value));
        Ok(Self { to_lift: merges_to_lift(objects, stored.chain(shadowed).chain(unasked))?, frame })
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
        let passed_through = scan.sites.masked_loads.iter().map(|load| (load.inst(), load.argument_count() - 1));
        let stored = self.frame.iter().flat_map(|frame| frame.stack_roots.undefined.iter().copied());
        let mut has_changed = !self.to_lift.is_empty();
        for (user, index) in stored.chain(passed_through) {
            if matches!(user.operand(index).kind(), Kind::Undef | Kind::Poison) {
                user.set_operand(index, user.operand(index).ty().null());
                has_changed = true;
            }
        }
        let mut addresses = Addresses::lift(&mut scan.objects, &self.to_lift, cx.module());
        let Some(plan) = self.frame else {
            return (if has_changed { Changed::Instructions } else { Changed::Nothing }, None);
        };
        plan.zeroing.iter().for_each(|&write| cx.erase(write));
        let getter = plan.gc_stack.get().as_inst();
        let frame = Frame::create(&plan.intrinsics, scan.function, &plan.layout, cx);
        let edges: Vec<Builder<'ir>> = plan.extent.edges.iter().map(|edge| edge.open(&scan.cfg)).collect();
        plan.link(&scan.cfg, &frame, getter, &edges);
        plan.store_roots(&frame, &mut addresses, &edges, cx);
        for (array, &slot) in std::iter::zip(&plan.stack_roots.arrays, &plan.layout.arrays) {
            let at = Builder::after(frame.creation.inst());
            replaced.push((array.alloca.value(), move_into_frame(array.alloca, at, frame.slot(at, slot), cx)));
        }
        // `tail` promises that the callee reads no alloca of ours, but the collector reads the frame.
        for safepoint in scan.safepoints.iter().filter(|safepoint| plan.extent.has_frame[safepoint.block.index()]) {
            if safepoint.call.kind() == Kind::Call && safepoint.call.tail_kind() == TailKind::Tail {
                safepoint.call.set_tail_kind(TailKind::None);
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
    stack_roots: StackRoots<'ir>,
    /// Writes that the zeroing of the frame makes needless.
    zeroing: Vec<Inst<'ir>>,
    layout: Layout,
    extent: Extent<'ir>,
    updates: Vec<Update<'ir>>,
}

impl<'ir> FramePlan<'ir> {
    /// `None` if the function needs no frame.
    fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>, is_tuned: bool) -> Result<Option<Self>, Error> {
        let has_gc_stack = GcStack::is_mentioned(scan, cx);
        if scan.safepoints.is_empty() && (is_tuned || !has_gc_stack || cx.has(Behaviour::FRAME_NEEDS_SAFEPOINT)) {
            return Ok(None);
        }
        let stack_roots = StackRoots::new(scan, cx)?;
        let mut demand = Demand::new(scan, cx, is_tuned);
        // A frame without roots still lets a landing pad unlink the frames that were unwound.
        if demand.at_safepoint.iter().all(|set| set.is_empty())
            && stack_roots.arrays.is_empty()
            && stack_roots.shadows.is_empty()
            && scan.sites.pads.is_empty()
        {
            return Ok(None);
        }
        let slots = Slots::new(scan, &demand);
        let layout = Layout::new(scan.function, &stack_roots, slots.count)?;
        let gc_stack = GcStack::new(scan, cx)?;
        check_demands(scan, &demand, &gc_stack)?;
        let keeps_zeroing = !is_tuned && cx.has(Behaviour::KEEPS_ROOT_ARRAY_ZEROING);
        let zeroing = if keeps_zeroing { Vec::new() } else { initial_zeroing(scan, &stack_roots.arrays) };
        let clears = cx.has(Behaviour::CLEARS_DEAD_SLOTS);
        let (extent, updates);
        if is_tuned {
            let is_doomed = doomed_blocks(&scan.cfg);
            let uses_memory = blocks_using(&stack_roots, &zeroing, scan);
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
        Ok(Some(Self {
            intrinsics: FrameIntrinsics::new(cx)?,
            gc_stack,
            stack_roots,
            zeroing,
            layout,
            extent,
            updates,
        }))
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

    fn store_roots(
        &self,
        frame: &Frame<'_, 'ir>,
        addresses: &mut Addresses<'_, 'ir>,
        edges: &[Builder<'ir>],
        cx: &PassContext<'ir>,
    ) {
        let shadows = self.stack_roots.shadows.iter();
        let lanes = shadows.flat_map(|shadow| shadow.lanes.iter().map(move |&lane| (shadow, lane)));
        for ((shadow, lane), slot) in lanes.zip(self.layout.first_shadow..) {
            let at = Builder::before(shadow.write);
            frame.store(at, slot, || addresses.of_lane(at, shadow.value, lane));
        }
        let null = cx.module().pointer_type(address_space::TRACKED).null();
        for update in &self.updates {
            let at = match update.site {
                Site::Before(inst) => Builder::before(inst),
                Site::Edge(index) => edges[index],
            };
            let object = || update.object.map_or(null, |object| addresses.of_object(at, object));
            frame.store(at, self.layout.first_value + update.slot, object);
        }
    }

    fn count(&self, scan: &Scan<'ir>, cx: &PassContext<'ir>) {
        let clears = self.updates.iter().filter(|update| update.object.is_none()).count();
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
    let users = roots.arrays.iter().flat_map(|array| final_users(array.alloca));
    let users = users.filter(|user| !erased.contains(user) && !is_lifetime_marker(user.value()));
    let mut uses_memory = vec![false; scan.cfg.len()];
    for block in
        users.chain(roots.shadows.iter().map(|shadow| shadow.write)).filter_map(|user| scan.cfg.id(user.block()))
    {
        uses_memory[block.index()] = true;
    }
    uses_memory
}

/// Checks that the caller roots every parameter that may have to outlive a safepoint.
fn check_parameters(scan: &Scan<'_>) -> Result<(), Error> {
    let is_unrooted =
        |parameter: &Value<'_>| parameter.ty().address_space() == Some(CALLEE_ROOTED) && parameter.is_used();
    for parameter in scan.function.parameters().filter(is_unrooted) {
        let mut calls = scan.safepoints.iter().map(|safepoint| safepoint.call);
        if let Some(call) = calls.find(|call| call.arguments().all(|argument| argument != parameter)) {
            return Err(Error::new(
                ErrorKind::UnsupportedInput,
                "a callee-rooted parameter may be freed at a safepoint",
            )
            .at(call.value())
            .with_remedy("take the parameter in address space 10, which the caller roots"));
        }
    }
    Ok(())
}

/// Checks that the frame can be on the chain wherever it must hold a value.
fn check_demands<'ir>(scan: &Scan<'ir>, demand: &Demand, gc_stack: &GcStack<'ir>) -> Result<(), Error> {
    for (safepoint, _) in std::iter::zip(&scan.safepoints, &demand.at_safepoint).filter(|pair| !pair.1.is_empty()) {
        if safepoint.block.index() == 0 {
            gc_stack.check_precedes(safepoint.call)?;
        }
        if is_must_tail(safepoint.call.inst()) {
            let message = "a `musttail` call needs a root, and the frame is gone by then";
            return Err(Error::new(ErrorKind::UnsupportedInput, message)
                .at(safepoint.call.value())
                .with_remedy("pass new objects in address space 12, which the callee roots, or use a plain call"));
        }
    }
    Ok(())
}
