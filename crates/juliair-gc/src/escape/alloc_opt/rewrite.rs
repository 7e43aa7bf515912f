//! Carrying out an object's fate: what every rewrite does with the uses that only concern the collector, and plain removal.

use indexmap::IndexSet;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attributes, Builder, Call, Function, Inst, Place, Value};
use juliair_core::{Changed, PassContext, RemarkKind};
use rustc_hash::FxBuildHasher;

use super::REMARKS;
use super::facts::Facts;
use super::fate::{Fate, Obstacle};
use super::worklist::Worklist;
use crate::contract::barriers::is_slot;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, Role, Site, Via, asks_type_of, preserve_ends};
use crate::escape::remarks;
use crate::escape::words::answer_for_new;

/// Changes the function for each object that leaves the heap, and holds what must wait until all have.
pub(super) struct Rewriter<'a, 'ir> {
    pub(super) cx: &'a PassContext<'ir>,
    pub(super) facts: Facts<'a, 'ir>,
    pub(super) worklist: Worklist<'ir>,
    /// The allocations that are to go. Until the end they are the safepoints at which other objects' lifetimes may end.
    pub(super) replaced: IndexSet<Inst<'ir>, FxBuildHasher>,
    /// Preserve calls with many operands, some of which have gone.
    pub(super) thinned: IndexSet<Call<'ir>, FxBuildHasher>,
    typeof_function: Option<Function<'ir>>,
    pub(super) has_folded: bool,
}

impl<'a, 'ir> Rewriter<'a, 'ir> {
    pub(super) fn new(function: Function<'ir>, cx: &'a PassContext<'ir>) -> Self {
        let (worklist, replaced, thinned) = Default::default();
        let (facts, typeof_function) = (Facts::new(function, cx), cx.module().intrinsic(Intrinsic::Typeof));
        Self { cx, facts, worklist, replaced, thinned, typeof_function, has_folded: false }
    }

    pub(super) fn has_replaced(&self, allocation: Allocation<'ir>) -> bool {
        self.replaced.contains(&allocation.call.inst())
    }

    /// Returns what keeps the object of `size` bytes on the heap, if anything does.
    pub(super) fn carry_out(
        &mut self,
        fate: Fate<'ir>,
        allocation: Allocation<'ir>,
        size: u32,
        uses: &EscapeAnalysis<'ir>,
    ) -> Option<Obstacle> {
        let counter = match fate {
            Fate::Stay(obstacle) => {
                self.fold_tag(allocation);
                return Some(obstacle);
            }
            Fate::Remove => {
                self.remove(allocation, uses);
                "allocations removed"
            }
            Fate::Split(layout) => {
                self.facts.room.take(layout.slot_bytes());
                self.split(allocation, uses, &layout);
                "allocations split"
            }
            Fate::Move { as_references } => {
                self.facts.room.take(size.into());
                self.move_to_stack(allocation, size, uses, as_references);
                "allocations moved to the stack"
            }
        };
        self.cx.count(counter, 1);
        self.replaced.insert(allocation.call.inst());
        None
    }

    pub(super) fn finish(self) -> Changed {
        self.replaced.iter().for_each(|&call| self.cx.erase(call));
        for &begin in self.thinned.iter().filter(|begin| !begin.is_erased()) {
            erase_if_idle(begin, self.cx);
        }
        Changed::instructions_if(self.has_folded || !self.replaced.is_empty())
    }

    /// The type of an object that stays on the heap is still known.
    fn fold_tag(&mut self, allocation: Allocation<'ir>) {
        let Some(typeof_function) = self.typeof_function else { return };
        for query in allocation.call.users().filter_map(Value::as_call) {
            if query.callee() == Some(typeof_function) && asks_type_of(query, allocation.call.value()) {
                self.cx.remark(RemarkKind::Passed, REMARKS, "typeof", query.inst(), |remark| {
                    remark
                        .text("removed typeof call for GC allocation ")
                        .field("Alloc", remarks::line(allocation.call.inst()))
                });
                replace_by_pointer(query.inst(), allocation.tag(), self.cx);
                self.cx.count("type queries folded", 1);
                self.has_folded = true;
            }
        }
    }

    fn remove(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) {
        for site in &uses.sites {
            match site.role {
                Role::Store => {
                    self.worklist.release(site.inst.operand(0));
                    self.cx.erase(site.inst);
                }
                Role::Fill => self.cx.erase(site.inst),
                _ => self.detach(site, allocation),
            }
        }
        erase_derived_pointers(uses.sites.iter(), self.cx);
    }

    /// Takes an object that the collector will no longer see out of a use that does not access it.
    pub(super) fn detach(&mut self, site: &Site<'ir>, allocation: Allocation<'ir>) {
        let cx = self.cx;
        let Some(call) = site.inst.as_call().filter(|call| !call.is_erased()) else { return };
        match site.role {
            Role::Hint => cx.erase(site.inst),
            Role::Typeof => replace_by_pointer(site.inst, allocation.tag(), cx),
            Role::WordTest | Role::Identity => answer(call, allocation.word_tag(), cx),
            Role::Barrier => detach_from_barrier(call, site.operand, cx),
            Role::Roots | Role::Owner => clear_operand(call, site.operand),
            Role::Preserve => {
                call.set_attributes(Attributes::default());
                clear_operand(call, site.operand);
                if is_wide(call) {
                    self.thinned.insert(call);
                } else {
                    erase_if_idle(call, cx);
                }
            }
            _ => {}
        }
    }
}

/// Whether a call has so many operands that going through them for each one that goes would be quadratic.
pub(super) fn is_wide(call: Call<'_>) -> bool {
    call.operand_count() > 64
}

/// Makes an operand null, without the attributes that it would then break.
pub(super) fn clear_operand(call: Call<'_>, index: u32) {
    call.set_operand(index, call.operand(index).ty().null());
    let place = Place::Parameter(index);
    for attribute in call.attributes().at(place) {
        call.set_attributes(call.attributes().without(call.function().module(), place, attribute));
    }
}

/// Deletes a preserve region that has only constants left.
pub(super) fn erase_if_idle<'ir>(begin: Call<'ir>, cx: &PassContext<'ir>) {
    if begin.arguments().all(|argument| argument.kind().is_constant()) {
        preserve_ends(begin.value()).for_each(|end| cx.erase(end));
        if !begin.is_used() {
            cx.erase(begin.inst());
        }
    }
}

/// A barrier goes with its parent. Where the object is a child, the other children still need it.
fn detach_from_barrier<'ir>(barrier: Call<'ir>, operand: u32, cx: &PassContext<'ir>) {
    let Some(intrinsic) = barrier.intrinsic() else { return };
    let takes_null = intrinsic != Intrinsic::WriteBarrier;
    if operand == 0 || is_slot(intrinsic, operand) || !takes_null && barrier.argument_count() == 2 {
        cx.erase(barrier.inst());
    } else if takes_null || barrier.operand(0).ty() != barrier.operand(operand).ty() {
        clear_operand(barrier, operand);
    } else {
        // An object is never younger than itself.
        barrier.set_operand(operand, barrier.operand(0));
    }
}

/// Replaces an instruction that yields a pointer, whatever its address space.
pub(super) fn replace_by_pointer<'ir>(inst: Inst<'ir>, pointer: Value<'ir>, cx: &PassContext<'ir>) {
    let space = inst.ty().address_space().unwrap_or_default();
    inst.replace_uses_with(Builder::before(inst).to_address_space(pointer, space));
    cx.erase(inst);
}

/// Replaces a question about the word of an object that does not escape.
pub(super) fn answer<'ir>(question: Call<'ir>, word_tag: Value<'ir>, cx: &PassContext<'ir>) {
    question.replace_uses_with(answer_for_new(question, word_tag, cx));
    cx.erase(question.inst());
}

/// Erases the casts and GEPs of the object, once nothing else uses them.
pub(super) fn erase_derived_pointers<'a, 'ir: 'a>(
    sites: impl DoubleEndedIterator<Item = &'a Site<'ir>>,
    cx: &PassContext<'ir>,
) {
    for site in sites.rev().filter(|site| site.role == Role::Derives && site.via == Via::Object) {
        cx.erase(site.inst);
    }
}
