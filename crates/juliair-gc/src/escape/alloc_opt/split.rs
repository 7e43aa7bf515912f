//! Giving each field of an object its own slot. Slots of references become SSA values at once, so
//! that the objects in them can be analysed in turn; LLVM promotes the others later.

use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Builder, Call, Inst, Kind, List, Value};

use super::rewrite::Rewriter;
use super::rewrite::{clear_operand, erase_derived_pointers, is_wide};
use super::slots::{Slot, kept_alignment, offset_of};
use super::stack::{HEAP_ALIGNMENT, bytes_type, initialise, prologue};
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, Role, Site, preserve_ends};
use crate::escape::fields::Layout;
use crate::escape::regions::Regions;

/// A region with more ends than this is not repeated with all of them. Without its ends it lasts longer, which is safe.
const MOST_ENDS: usize = 8;

/// An atomic operation that loses its alignment would become a call of a library.
pub(super) fn keeps_atomics_aligned<'ir>(uses: &EscapeAnalysis<'ir>, layout: &Layout<'ir>) -> bool {
    uses.with_role(Role::Modify).all(|site| {
        let (offset, assumed) = (offset_of(site), site.inst.alignment());
        layout.field_at(offset).is_some_and(|field| kept_alignment(offset - field.start, assumed) == assumed)
    })
}

impl<'ir> Rewriter<'_, 'ir> {
    pub(super) fn split(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>, layout: &Layout<'ir>) {
        let cx = self.cx;
        let is_volatile = self.facts.must_be_volatile(allocation, uses);
        // A region preserves the references of its start, so later ones must be roots by themselves.
        let pins_references = is_volatile || layout.has_references && self.may_store_while_preserved(uses);
        let slots = self.add_slots(allocation, uses, layout);
        let mut preservers = List::new();
        for site in &uses.sites {
            match site.role {
                Role::Load | Role::Store | Role::Modify | Role::Fill => {
                    let needs_volatile = is_volatile || site.inst.is_volatile();
                    self.redirect(site, &slots, |slot| needs_volatile || pins_references && slot.field.has_reference);
                }
                Role::Preserve | Role::Roots => {
                    let preserver = site.inst.as_call().expect("only a call preserves");
                    clear_operand(preserver, site.operand);
                    preservers.push((preserver, site));
                }
                _ => self.detach(site, allocation),
            }
        }
        erase_derived_pointers(uses.sites.iter(), cx);

        let references: List<&Slot<'ir>> = slots.iter().filter(|slot| slot.field.has_reference).collect();
        for (preserver, site) in preservers {
            self.keep_alive(preserver, site, &references);
        }
        for slot in references {
            if !slot.alloca.users().filter_map(Value::as_inst).any(Inst::is_volatile) {
                self.facts.dominance().promote(slot.alloca, allocation.call.block(), &mut self.facts.order, cx);
            }
        }
    }

    /// A slot for each field that is read, or whose reference must be kept alive.
    fn add_slots(
        &mut self,
        allocation: Allocation<'ir>,
        uses: &EscapeAnalysis<'ir>,
        layout: &Layout<'ir>,
    ) -> List<Slot<'ir>> {
        let (cx, prologue) = (self.cx, prologue(self.facts.function));
        let is_preserved = uses.is_preserved();
        let fields = layout.fields().filter(|field| field.is_read || field.has_reference && is_preserved);
        let mut lifetime = None;
        let mut slots = List::new();
        for &field in fields {
            let ty = field.ty.unwrap_or_else(|| bytes_type(field.size(), cx));
            let alloca = prologue.alloca(ty, None);
            alloca.copy_custom_metadata(allocation.call.inst());
            if cx.has(Behaviour::STACK_OBJECTS_ARE_CHUNKED) {
                alloca.set_alignment(HEAP_ALIGNMENT.max(allocation.alignment()));
            }
            if !field.has_reference {
                lifetime.get_or_insert_with(|| self.facts.lifetime(allocation, uses)).mark(
                    alloca,
                    field.size(),
                    &mut self.facts.budget,
                );
                initialise(alloca, ty, allocation, cx);
            } else {
                // Even where nothing is promised: an undefined reference could become a root.
                Builder::before(allocation.call.inst()).store(ty.null(), alloca.value(), 0);
            }
            slots.push(Slot { field, alloca, ty });
        }
        slots
    }

    fn may_store_while_preserved(&mut self, uses: &EscapeAnalysis<'ir>) -> bool {
        let mut begins = uses.with_role(Role::Preserve).peekable();
        if begins.peek().is_none() {
            return false;
        }
        let dominators = self.facts.dominators();
        let mut stores = uses.sites.iter().filter(|site| site.stores_reference()).map(|site| site.inst);
        let Some(mut latest) = stores.next() else { return false };
        for store in stores {
            if self.facts.order.dominates(latest, store, dominators) {
                latest = store;
            } else if !self.facts.order.dominates(store, latest, dominators) {
                return true;
            }
        }
        !begins.all(|begin| self.facts.order.dominates(latest, begin.inst, dominators))
    }

    /// Makes a preserve call or `jl_roots` bundle, whose operand was cleared, hold the references.
    fn keep_alive(&mut self, preserver: Call<'ir>, site: &Site<'ir>, references: &[&Slot<'ir>]) {
        if preserver.is_erased() {
            return;
        }
        let here = Builder::before(preserver.inst());
        let held: List<_> = references.iter().map(|slot| here.load(slot.ty, slot.alloca.value(), 0).value()).collect();
        if is_wide(preserver) {
            if site.role == Role::Preserve {
                self.thinned.insert(preserver);
            }
            if held.len() <= 1 {
                return held.iter().for_each(|&reference| preserver.set_operand(site.operand, reference));
            }
            if self.preserve_beside(preserver, site.role, &held).is_some() {
                return;
            }
        }
        let is_variable = |value: &Value<'ir>| !value.kind().is_constant();
        let new =
            match (0..).zip(preserver.bundles()).find(|(_, bundle)| bundle.operand_range().contains(&site.operand)) {
                Some((index, bundle)) => {
                    let operands: List<_> = bundle.values().filter(is_variable).chain(held).collect();
                    preserver.copy_with_bundle(index, &operands).expect("the bundle was just found")
                }
                None if site.role == Role::Roots => return,
                None => {
                    let operands: List<_> = preserver.arguments().filter(is_variable).chain(held).collect();
                    here.call_indirect(preserver.signature(), preserver.target(), &operands)
                }
            };
        new.take_name(preserver.value());
        preserver.replace_uses_with(new.value());
        self.cx.erase(preserver.inst());
        self.facts.limits().replace_call(new);
    }

    /// Opens a region for `objects` that lasts as long as `preserver` keeps its own alive.
    fn preserve_beside(&self, preserver: Call<'ir>, role: Role, objects: &[Value<'ir>]) -> Option<()> {
        let regions = Regions::new(self.cx.module())?;
        let region = regions.begin(Builder::before(preserver.inst()), objects);
        let lasts: List<Inst<'ir>> = match role {
            Role::Preserve => preserve_ends(preserver.value()).collect(),
            _ => (preserver.kind() == Kind::Call).then_some(preserver.inst()).into_iter().collect(),
        };
        for &last in lasts.iter().filter(|_| lasts.len() <= MOST_ENDS) {
            regions.end(Builder::after(last), region);
        }
        Some(())
    }
}
