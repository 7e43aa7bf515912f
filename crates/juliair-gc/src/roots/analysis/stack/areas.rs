//! Following the address of each piece of stack memory to every instruction that may get it.
//!
//! An *area* is an `alloca` or a `byval` parameter. Areas whose addresses meet, in a phi or in a variable that holds
//! pointers, form a *group*, and a use of such a pointer counts for the whole group. That keeps the work linear where
//! a chain of selects would give each use its own long list of areas.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Function, HandleMap, Inst, Kind, List, Module, Place, Type, Value};

use crate::contract::parameters::may_return_references;
use crate::contract::pointers::{PointerUse, may_hold_address};
use crate::contract::references::{holds_reference, is_all_references, is_reference};
use crate::roots::analysis::lists::Lists;
use crate::roots::analysis::scan::Scan;

/// How many pointers deep an address is followed through memory. Any deeper one escapes.
const MOST_INDIRECTIONS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Area<'ir> {
    pub(crate) base: Value<'ir>,
    /// The type of each element.
    pub(crate) ty: Type<'ir>,
    /// The number of elements, if it is constant.
    pub(super) count: Option<u64>,
}

impl<'ir> Area<'ir> {
    pub(super) fn alignment(self, function: Function<'ir>) -> u64 {
        let of_parameter = || {
            let index = function.parameters().position(|parameter| parameter == self.base)?;
            Some(function.attributes().get(Place::Parameter(index as u32), Attr::Align)?.number())
        };
        self.base.as_inst().map(Inst::alignment).or_else(of_parameter).unwrap_or(1)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Access<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) operand: u32,
    pub(super) used: PointerUse<'ir>,
    /// The bytes from the start of the area, if they are constant.
    pub(super) offset: Option<i64>,
}

pub(super) struct Areas<'ir> {
    /// In the order of the function.
    pub(super) areas: Vec<Area<'ir>>,
    /// For each area, the first of its group.
    pub(super) groups: Vec<u32>,
    /// At `2 * area` the accesses that are surely to it, and at `2 * group + 1` those that may be to any member.
    accesses: Lists<Access<'ir>>,
}

impl<'ir> Areas<'ir> {
    pub(super) fn new(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        let (function, module) = (scan.function, cx.module());
        let mut areas = Vec::new();
        let attributes = function.attributes();
        for index in 0..function.parameter_count() {
            if let Some(ty) = attributes.get(Place::Parameter(index), Attr::ByVal).and_then(|byval| byval.ty()) {
                areas.push(Area { base: function.parameter(index)?, ty, count: Some(1) });
            }
        }
        for alloca in &scan.sites.allocas {
            areas.push(Area { base: alloca.value(), ty: alloca.allocated_type()?, count: alloca.operand(0).as_u64() });
        }
        // Most of Julia's are buffers of numbers. One may hold the address of another area, which matters unless that
        // is in the frame.
        let is_simple = |area: &Area<'ir>| match holds_reference(area.ty) {
            true => is_all_references(area.ty),
            false => has_only_numbers(area.base, cx),
        };
        if areas.iter().all(is_simple) {
            areas.retain(|area| holds_reference(area.ty));
        }
        if areas.is_empty() {
            return None;
        }
        let mut walk = AddressWalk {
            scan,
            module,
            parents: (0..areas.len() as u32).collect(),
            has_references: areas.iter().map(|area| holds_reference(area.ty)).collect(),
            merges: HandleMap::default(),
            found: Vec::with_capacity(8 * areas.len()),
            pending: Vec::with_capacity(16),
        };
        // What follows a merge is walked once, for the first area that reaches it.
        for has_references in [true, false] {
            for (area, found) in (0..).zip(&areas) {
                if walk.has_references[area as usize] == has_references {
                    walk.follow(found.base, Pointee { area, is_merged: false, variable: None }, Some(0));
                }
            }
        }
        walk.follow_through_memory();
        let groups: Vec<u32> = (0..areas.len() as u32).map(|area| walk.group(area)).collect();
        let key =
            |target: Pointee| if target.is_merged { 2 * groups[target.area as usize] + 1 } else { 2 * target.area };
        let accesses = walk.found.into_iter().map(|(target, access)| (key(target), access)).collect();
        Some(Self { accesses: Lists::new(2 * areas.len(), accesses), areas, groups })
    }

    pub(super) fn own_accesses(&self, area: usize) -> &[Access<'ir>] {
        self.accesses.get(2 * area)
    }

    pub(super) fn shared_accesses(&self, group: usize) -> &[Access<'ir>] {
        self.accesses.get(2 * group + 1)
    }
}

/// What a pointer points into: one area, or any of its group.
#[derive(Clone, Copy)]
struct Pointee {
    area: u32,
    is_merged: bool,
    /// The area that the pointer was loaded from, if only offsets have followed.
    variable: Option<u32>,
}

struct AddressWalk<'a, 'ir> {
    scan: &'a Scan<'ir>,
    module: Module<'ir>,
    /// A union-find forest of the groups.
    parents: Vec<u32>,
    /// By area, as its type says.
    has_references: Vec<bool>,
    /// Each value that may be one of several pointers, with an area of its group.
    merges: HandleMap<Value<'ir>, u32>,
    found: Vec<(Pointee, Access<'ir>)>,
    pending: Vec<(Value<'ir>, Pointee, Option<i64>)>,
}

impl<'ir> AddressWalk<'_, 'ir> {
    fn group(&mut self, mut area: u32) -> u32 {
        while self.parents[area as usize] != area {
            self.parents[area as usize] = self.parents[self.parents[area as usize] as usize];
            area = self.parents[area as usize];
        }
        area
    }

    /// Returns whether they were apart.
    fn join(&mut self, left: u32, right: u32) -> bool {
        let (left, right) = (self.group(left), self.group(right));
        self.parents[left.max(right) as usize] = left.min(right);
        left != right
    }

    /// Notes that `value` may point into `area`, and returns whether that is news.
    fn merge(&mut self, value: Value<'ir>, area: u32, variable: Option<u32>) -> bool {
        if let Some(other) = self.merges.insert(value, area) {
            return self.join(area, other);
        }
        self.pending.push((value, Pointee { area, is_merged: true, variable }, None));
        true
    }

    fn follow(&mut self, pointer: Value<'ir>, target: Pointee, offset: Option<i64>) {
        self.pending.push((pointer, target, offset));
        self.drain();
    }

    fn drain(&mut self) {
        while let Some((pointer, target, offset)) = self.pending.pop() {
            for site in pointer.uses() {
                // Unreachable code may have cycles of offsets.
                let Some(inst) = site.user().as_inst().filter(|inst| self.scan.cfg.id(inst.block()).is_some()) else {
                    continue;
                };
                match PointerUse::of(inst, site.index(), self.module) {
                    PointerUse::Offsets(step) => {
                        let offset = offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
                        self.pending.push((inst.value(), target, offset));
                    }
                    PointerUse::Merges => _ = self.merge(inst.value(), target.area, None),
                    PointerUse::Ignores => {}
                    used => {
                        let is_passed = matches!(used, PointerUse::Passes { .. });
                        if is_passed && self.has_references[target.area as usize] && may_hold_address(inst.ty()) {
                            self.merge(inst.value(), target.area, None);
                        }
                        self.found.push((target, Access { inst, operand: site.index(), used, offset }));
                    }
                }
            }
        }
    }

    /// An address that is stored in stack memory may be what any load from there yields, as in unoptimised code.
    /// Afterwards, the stores of addresses that could not be followed are escapes.
    fn follow_through_memory(&mut self) {
        let is_stored = |found: &(Pointee, Access<'ir>)| matches!(found.1.used, PointerUse::IsStored);
        if !self.found.iter().any(is_stored) {
            return;
        }
        let is_settled = (0..MOST_INDIRECTIONS).any(|_| !self.follow_loads());
        let holders = self.holders();
        self.narrow_loaded_pointers(&holders);
        let mut is_exposed = vec![!is_settled; self.parents.len()];
        for index in 0..self.found.len() {
            let (target, access) = self.found[index];
            let is_plain = matches!(access.used, PointerUse::Writes { also_reads: false, .. } | PointerUse::Fills)
                || matches!(access.used, PointerUse::Loads { .. } | PointerUse::Lifetime | PointerUse::CopiesTo);
            // A pointer to a pointer that is itself stored is rare enough to count as exposed.
            is_exposed[self.group(target.area) as usize] |= !is_plain;
        }
        for index in 0..self.found.len() {
            if is_stored(&self.found[index]) {
                // A merged pointer may also be one that is not to the stack.
                let holder = holders.get(&self.found[index].1.inst).filter(|holder| !holder.is_merged);
                if holder.is_none_or(|holder| is_exposed[self.group(holder.area) as usize]) {
                    self.found[index].1.used = PointerUse::Escapes;
                }
            }
        }
    }

    /// A variable that only ever gets the address of one area yields no other, whatever group that area joins elsewhere.
    fn narrow_loaded_pointers(&mut self, holders: &HandleMap<Inst<'ir>, Pointee>) {
        let mut sole_contents: HandleMap<u32, Option<u32>> = HandleMap::default();
        for index in 0..self.found.len() {
            let (target, access) = self.found[index];
            if let (PointerUse::IsStored, Some(holder)) = (access.used, holders.get(&access.inst)) {
                let stored = Some(target.area).filter(|_| !target.is_merged);
                let sole = sole_contents.entry(self.group(holder.area)).or_insert(stored);
                *sole = sole.filter(|_| *sole == stored);
            }
        }
        for index in 0..self.found.len() {
            let variable = self.found[index].0.variable.map(|variable| self.group(variable));
            if let Some(area) = variable.and_then(|variable| *sole_contents.get(&variable)?) {
                self.found[index].0 = Pointee { area, is_merged: false, variable: None };
            }
        }
    }

    /// The stack memory that each plain store writes to.
    fn holders(&self) -> HandleMap<Inst<'ir>, Pointee> {
        let stores =
            self.found.iter().filter(|found| matches!(found.1.used, PointerUse::Writes { is_plain: true, .. }));
        stores.map(|&(target, access)| (access.inst, target)).collect()
    }

    /// One step of that. Returns whether it found anything new.
    fn follow_loads(&mut self) -> bool {
        let holders = self.holders();
        // For each group, an area whose address it holds.
        let mut contents: Vec<Option<u32>> = vec![None; self.parents.len()];
        let mut has_changed = false;
        for index in 0..self.found.len() {
            let (target, access) = self.found[index];
            if let (PointerUse::IsStored, Some(holder)) = (access.used, holders.get(&access.inst))
                && let Some(other) = contents[self.group(holder.area) as usize].replace(target.area)
            {
                has_changed |= self.join(target.area, other);
            }
        }
        for index in 0..self.found.len() {
            let (target, access) = self.found[index];
            if let (PointerUse::Loads { ty, .. }, Some(content)) =
                (access.used, contents[self.group(target.area) as usize])
                && may_be_address(ty, self.module)
            {
                has_changed |= self.merge(access.inst.value(), content, Some(target.area));
            }
        }
        self.drain();
        has_changed
    }
}

/// Whether an access may put references in memory whose type has none, or take some out.
pub(super) fn may_move_references<'ir>(access: &Access<'ir>, cx: &PassContext<'ir>) -> bool {
    match access.used {
        PointerUse::Loads { ty, .. } => holds_reference(ty),
        PointerUse::Writes { value, .. } => holds_reference(access.inst.operand(value).ty()),
        PointerUse::Passes { may_write } => {
            let result = || access.inst.as_call()?.attribute(Place::Parameter(access.operand), Attr::StructRet)?.ty();
            may_write && result().is_none_or(|ty| may_return_references(ty, cx))
        }
        PointerUse::CopiesTo => {
            let source = access.inst.operand(1).underlying_object();
            source.as_inst().and_then(Inst::allocated_type).is_some_and(holds_reference)
        }
        _ => false,
    }
}

/// Whether a few uses show that no reference gets into or out of `base`, and that its address goes nowhere else.
fn has_only_numbers<'ir>(base: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    const MOST_POINTERS: usize = 64;
    let mut pending = List::from_slice(&[base]);
    for _ in 0..MOST_POINTERS {
        let Some(pointer) = pending.pop() else { return true };
        for site in pointer.uses() {
            let (Some(inst), operand) = (site.user().as_inst(), site.index()) else { return false };
            if inst.kind() == Kind::Gep {
                pending.push(inst.value());
                continue;
            }
            let is_harmless = match PointerUse::of(inst, operand, cx.module()) {
                PointerUse::Loads { ty, .. } if ty.is_pointer() => false,
                PointerUse::Offsets(_) | PointerUse::Merges | PointerUse::IsStored | PointerUse::Escapes => false,
                used => !may_move_references(&Access { inst, operand, used, offset: None }, cx),
            };
            if !is_harmless {
                return false;
            }
        }
    }
    false
}

fn may_be_address<'ir>(ty: Type<'ir>, module: Module<'ir>) -> bool {
    !is_reference(ty)
        && !ty.is_floating_point()
        && module.store_size(ty).is_none_or(|size| size >= module.pointer_size(0).into())
}
