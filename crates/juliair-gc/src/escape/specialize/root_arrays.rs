//! Passing the references of a struct as arguments of their own.
//!
//! From 1.12, Julia puts them in an array on the stack, and passes its address. That hides an object from its callee's
//! worker: `push!` passes its vector so, in the closure that grows it.

use juliair_core::ir::{Attr, Call, Function, HandleSet, Inst, Kind, List, Place, Value};

use super::Specializer;
use super::blueprint::{Blueprint, BlueprintKey};
use super::body::is_ordinary;
use super::workers::{Duty, Request};
use crate::contract::calls::is_required_tail_call;
use crate::contract::references::{is_all_references, is_reference};
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role, Site};
use crate::escape::fields::covered_range;

const MOST_REFERENCES: usize = 6;
const MOST_SITES: usize = 64;

/// A call that is given an array, and the stores just before it that fill the slots which its callee reads.
struct Reader<'ir> {
    call: Call<'ir>,
    index: u32,
    stores: List<Site<'ir>>,
    /// The callee's loads.
    loads: Vec<Site<'ir>>,
}

/// An `alloca` of references that is only written, and read by callees.
struct RootArray<'ir> {
    alloca: Inst<'ir>,
    sites: Vec<Site<'ir>>,
    readers: Vec<Reader<'ir>>,
}

impl<'ir> Specializer<'_, 'ir> {
    /// Removes the arrays that alone keep an object of `function` on the heap, and says whether there was one.
    pub(super) fn unpack_root_arrays(&mut self, function: Function<'ir>) -> bool {
        let mut has_changed = false;
        for allocation in Allocation::all_in(function, self.cx).unwrap_or_default() {
            let object = allocation.call.value();
            let Some(arrays) = Blueprint::of(object, self.cx).and_then(|_| self.arrays_that_keep(allocation.call))
            else {
                continue;
            };
            let mut requests: Vec<_> = arrays.iter().flat_map(|array| &array.readers).map(Reader::request).collect();
            requests.dedup();
            if arrays.is_empty() || !self.can_afford(&requests, allocation.call.inst()) {
                continue;
            }
            // A call that is given two of them has changed by the time of the second, which is left to the next round.
            for array in arrays.iter().filter(|it| it.readers.iter().all(|reader| !reader.call.is_erased())) {
                array.readers.iter().for_each(|reader| self.pass_references(reader));
                let own = array.sites.iter().rev().map(|site| site.inst);
                own.chain([array.alloca]).for_each(|inst| self.cx.erase(inst));
                has_changed = true;
            }
        }
        has_changed
    }

    /// `None` if the object would escape without them too.
    fn arrays_that_keep(&mut self, object: Call<'ir>) -> Option<Vec<RootArray<'ir>>> {
        let (body, mut holders) = (self.workers.body(object.function()), List::new());
        for site in
            EscapeAnalysis::of(object.inst()).sites.iter().filter(|site| !body.paths.contains(site.inst.block()))
        {
            match site.role {
                Role::Escapes(EscapeReason::Stored) => {
                    let is_direct = site.inst.kind() == Kind::Store && site.parent.is_none();
                    let holder = site.inst.operand(1).underlying_object().as_inst().filter(|_| is_direct)?;
                    holders.extend((!holders.contains(&holder)).then_some(holder));
                }
                Role::Escapes(EscapeReason::Passed) => {
                    let summary = self.summaries.of_call(site.inst.as_call()?)?;
                    summary.parameters.get(site.operand as usize)?.filter(|escape| escape.to_heap != Some(0))?;
                }
                Role::Address | Role::Escapes(EscapeReason::HeaderAccessed | EscapeReason::Other) => return None,
                _ => {}
            }
        }
        let arrays = holders.into_iter().map(|holder| self.root_array(holder)).collect::<Option<Vec<_>>>()?;
        for reader in arrays.iter().flat_map(|array| &array.readers) {
            let callee = self.workers.body(reader.call.callee()?);
            let holds_it = |load: &&Site<'ir>| {
                reader.stores.iter().any(|it| it.offset == load.offset && it.inst.operand(0) == object.value())
            };
            for load in reader.loads.iter().filter(holds_it) {
                self.steps.spend(callee.size)?;
                self.summaries.escape_of(load.inst, &callee.paths).stays_within(0).then_some(())?;
            }
        }
        Some(arrays)
    }

    fn root_array(&mut self, alloca: Inst<'ir>) -> Option<RootArray<'ir>> {
        alloca.allocated_type().filter(|&ty| is_all_references(ty))?;
        let sites = EscapeAnalysis::of(alloca).sites.into_vec();
        self.steps.spend(sites.len()).filter(|()| sites.len() <= MOST_SITES)?;
        let (mut readers, mut calls) = (Vec::new(), HandleSet::default());
        for site in &sites {
            match site.role {
                Role::Derives if site.inst.kind() != Kind::Call => {}
                Role::Hint => {}
                Role::Store | Role::Fill if !site.inst.is_volatile() => {}
                Role::Escapes(EscapeReason::Passed | EscapeReason::Thrown)
                    if site.is_whole() && calls.insert(site.inst) =>
                {
                    readers.push(self.reader(site, &sites)?);
                }
                _ => return None,
            }
        }
        Some(RootArray { alloca, sites, readers })
    }

    fn reader(&mut self, passing: &Site<'ir>, sites: &[Site<'ir>]) -> Option<Reader<'ir>> {
        let (call, index, module) = (passing.inst.as_call()?, passing.operand, self.cx.module());
        let callee = call.callee().filter(|&callee| is_ordinary(call, callee, self.cx) && callee != call.function())?;
        let is_placed = [Attr::ByVal, Attr::StructRet, Attr::InAlloca, Attr::Preallocated, Attr::SwiftSelf]
            .into_iter()
            .any(|attr| callee.attributes().get(Place::Parameter(index), attr).is_some());
        (!is_placed && !is_required_tail_call(call.inst()) && self.may_copy_at_all(callee)).then_some(())?;
        let mut loads = EscapeAnalysis::walk(callee.parameter(index)?, module, Default::default()).sites.into_vec();
        self.steps.spend(loads.len())?;
        loads.retain(|site| site.role != Role::Derives || site.inst.kind() == Kind::Call);
        let mut stores = List::<Site<'ir>>::new();
        for load in &loads {
            (load.role == Role::Load && is_reference(load.inst.ty()) && !load.inst.is_volatile()).then_some(())?;
            let bytes = covered_range(load, module)?;
            let may_fill = |site: &&Site<'ir>| {
                (site.writes() || site.role == Role::Hint)
                    && covered_range(site, module).is_none_or(|it| it.start < bytes.end && bytes.start < it.end)
            };
            let position = self.order.position(call.inst());
            let earlier = sites.iter().filter(may_fill).filter(|site| site.inst.block() == call.block());
            let last = earlier
                .map(|site| (self.order.position(site.inst), site))
                .filter(|it| it.0 < position)
                .max_by_key(|it| it.0)?
                .1;
            (last.role == Role::Store && last.offset == load.offset && is_reference(last.inst.operand(0).ty()))
                .then_some(())?;
            stores.extend((!stores.iter().any(|store| store.offset == last.offset)).then_some(*last));
        }
        stores.sort_unstable_by_key(|store| store.offset);
        (stores.len() <= MOST_REFERENCES).then_some(Reader { call, index, stores, loads })
    }

    fn pass_references(&mut self, reader: &Reader<'ir>) {
        let references: List<Value<'ir>> = reader.stores.iter().map(|store| store.inst.operand(0)).collect();
        let request = reader.request();
        let worker = self.workers.get(&request).unwrap_or_else(|| {
            let (first, types) = (self.workers.made.len(), references.iter().map(|it| it.ty()).collect::<List<_>>());
            let worker = self.workers.add(request, Some(reader.index), &types);
            let placeholder = worker.instructions().next().expect("it comes first");
            let parameters: List<_> = worker.parameters().skip(reader.call.argument_count() as usize - 1).collect();
            for site in EscapeAnalysis::of(placeholder).sites.iter().rev() {
                let slot = reader.stores.iter().position(|store| store.offset == site.offset);
                slot.filter(|_| site.role == Role::Load)
                    .into_iter()
                    .for_each(|it| site.inst.replace_uses_with(parameters[it]));
                self.cx.erase(site.inst);
            }
            self.cx.erase(placeholder);
            self.adopt(first);
            worker
        });
        self.redirect(reader.call, worker, Some(reader.index), &references);
        self.cx.count("root arrays unpacked", 1);
    }
}

impl<'ir> Reader<'ir> {
    fn request(&self) -> Request<'ir> {
        let original = self.call.callee().expect("it is a direct call");
        Request { original, blueprint: BlueprintKey::default(), duty: Duty::TakesReferences { index: self.index } }
    }
}
