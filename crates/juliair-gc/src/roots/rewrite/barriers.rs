//! Dropping the write barriers that cannot fire, and expanding the rest where this pass does so.

use crate::contract::barriers::Barrier;
use juliair_core::analysis::BlockId;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Call, HandleSet, Kind, List, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, PassContext};

use crate::roots::analysis::objects::{Lifetime, ObjectId};
use crate::roots::analysis::scan::{Event, Scan};
use crate::runtime::julia::barrier::{declare_queue, expand_barriers};

pub(super) struct Barriers<'ir> {
    /// Each barrier, with whether each of its children may be young; none for one that goes.
    sites: Vec<(Call<'ir>, Intrinsic, List<bool>)>,
    /// What expanded barriers call. Without it, they are left to final lowering.
    queue: Option<Declaration<'ir>>,
}

impl<'ir> Barriers<'ir> {
    /// With `drops_fresh`, a barrier goes if no safepoint lies between it and its parent's allocation.
    ///
    /// # Errors
    /// If `julia.queue_gc_root` is declared wrongly.
    pub(super) fn new(scan: &Scan<'ir>, cx: &PassContext<'ir>, drops_fresh: bool) -> Result<Self, Error> {
        let barriers = || scan.sites.intrinsics.iter().copied().filter(|site| site.1.is_write_barrier());
        if barriers().next().is_none() {
            return Ok(Self { sites: Vec::new(), queue: None });
        }
        let fresh = if drops_fresh { on_fresh_parents(scan) } else { HandleSet::default() };
        let is_expanded = !cx.has(Behaviour::BARRIERS_LOWERED_FINALLY);
        // A snapshot barrier records what is overwritten, whatever the child.
        let depends_on_children = is_expanded || !cx.dialect().gc_barrier().is_snapshot();
        let site = |(call, intrinsic): (Call<'ir>, Intrinsic)| {
            let barrier = Barrier::of(call, intrinsic);
            let may_be_young = |&child: &Value<'ir>| {
                child != barrier.parent
                    && scan.objects[scan.objects.base(child, 0).object].lifetime != Lifetime::Permanent
            };
            let young: List<bool> = barrier.children.iter().map(may_be_young).collect();
            match (fresh.contains(&call), depends_on_children) {
                (true, _) => (call, intrinsic, List::new()),
                (false, true) => (call, intrinsic, young),
                (false, false) => (call, intrinsic, List::from_slice(&[true])),
            }
        };
        let queue = is_expanded.then(|| declare_queue(cx.module(), Intrinsic::QueueGcRoot.name())).transpose()?;
        Ok(Self { sites: barriers().map(site).collect(), queue })
    }

    /// Whether there are any, and this pass expands them.
    pub(super) fn are_expanded(&self) -> bool {
        self.queue.is_some()
    }

    pub(super) fn lower(&self, cx: &PassContext<'ir>) -> Changed {
        let (mut dropped, mut kept) = (0, Vec::new());
        for (call, intrinsic, young) in self.sites.iter().filter(|site| !site.0.is_erased()) {
            if !young.contains(&true) {
                cx.erase(call.inst());
                dropped += 1;
            } else if self.queue.is_some() {
                let mut barrier = Barrier::of(*call, *intrinsic);
                // A child that has become null since the plan would shift the rest.
                if barrier.children.len() == young.len() {
                    let mut young = young.iter();
                    barrier.children.retain(|_| young.next() == Some(&true));
                }
                kept.push(barrier);
            }
        }
        cx.count("barriers dropped", dropped);
        match &self.queue {
            Some(queue) if expand_barriers(cx, &kept, |_| queue.get()) => Changed::ControlFlow,
            _ if dropped > 0 || !kept.is_empty() => Changed::Instructions,
            _ => Changed::Nothing,
        }
    }
}

/// The last safepoint before some place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Latest {
    NotReached,
    Always(usize),
    Varies,
}

impl Latest {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::NotReached, known) | (known, Self::NotReached) => known,
            _ if self == other => self,
            _ => Self::Varies,
        }
    }
}

/// The barriers whose parent's allocation is the last safepoint on every path to them.
fn on_fresh_parents<'ir>(scan: &Scan<'ir>) -> HandleSet<Call<'ir>> {
    let cfg = &scan.cfg;
    let mut at_start = vec![Latest::NotReached; cfg.len()];
    at_start[0] = Latest::Varies;
    let mut pending: Vec<BlockId> = cfg.ids().rev().collect();
    while let Some(block) = pending.pop() {
        // As in Julia, any `invoke` ends an object's freshness.
        let at_end = match cfg.block(block).terminator().kind() {
            Kind::Invoke => Latest::Varies,
            _ => scan.safepoints_in(block).last().map_or(at_start[block.index()], Latest::Always),
        };
        for &successor in cfg.successors(block) {
            let joined = at_start[successor.index()].join(at_end);
            if std::mem::replace(&mut at_start[successor.index()], joined) != joined {
                pending.push(successor);
            }
        }
    }
    let allocates = |safepoint: usize, parent: ObjectId| {
        let call = scan.safepoints[safepoint].call;
        scan.objects[parent].value == call.value()
            && matches!(call.intrinsic(), Some(Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory))
    };
    let mut fresh = HandleSet::default();
    for block in cfg.ids() {
        let mut latest = at_start[block.index()];
        for event in scan.events(block) {
            match (*event, latest) {
                (Event::Safepoint(index), _) => latest = Latest::Always(index as usize),
                (Event::Barrier(site), Latest::Always(safepoint)) => {
                    let barrier = scan.sites.intrinsics[site as usize].0;
                    let parent = scan.objects.base(barrier.operand(0), 0);
                    if parent.is_exact && allocates(safepoint, parent.object) {
                        fresh.insert(barrier);
                    }
                }
                _ => {}
            }
        }
    }
    fresh
}
