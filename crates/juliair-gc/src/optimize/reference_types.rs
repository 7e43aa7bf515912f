//! Keeping LLVM from forgetting where stack memory has references.
//!
//! SROA cuts an `alloca` at the bounds of its accesses, and may make bytes of a piece that is only copied:
//! `{ i64, [2 x ref] }` between two `memcpy`s becomes `[24 x i8]`, which root placement takes for numbers. A store of
//! null to each reference is an access with a type, so the pieces keep theirs.
//!
//! A copy of one word between objects has no type to keep. LLVM makes an integer of it, which it may then hold in a
//! register across a safepoint, unless the copy is volatile.

use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Builder, Function, Inst, List};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use super::escape::{EscapeAnalysis, Site};
use crate::contract::copies::{Bytes, copied_from, follows_julias_convention, is_poison_for_reference, is_word_copy};
use crate::contract::immutability::{is_of_mutable_object, is_typed_by_julia};
use crate::contract::pointers::PointerUse;
use crate::contract::references::{holds_reference, is_gc_pointer, reference_offsets};

/// An `alloca` with more references is kept in one piece.
const MOST_STORES: usize = 64;

/// Makes the references that `memcpy` puts in an `alloca` keep their type when LLVM's SROA splits it
/// (`jl-keep-reference-types`). Run it just before each `sroa` that precedes root placement, as the pipelines here do.
/// Julia has no such pass.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{KeepReferenceTypes, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_core::parse_module(&context, "
///     declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
///     define void @copy(ptr %from, ptr %to) {
///       %pair = alloca { i64, ptr addrspace(10) }
///       call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %from, i64 16, i1 false)
///       call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %pair, i64 16, i1 false)
///       ret void
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(KeepReferenceTypes::default()).add_llvm("sroa").run(&module)?;
/// assert!(module.to_string().contains("load ptr addrspace(10)"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct KeepReferenceTypes {}

impl Pass for KeepReferenceTypes {
    const INFO: PassInfo =
        PassInfo::new("jl-keep-reference-types", "Keep the type of references that are copied to the stack");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for KeepReferenceTypes {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        // SROA looks no further than the entry block.
        let entry = function.entry().into_iter().flat_map(|entry| entry.instructions());
        let allocas: List<_> = entry.filter(|inst| inst.allocated_type().is_some_and(holds_reference)).collect();
        let mut has_changed = pin_words_between_objects(function, cx);
        for alloca in allocas {
            if let Some(copies) = Copies::of(alloca, cx) {
                has_changed |= copies.keep_types(alloca, cx);
            }
        }
        Ok(Changed::instructions_if(has_changed))
    }
}

fn pin_words_between_objects<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    let is_between_objects = |copy: &Inst<'ir>| {
        let is_in_object = |side| is_gc_pointer(copy.operand(side).underlying_object().ty());
        is_word_copy(*copy, cx.module()) && is_in_object(0) && is_in_object(1) && may_be_of_reference(*copy)
    };
    let copies: List<_> = function.instructions().filter(is_between_objects).collect();
    copies.iter().for_each(|copy| copy.set_operand(3, cx.module().int(1, 1)));
    !copies.is_empty()
}

/// Julia copies a reference as bytes only to box an immutable struct. Other copies stay free to be vectorised.
fn may_be_of_reference(copy: Inst<'_>) -> bool {
    let is_mutable = |site: &Site<'_>| is_of_mutable_object(site.inst);
    let target = copy.operand(0).underlying_object().as_call();
    let new = target.filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj));
    !is_typed_by_julia(copy) || new.is_some_and(|new| !EscapeAnalysis::of(new.inst()).sites.iter().any(is_mutable))
}

/// How an `alloca` gets and gives references without their type.
#[derive(Default)]
struct Copies<'ir> {
    /// Each with its offset, if that is constant.
    incoming: List<(Inst<'ir>, Option<i64>)>,
    has_outgoing: bool,
    has_variable_length: bool,
    /// Whether a call gets the address. That stops SROA, unless the call is inlined.
    is_passed: bool,
}

impl<'ir> Copies<'ir> {
    /// `None` if the places of the references may hold garbage, as they do in the data of a struct that Julia has split.
    fn of(alloca: Inst<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        let mut copies = Self::default();
        let mut pending = List::from_slice(&[(alloca.value(), Some(0_i64))]);
        while let Some((pointer, offset)) = pending.pop() {
            for site in pointer.uses() {
                let user = site.user().as_inst()?;
                let used = PointerUse::of(user, site.index(), cx.module());
                match used {
                    // A value has one such operand, so none is met twice.
                    PointerUse::Offsets(step) => {
                        pending.push((user.value(), offset.zip(step).and_then(|(offset, by)| offset.checked_add(by))));
                    }
                    PointerUse::CopiesTo => match copied_from(user.operand(1), user.function(), cx) {
                        Bytes::Harmless => {}
                        Bytes::ReferencesIfLoaded => return None,
                        _ => copies.incoming.push((user, offset)),
                    },
                    // What it is merged with may be copied from.
                    PointerUse::CopiesFrom | PointerUse::Merges => copies.has_outgoing = true,
                    PointerUse::Writes { value, .. } if is_poison_for_reference(user.operand(value), cx) => {
                        let bytes = used.bytes(user, offset, cx.module())?;
                        if references_in(alloca, cx).is_some_and(|all| all.iter().any(|it| bytes.contains(it))) {
                            return None;
                        }
                    }
                    PointerUse::Passes { .. } => copies.is_passed = true,
                    _ => {}
                }
                let is_copy = matches!(used, PointerUse::CopiesTo | PointerUse::CopiesFrom);
                copies.has_variable_length |= is_copy && user.operand(2).as_u64().is_none();
            }
        }
        Some(copies)
    }

    fn keep_types(&self, alloca: Inst<'ir>, cx: &PassContext<'ir>) -> bool {
        let is_at_risk = match follows_julias_convention(cx) {
            true => !self.incoming.is_empty() && self.has_outgoing && !self.is_passed,
            false => !self.incoming.is_empty() || self.is_passed,
        };
        if !is_at_risk && self.incoming.is_empty() {
            return false;
        }
        let (module, references) = (cx.module(), references_in(alloca, cx));
        let mut has_changed = is_at_risk;
        for &(copy, offset) in &self.incoming {
            let is_reference = references.as_ref().zip(offset).is_some_and(|(all, offset)| all.contains(&offset));
            has_changed |= is_reference && retype_word(copy, cx);
        }
        if !is_at_risk {
            return has_changed;
        }
        let at = Builder::after(alloca).with_location(None);
        match references.filter(|_| !self.has_variable_length) {
            Some(references) => {
                let null = module.pointer_type(address_space::TRACKED).null();
                for offset in references {
                    let alignment = alloca.alignment().min(1 << offset.trailing_zeros().min(32));
                    at.store(null, at.offset_bytes(alloca.value(), offset), alignment);
                }
            }
            // A write of a length that SROA does not know covers the whole, and `instcombine` deletes this one.
            None => _ = at.memset(alloca.value(), module.int(8, 0), at.freeze(module.size_type().null()), 1),
        }
        true
    }
}

fn references_in<'ir>(alloca: Inst<'ir>, cx: &PassContext<'ir>) -> Option<Vec<i64>> {
    reference_offsets(alloca.allocated_type()?, alloca.operand(0).as_u64()?, cx.module(), MOST_STORES)
}

/// Replaces a copy of one reference by a load and a store. LLVM would give those an integer's type.
fn retype_word<'ir>(copy: Inst<'ir>, cx: &PassContext<'ir>) -> bool {
    let module = cx.module();
    if !is_word_copy(copy, module) {
        return false;
    }
    let at = Builder::before(copy);
    at.store(at.load(module.pointer_type(address_space::TRACKED), copy.operand(1), 1).value(), copy.operand(0), 1);
    cx.erase(copy);
    true
}
