//! Whether bytes that reach stack memory by a copy, or from a callee, may be references that need roots there.

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Attr, Call, Function, Inst, Kind, List, LlvmIntrinsic, Module, Place, Value};

use super::pointers::{PointerUse, split_offset};
use super::references::{holds_reference, is_all_references, reference_offsets};

/// What some bytes may be, from the most harmless on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bytes {
    /// Numbers, or references that others keep alive.
    Harmless,
    /// References if the function loads them as such. Otherwise they may be garbage, which must not become a root:
    /// from 1.12 Julia keeps a struct's references apart from its data, and leaves their places in the data unset.
    ReferencesIfLoaded,
    /// References wherever the type of the memory that gets them has one.
    ReferencesIfTyped,
    /// References there, and wherever the function loads one.
    ReferencesIfTypedOrLoaded,
    /// References, whatever that type says.
    References,
}

/// What `function` copies when it reads from `source`.
pub(crate) fn copied_from<'ir>(source: Value<'ir>, function: Function<'ir>, cx: &PassContext<'ir>) -> Bytes {
    let origin = source.underlying_object();
    let may_be_split = match (origin.kind(), origin.as_inst().and_then(Inst::allocated_type)) {
        _ if origin.as_global().is_some_and(|global| global.is_constant_variable()) => return Bytes::Harmless,
        (Kind::Argument, _) => {
            let place = Place::Parameter(origin.parameter_index().expect("it is a parameter"));
            if cx.has(Behaviour::READONLY_PARAMETERS_ARE_ROOTED)
                && function.attributes().get(place, Attr::ReadOnly).is_some()
            {
                return Bytes::Harmless;
            }
            false
        }
        (_, Some(ty)) if holds_reference(ty) && !cx.has(Behaviour::PLACES_HAVE_ONE_TYPE) => return Bytes::References,
        (_, Some(_)) => !is_whole_alloca(origin, cx),
        (Kind::Phi | Kind::Select, _) => !merges_only_whole_memory(origin, cx),
        _ => false,
    };
    if may_be_split && cx.has(Behaviour::SPLITS_REFERENCES_FROM_DATA) {
        Bytes::ReferencesIfLoaded
    } else {
        Bytes::ReferencesIfTypedOrLoaded
    }
}

/// What a `memcpy` or `memmove` copies. That may be only the numbers of a struct that has references too.
pub(crate) fn copied_by<'ir>(copy: Inst<'ir>, cx: &PassContext<'ir>) -> Bytes {
    let bytes = copied_from(copy.operand(1), copy.function(), cx);
    if bytes == Bytes::References && reads_between_references(copy, cx.module()) == Some(true) {
        Bytes::ReferencesIfTypedOrLoaded
    } else {
        bytes
    }
}

/// Whether the type of the `alloca` that `copy` reads has no reference in those bytes, if they are known.
fn reads_between_references<'ir>(copy: Inst<'ir>, module: Module<'ir>) -> Option<bool> {
    let (source, start) = split_offset(copy.operand(1), module);
    let end = start.checked_add_unsigned(copy.operand(2).as_u64()?)?;
    let ty = source.as_inst()?.allocated_type()?;
    let offsets = reference_offsets(ty, source.operand(0).as_u64()?, module, MOST_VALUES)?;
    Some(offsets.iter().all(|&offset| offset >= end || offset + i64::from(module.pointer_size(0)) <= start))
}

/// Whether a struct that gets `value` in the place of a reference is one whose references travel apart.
pub(crate) fn is_poison_for_reference<'ir>(value: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    value.kind().is_constant()
        && !value.is_null()
        && !holds_reference(value.ty())
        && cx.has(Behaviour::PLACES_HAVE_ONE_TYPE)
}

/// Whether `inst` is a plain `memcpy` or `memmove` of one word, of which LLVM makes an integer's load and store.
pub(crate) fn is_word_copy<'ir>(inst: Inst<'ir>, module: Module<'ir>) -> bool {
    use LlvmIntrinsic::{Memcpy, MemcpyInline, Memmove};
    inst.kind() == Kind::Call
        && inst.as_call().is_some_and(|call| matches!(call.llvm_intrinsic(), Some(Memcpy | MemcpyInline | Memmove)))
        && inst.operand(2).as_u64() == Some(module.pointer_size(0).into())
        && inst.operand(3).is_null()
}

/// How many values one question looks at.
const MOST_VALUES: usize = 64;

/// Whether an `alloca` may get references, as one that holds only the data of a struct does not.
fn is_given_references<'ir>(alloca: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    has_use(alloca, cx.module(), |user, used| match used {
        PointerUse::Writes { value, .. } => holds_reference(user.operand(value).ty()),
        PointerUse::CopiesTo => {
            let source = user.operand(1).underlying_object();
            is_object(source) || source.as_inst().and_then(Inst::allocated_type).is_some_and(holds_reference)
        }
        PointerUse::Passes { may_write } => {
            let result = |call: Call<'ir>| call.attribute(Place::Parameter(0), Attr::StructRet);
            may_write && user.as_call().and_then(result).is_none()
        }
        PointerUse::IsStored | PointerUse::Escapes => true,
        _ => false,
    })
}

/// Whether a reference is stored in an `alloca`, whose type may not say so.
pub(crate) fn is_stored_reference<'ir>(alloca: Value<'ir>, module: Module<'ir>) -> bool {
    has_use(alloca, module, |user, used| match used {
        PointerUse::Writes { value, .. } => holds_reference(user.operand(value).ty()),
        _ => false,
    })
}

/// Whether one of the first uses of `alloca`, or of a pointer into it, `is_wanted`.
fn has_use<'ir>(
    alloca: Value<'ir>,
    module: Module<'ir>,
    is_wanted: impl Fn(Inst<'ir>, PointerUse<'ir>) -> bool,
) -> bool {
    let mut pending = List::from_slice(&[alloca]);
    for _ in 0..MOST_VALUES {
        let Some(pointer) = pending.pop() else { break };
        for site in pointer.uses().into_iter().take(MOST_VALUES) {
            let Some(user) = site.user().as_inst() else { continue };
            match PointerUse::of(user, site.index(), module) {
                PointerUse::Offsets(_) | PointerUse::Merges => pending.push(user.value()),
                used if is_wanted(user, used) => return true,
                _ => {}
            }
        }
    }
    false
}

fn is_object(origin: Value<'_>) -> bool {
    holds_reference(origin.ty())
}

/// Whether `origin` is an `alloca` that has its references with its data.
fn is_whole_alloca<'ir>(origin: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    match origin.as_inst().and_then(Inst::allocated_type) {
        Some(ty) if holds_reference(ty) => is_all_references(ty) || is_given_references(origin, cx),
        Some(_) => is_stored_reference(origin, cx.module()),
        None => false,
    }
}

fn merges_only_whole_memory<'ir>(merge: Value<'ir>, cx: &PassContext<'ir>) -> bool {
    let mut found = vec![merge];
    for next in 0..MOST_VALUES {
        let Some(&value) = found.get(next) else { return true };
        if is_object(value) || is_whole_alloca(value, cx) {
            continue;
        }
        if !matches!(value.kind(), Kind::Phi | Kind::Select) {
            return false;
        }
        for input in value.operands().skip(usize::from(value.kind() == Kind::Select)).take(MOST_VALUES) {
            if !found.contains(&input.underlying_object()) {
                found.push(input.underlying_object());
            }
        }
    }
    false
}
