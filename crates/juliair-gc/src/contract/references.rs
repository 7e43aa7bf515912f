//! Which types hold the collector's pointers, and where in memory.

use juliair_core::dialect::address_space;
use juliair_core::ir::{HandleSet, Kind, List, Module, Type, TypeKind, Value};

use super::words::WordOp;

/// Whether `ty` is a pointer in one of the collector's address spaces, or a vector of them.
pub(crate) fn is_gc_pointer(ty: Type<'_>) -> bool {
    ty.address_space().is_some_and(address_space::is_special)
}

/// Whether a value is one reference to the start of an object.
pub(crate) fn is_reference(ty: Type<'_>) -> bool {
    ty.is_pointer() && ty.address_space() == Some(address_space::TRACKED)
}

/// Whether any part of a value is a pointer that the collector must know.
pub(crate) fn holds_gc_pointer(ty: Type<'_>) -> bool {
    any_scalar(ty, is_gc_pointer)
}

/// Whether any part of a value is a reference.
pub(crate) fn holds_reference(ty: Type<'_>) -> bool {
    any_scalar(ty, |scalar| scalar.address_space() == Some(address_space::TRACKED))
}

/// Whether any part of a value is a GC pointer that is no reference.
pub(crate) fn holds_derived_pointer(ty: Type<'_>) -> bool {
    any_scalar(ty, |scalar| is_gc_pointer(scalar) && scalar.address_space() != Some(address_space::TRACKED))
}

/// Whether a value has references and nothing else.
pub(crate) fn is_all_references(ty: Type<'_>) -> bool {
    holds_reference(ty) && !any_scalar(ty, |scalar| scalar.address_space() != Some(address_space::TRACKED))
}

/// Whether a reference is seen to be boxed, or to be cast from a number with a low bit set, as no object's address has.
/// Where objects have tags, such a cast is refused.
pub(crate) fn is_immediate(reference: Value<'_>) -> bool {
    fn behind(value: Value<'_>, kind: Kind) -> Option<Value<'_>> {
        (value.kind() == kind).then(|| value.operand(0))
    }
    if WordOp::of(reference).is_some_and(WordOp::boxes) {
        return true;
    }
    let bits = behind(reference, Kind::AddrSpaceCast).and_then(|raw| behind(raw, Kind::IntToPtr));
    let Some(bits) = bits.filter(|_| reference.ty().is_pointer()) else { return false };
    let constant = |value: Value<'_>| value.try_operand(1)?.as_u64();
    let is_even = |value: Value<'_>| value.kind() == Kind::Shl && constant(value).is_some_and(|shift| shift > 0);
    match bits.kind() {
        Kind::Or => constant(bits).is_some_and(|mask| mask & 3 != 0),
        Kind::Add => constant(bits).is_some_and(|term| term & 1 == 1) && is_even(bits.operand(0)),
        _ => false,
    }
}

fn is_aggregate(ty: Type<'_>) -> bool {
    matches!(ty.kind(), TypeKind::Struct | TypeKind::Array)
}

pub(super) fn any_scalar<'ir>(ty: Type<'ir>, test: impl Fn(Type<'ir>) -> bool) -> bool {
    if !is_aggregate(ty) {
        return test(ty);
    }
    let mut seen = HandleSet::default();
    let mut pending = List::from_slice(&[ty]);
    while let Some(outer) = pending.pop() {
        let distinct = if outer.kind() == TypeKind::Array { 1 } else { outer.element_count() };
        for inner in (0..distinct).filter_map(|index| outer.element(index)) {
            if !is_aggregate(inner) {
                if test(inner) {
                    return true;
                }
            } else if seen.insert(inner) {
                pending.push(inner);
            }
        }
    }
    false
}

/// The offsets of the references in `count` values of type `ty`, ascending. `None` if there are over `limit`, or
/// their number is not fixed.
pub(crate) fn reference_offsets<'ir>(ty: Type<'ir>, count: u64, module: Module<'ir>, limit: usize) -> Option<Vec<i64>> {
    let mut offsets = Vec::new();
    // Each entry is a run of values: their type, the offset of the first, and their number.
    let mut pending = vec![(ty, 0_u64, count)];
    while let Some((ty, start, count)) = pending.pop() {
        if count == 0 || !holds_reference(ty) {
            continue;
        }
        if count > 1 {
            pending.push((ty, start.checked_add(module.alloc_size(ty)?)?, count - 1));
        }
        match ty.kind() {
            TypeKind::Struct => {
                for index in (0..ty.element_count()).rev() {
                    pending.push((ty.element(index)?, start.checked_add(module.field_offset(ty, index as u32)?)?, 1));
                }
            }
            TypeKind::Array => pending.push((ty.element(0)?, start, ty.element_count())),
            TypeKind::Vector => pending.push((ty.scalar(), start, ty.element_count())),
            TypeKind::Pointer if offsets.len() < limit => offsets.push(start.try_into().ok()?),
            _ => return None,
        }
    }
    Some(offsets)
}
