//! Keeping LLVM from assuming more alignment than objects and the argument area have.

use juliair_core::ir::{Function, HandleSet, Inst, Kind, Module, Type, TypeKind};

const WORD: u64 = 8;

/// `instcombine` narrows the load of `{ i64, <2 x i64> }` with `align 8` to one of the vector with `align 16`, unless the
/// load is volatile.
pub(super) fn keep_that_of(load: Inst<'_>) {
    if is_aggregate(load.ty()) && widest_field(load.ty(), load.function().module()) > load.alignment().max(WORD) {
        load.set_volatile(true);
    }
}

pub(super) fn keep_that_of_loads(function: Function<'_>) {
    function.instructions().filter(|inst| inst.kind() == Kind::Load).for_each(keep_that_of);
}

fn is_aggregate(ty: Type<'_>) -> bool {
    matches!(ty.kind(), TypeKind::Struct | TypeKind::Array)
}

/// The largest alignment of any part, which a packed struct's own does not show.
fn widest_field<'ir>(aggregate: Type<'ir>, module: Module<'ir>) -> u64 {
    let (mut pending, mut seen, mut widest) = (vec![aggregate], HandleSet::default(), 1);
    while let Some(ty) = pending.pop() {
        if !is_aggregate(ty) {
            widest = widest.max(module.alignment_of(ty));
        } else if seen.insert(ty) {
            let distinct = if ty.kind() == TypeKind::Array { 1 } else { ty.element_count() };
            pending.extend((0..distinct).filter_map(|index| ty.element(index)));
        }
    }
    widest
}
