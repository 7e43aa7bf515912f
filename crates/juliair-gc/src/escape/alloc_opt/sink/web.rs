//! Collecting the names of a web, and sorting their uses into those that slots can serve and those
//! that need a real object.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{HandleSet, Inst, Kind, List, Value};

use crate::contract::barriers::is_slot;
use crate::contract::flows::merged_operands;
use crate::escape::alloc_opt::facts::{Facts, STEPS_PER_USE};
use crate::escape::alloc_opt::plain_data::writes_no_hidden_reference;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role, Site, Via};
use crate::escape::fields::covered_range;

const MOST_NAMES: usize = 64;

/// What a use asks of a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Nothing: it derives a pointer, or can be answered or dropped anywhere.
    Nothing,
    /// The fields, in slots or on the heap.
    Fields,
    /// It is an operand of another name of the web.
    Merge,
    Object,
}

pub(super) struct Name<'ir> {
    pub(super) definition: Inst<'ir>,
    pub(super) allocation: Option<Allocation<'ir>>,
    pub(super) uses: EscapeAnalysis<'ir>,
    /// One for each site.
    pub(super) needs: List<Need>,
    /// The instructions before which the object is rebuilt. None dominates another.
    pub(super) places: List<Inst<'ir>>,
    /// For each site, the place that dominates it, unless it uses the slots.
    pub(super) served_by: List<Option<usize>>,
}

impl<'ir> Name<'ir> {
    fn new(definition: Inst<'ir>, allocation: Option<Allocation<'ir>>, facts: &mut Facts<'_, 'ir>) -> Option<Self> {
        let uses = EscapeAnalysis::of(definition);
        // An object is tried again for each store of it that goes, so this is not all earned back.
        facts.budget.earn(STEPS_PER_USE);
        facts.budget.spend(uses.sites.len())?;
        Some(Self { definition, allocation, uses, needs: List::new(), places: List::new(), served_by: List::new() })
    }

    pub(super) fn sites_that_need(&self, wanted: Need) -> impl Iterator<Item = &Site<'ir>> {
        self.uses.sites.iter().zip(&self.needs).filter(move |&(_, &need)| need == wanted).map(|(site, _)| site)
    }

    /// The accesses that go to the slots.
    pub(super) fn slot_sites(&self) -> impl Iterator<Item = &Site<'ir>> + Clone {
        let sites = self.uses.sites.iter().zip(&self.needs).zip(&self.served_by);
        sites.filter(|&((_, &need), place)| need == Need::Fields && place.is_none()).map(|((site, _), _)| site)
    }
}

pub(super) struct Web<'ir> {
    /// The first is an allocation.
    pub(super) names: Vec<Name<'ir>>,
    /// A merge has an undefined operand, whose type and size no allocation could be given.
    pub(super) has_undefined_operand: bool,
}

impl<'ir> Web<'ir> {
    /// One allocation, for which a merge is an escape.
    pub(super) fn alone(allocation: Allocation<'ir>, facts: &mut Facts<'_, 'ir>) -> Option<Self> {
        let names = vec![Name::new(allocation.call.inst(), Some(allocation), facts)?];
        let mut web = Self { names, has_undefined_operand: false };
        web.sort_uses(facts.cx);
        Some(web)
    }

    /// An allocation with all that it merges with, if that is only other allocations. Each name goes into `tried`.
    pub(super) fn around(
        allocation: Allocation<'ir>,
        tried: &mut HandleSet<Inst<'ir>>,
        facts: &mut Facts<'_, 'ir>,
    ) -> Option<Self> {
        let mut web = Self { names: Vec::new(), has_undefined_operand: false };
        let mut found = List::from_slice(&[allocation.call.inst()]);
        while let Some(&definition) = found.get(web.names.len()) {
            tried.insert(definition);
            let mut add = |value: Value<'ir>| {
                let inst = value.as_inst()?;
                if !found.contains(&inst) {
                    found.push(inst);
                }
                (found.len() <= MOST_NAMES).then_some(())
            };
            let allocation = match definition.kind() {
                Kind::Phi | Kind::Select => {
                    for operand in merged_operands(definition) {
                        match operand.kind() {
                            Kind::Undef | Kind::Poison => web.has_undefined_operand = true,
                            _ => add(operand.strip_pointer_casts())?,
                        }
                    }
                    None
                }
                _ => Some(Allocation::replaceable(definition.value())?),
            };
            let name = Name::new(definition, allocation, facts)?;
            name.uses.sites.iter().filter(|site| site.is_whole_merge()).try_for_each(|site| add(site.inst.value()))?;
            web.names.push(name);
        }
        // LLVM strips more than the walk follows, such as calls that return their argument.
        let merges = web.names.iter().filter(|name| name.allocation.is_none());
        let operands =
            merges.flat_map(|name| merged_operands(name.definition)).filter(|operand| !operand.kind().is_constant());
        let sites = web.names.iter().flat_map(|name| &name.uses.sites).filter(|site| site.is_whole_merge());
        (operands.count() == sites.count()).then_some(())?;
        web.sort_uses(facts.cx);
        Some(web)
    }

    pub(super) fn has_merges(&self) -> bool {
        self.names.iter().any(|name| name.uses.sites.iter().any(Site::is_whole_merge))
    }

    pub(super) fn allocations(&self) -> impl Iterator<Item = Allocation<'ir>> {
        self.names.iter().filter_map(|name| name.allocation)
    }

    pub(super) fn needs_object(&self) -> bool {
        self.names.iter().any(|name| name.needs.contains(&Need::Object))
    }

    fn sort_uses(&mut self, cx: &PassContext<'ir>) {
        let module = cx.module();
        let is_merged = self.names.len() > 1;
        let stores = self.names.iter().flat_map(|name| &name.uses.sites).filter(|site| site.stores_reference());
        let bytes_of = |site: &Site<'ir>| covered_range(site, module).unwrap_or(0..u32::MAX);
        let references = stores.map(bytes_of).reduce(|all, more| all.start.min(more.start)..all.end.max(more.end));
        let holds_references = references.is_some();
        let may_copy_references = |copy: &Site<'ir>| {
            let copied = bytes_of(copy);
            copy.operand == 1 && references.as_ref().is_some_and(|it| it.start < copied.end && copied.start < it.end)
        };
        for name in &mut self.names {
            let mut copies = HandleSet::default();
            let need = |site: &Site<'ir>| match site.role {
                _ if site.via != Via::Object => Need::Nothing,
                Role::Derives | Role::Hint | Role::Typeof | Role::WordTest => Need::Nothing,
                Role::Barrier => Need::Fields,
                Role::Preserve | Role::Roots if !holds_references => Need::Fields,
                Role::Load | Role::Store | Role::Fill | Role::Transfer
                    if site.inst.is_volatile() || covered_range(site, module).is_none() =>
                {
                    Need::Object
                }
                Role::Fill if site.inst.operand(1).as_u64().is_none() => Need::Object,
                Role::Transfer if may_copy_references(site) || !copies.insert(site.inst) => Need::Object,
                Role::Load | Role::Store | Role::Fill | Role::Transfer => Need::Fields,
                _ if is_merged && site.is_whole_merge() => Need::Merge,
                _ => Need::Object,
            };
            name.needs = name.uses.sites.iter().map(need).collect();
        }
        self.require_object(|site| !writes_no_hidden_reference(site, cx));
        if self.needs_object() {
            // Code that is given the object may rely on a region. A barrier may have been hoisted above the store
            // of its child, and holds for that only if the child exists by then.
            self.require_object(|site| match site.role {
                Role::Barrier => is_child(site),
                role => matches!(role, Role::Preserve | Role::Roots),
            });
        }
    }

    fn require_object(&mut self, is_beyond_slots: impl Fn(&Site<'ir>) -> bool) {
        for name in &mut self.names {
            for (site, need) in name.uses.sites.iter().zip(&mut name.needs) {
                if *need == Need::Fields && is_beyond_slots(site) {
                    *need = Need::Object;
                }
            }
        }
    }

    /// Whether a barrier would go although a store to the rebuilt object may rely on it, having been hoisted.
    pub(super) fn may_lose_a_barrier(&self) -> bool {
        let sites = |is_served: bool| {
            let all = self.names.iter().flat_map(|name| name.uses.sites.iter().zip(&name.served_by));
            all.filter(move |(_, place)| place.is_some() == is_served).map(|(site, _)| site)
        };
        let has_own_barrier = |store: &Site<'ir>| {
            let next = store.inst.next().and_then(|next| next.as_call());
            next.is_some_and(|call| {
                call.intrinsic().is_some_and(Intrinsic::is_write_barrier)
                    && call.arguments().skip(1).any(|child| child == store.inst.operand(0))
            })
        };
        sites(false).any(|site| site.role == Role::Barrier)
            && sites(true)
                .any(|site| site.writes() && !has_own_barrier(site) || site.role == Role::Escapes(EscapeReason::Merged))
    }
}

/// Whether a barrier is for a store of the object, and not for one into it.
fn is_child(barrier: &Site<'_>) -> bool {
    let intrinsic = barrier.inst.as_call().and_then(|call| call.intrinsic());
    barrier.operand != 0 && !intrinsic.is_some_and(|intrinsic| is_slot(intrinsic, barrier.operand))
}
