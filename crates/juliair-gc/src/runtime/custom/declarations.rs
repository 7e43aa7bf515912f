//! The intrinsics that the builder calls, with what LLVM may assume of them.

use juliair_core::Error;
use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Attr, Attributes, Function, MemoryEffects, Module, Place};
use juliair_core::julia::Declaration;

/// LLVM's number for `allockind("alloc,zeroed")`.
const ALLOCATES_ZEROED: u64 = 1 | 16;

/// # Errors
/// If the module has something else of that name.
pub(crate) fn declare(module: Module<'_>, intrinsic: Intrinsic) -> Result<Declaration<'_>, Error> {
    let [raw, tracked, derived] = [0, TRACKED, DERIVED].map(|space| module.pointer_type(space));
    let (void, token) = (module.void_type(), module.token_type());
    let signature = match intrinsic {
        Intrinsic::GetPgcstack => raw.function(&[], false),
        Intrinsic::Typeof => raw.function(&[tracked], false),
        Intrinsic::PointerFromObjref => raw.function(&[derived], false),
        Intrinsic::GcAllocObj => tracked.function(&[raw, module.size_type(), raw], false),
        Intrinsic::Safepoint => void.function(&[raw], false),
        Intrinsic::FieldWriteBarrier => void.function(&[tracked, derived, tracked], true),
        Intrinsic::GcPreserveBegin => token.function(&[], true),
        Intrinsic::GcPreserveEnd => void.function(&[token], false),
        _ => unreachable!("the builder does not call `{}`", intrinsic.name()),
    };
    Declaration::new(module, intrinsic.name(), signature, decoration(intrinsic).expect("the builder calls it"))
}

/// What gives an intrinsic that the builder calls its attributes.
fn decoration(intrinsic: Intrinsic) -> Option<fn(Function<'_>)> {
    Some(match intrinsic {
        Intrinsic::GetPgcstack | Intrinsic::Typeof => is_pure,
        Intrinsic::PointerFromObjref => depends_on_collections,
        Intrinsic::GcAllocObj => allocates,
        Intrinsic::Safepoint => collects,
        Intrinsic::FieldWriteBarrier => reads_arguments,
        Intrinsic::GcPreserveBegin | Intrinsic::GcPreserveEnd => never_unwinds,
        _ => return None,
    })
}

/// Gives an intrinsic whose calls have been checked the builder's attributes. A front end that emits text may have left
/// them out, or written Julia's, with which LLVM would drop stores that only the collector reads.
pub(crate) fn restate_attributes(function: Function<'_>) {
    let Some(decorate) = function.intrinsic().and_then(decoration) else { return };
    if function.is_declaration() && function.is_used() {
        function.set_attributes(Attributes::default());
        decorate(function);
        function.calls().for_each(|call| call.set_attributes(Attributes::default()));
    }
}

pub(crate) fn never_unwinds(function: Function<'_>) {
    function.add_attributes(Place::Function, &[function.module().attribute(Attr::NoUnwind)]);
}

pub(crate) fn accesses(function: Function<'_>, effects: MemoryEffects) {
    let module = function.module();
    never_unwinds(function);
    function.add_attributes(Place::Function, &[module.attribute(Attr::WillReturn), module.memory_attribute(effects)]);
}

fn is_pure(function: Function<'_>) {
    accesses(function, MemoryEffects::empty());
}

/// An address names its object only until the next collection, so LLVM must not reuse or move such a call across one.
pub(crate) fn depends_on_collections(function: Function<'_>) {
    accesses(function, MemoryEffects::READ_INACCESSIBLE);
}

/// This keeps a barrier on its side of the store.
fn reads_arguments(function: Function<'_>) {
    accesses(function, MemoryEffects::READ_ARGUMENTS | MemoryEffects::INACCESSIBLE);
}

fn collects(function: Function<'_>) {
    accesses(function, MemoryEffects::READ | MemoryEffects::INACCESSIBLE);
}

/// The result is not `noalias`: LLVM would delete the stores to a local object that only the
/// collector reads, such as an array's length.
fn allocates(function: Function<'_>) {
    let module = function.module();
    collects(function);
    function.add_attributes(Place::Function, &[module.number_attribute(Attr::AllocKind, ALLOCATES_ZEROED)]);
    // An object that moves to the stack keeps this alignment, and so is never taken for an immediate.
    let aligned = module.number_attribute(Attr::Align, module.pointer_size(0).into());
    function.add_attributes(Place::Return, &[module.attribute(Attr::NonNull), aligned]);
}
