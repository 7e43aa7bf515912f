//! Root placement for a collector that updates its roots: planned without a change to the function, then applied.

use juliair_core::ir::{Builder, Kind, Value};
use juliair_core::{Changed, Error, ErrorKind, PassContext};

use super::anticipation::Anticipation;
use super::extent::FrameExtent;
use super::frame::{Frame, FrameIntrinsics};
use super::gc_stack::GcStack;
use super::layout::FrameLayout;
use super::leftovers::clear_leftovers;
use super::placement::FramePlan;
use super::prefix::Prefix;
use super::refusals::{check_demands, check_tail_calls};
use super::reloads::{Reloads, Stores};
use super::residents::{MOST_DEMANDS, most_updates, take_residents};
use super::slots::Slots;
use super::updates::plan_updates;
use crate::contract::references::is_reference;
use crate::roots::analysis::RootPlan;
use crate::roots::analysis::epochs::{Epochs, Uses};

pub(crate) struct Relocation<'ir> {
    frame: FramePlan<'ir>,
    prefix: Prefix<'ir>,
    slots: Slots,
    uses: Uses<'ir>,
    reloads: Reloads<'ir>,
}

impl<'ir> Relocation<'ir> {
    /// `None` if the function needs no frame.
    ///
    /// # Errors
    /// If it needs a root that cannot be given.
    pub(crate) fn new(plan: &mut RootPlan<'ir>, cx: &PassContext<'ir>) -> Result<Option<Self>, Error> {
        let has_roots = plan.has_roots();
        let RootPlan { scan, demand, stack } = plan;
        if scan.safepoints.is_empty() {
            return Ok(None);
        }
        let epochs = Epochs::new(scan, cx)?;
        let uses = epochs.uses(scan);
        if let Some(stale) = uses.stale.iter().find(|stale| !is_reference(stale.value().ty())) {
            return Err(Error::new(ErrorKind::Pipeline, "a value that is no plain reference is live at a safepoint")
                .at(stale.value())
                .with_remedy("run `jl-split-references` just before this pass"));
        }
        let prefix = Prefix::new(scan, &stack.exposed, cx);
        // A frame without roots still lets a handler unlink the frames that were unwound.
        let relinks = GcStack::is_mentioned(scan, cx) && !scan.sites.pads.is_empty();
        if !has_roots && prefix.slots() == 0 && !relinks {
            return Ok(None);
        }
        let gc_stack = GcStack::new(scan, cx)?;
        check_demands(scan, demand, &gc_stack)?;

        let never_returns = scan.cfg.blocks_that_never_return();
        // An object gets from one funclet to the next by no safepoint, before which it would have been stored.
        let has_funclets = scan.sites.pads.iter().any(|pad| pad.kind() != Kind::LandingPad);
        let attempts = if has_funclets { &[0][..] } else { &[usize::MAX, MOST_DEMANDS, 0] };
        let mut residents = Vec::new();
        for &most_demands in attempts {
            if most_demands < usize::MAX {
                residents.extend(take_residents(demand, scan, most_demands));
            }
            if has_funclets {
                residents.extend(uses.stale.iter().map(|stale| scan.objects.base(stale.value(), 0).object));
            }
            residents.sort_unstable();
            residents.dedup();
            let slots = Slots::new(scan, demand, &residents);
            let extent = match residents.is_empty() && !stack.has_roots() && prefix.slots() == 0 {
                true => {
                    FrameExtent::narrowest(scan, &demand.at_safepoint, &vec![false; scan.cfg.len()], &never_returns)?
                }
                false => FrameExtent::whole_function(scan)?,
            };
            let (anticipated, most) = (Anticipation::new(scan, demand, &never_returns), most_updates(scan));
            let Some(mut updates) = plan_updates(scan, demand, &slots, &extent, Some(&anticipated), |_| false, most)
            else {
                continue;
            };
            updates.store_residents(&residents, scan, &slots);
            let stores = Stores { updates: &updates, sets: &demand.sets, extent: &extent, residents: &residents };
            let Some(reloads) = Reloads::new(scan, &epochs, &uses, &stores, most) else { continue };

            let mut updates = updates.list;
            updates.extend(clear_leftovers(scan, demand, &slots, &extent, |block| {
                scan.catches() || !never_returns[block]
            }));
            check_tail_calls(scan, &extent)?;
            let layout = FrameLayout::new(scan.function, prefix.slots(), stack, slots.count)?;
            let frame = FramePlan {
                intrinsics: FrameIntrinsics::new(cx)?,
                gc_stack,
                zeroing: Vec::new(),
                layout,
                extent,
                updates,
            };
            return Ok(Some(Self { frame, prefix, slots, uses, reloads }));
        }
        Err(Error::new(ErrorKind::UnsupportedInput, "too many results of `callbr` are live at safepoints")
            .in_function(scan.function)
            .with_remedy("keep them in variables"))
    }

    /// Whether the frame has slots for preserve regions or stack memory.
    pub(crate) fn has_prefix(&self) -> bool {
        self.prefix.slots() > 0
    }

    /// Builds the frame. Adds to `replaced` each alloca that moved, with its new address.
    pub(crate) fn apply(
        self,
        RootPlan { scan, stack, .. }: &RootPlan<'ir>,
        cx: &PassContext<'ir>,
        replaced: &mut Vec<(Value<'ir>, Value<'ir>)>,
    ) -> Changed {
        let plan = &self.frame;
        let getter = plan.gc_stack.get().as_inst();
        let mut frame = Frame::create(&plan.intrinsics, scan.function, &plan.layout, cx);
        frame.has_prefix = self.prefix.is_marked();
        let stored = self.reloads.apply(scan, &self.uses, &frame, &self.slots, plan.layout.first_value);
        let edges: Vec<Builder<'ir>> = plan.extent.edges.iter().map(|edge| edge.open(&scan.cfg)).collect();
        plan.link(&scan.cfg, &frame, getter, &edges);
        plan.store_roots(&frame, |index, _, object| stored[index].unwrap_or(scan.objects[object].value), &edges, cx);

        stack.undefined.define();
        stack.clearings.iter().for_each(|clearing| clearing.emit(cx));
        self.prefix.emit(scan, &stack.exposed, &frame);
        plan.finish(scan, stack, &frame, cx, replaced);
        cx.count("reloads", self.reloads.loads());
        if edges.is_empty() { Changed::Instructions } else { Changed::ControlFlow }
    }
}
