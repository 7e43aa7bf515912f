//! The GC pointers in a type, numbered in the order of its fields and elements.

use juliair_core::ir::{HandleMap, Type, TypeKind};

use crate::contract::references::is_gc_pointer;

#[derive(Default)]
pub(super) struct Lanes<'ir> {
    of_aggregates: HandleMap<Type<'ir>, usize>,
}

impl<'ir> Lanes<'ir> {
    /// The number of GC pointers in `ty`. A scalable vector counts as one, which no slot can hold.
    pub(super) fn count(&mut self, ty: Type<'ir>) -> usize {
        match ty.kind() {
            TypeKind::Pointer | TypeKind::ScalableVector => is_gc_pointer(ty).into(),
            TypeKind::Vector if is_gc_pointer(ty) => ty.element_count() as usize,
            TypeKind::Struct | TypeKind::Array => match self.of_aggregates.get(&ty) {
                Some(&count) => count,
                None => {
                    let count = self.before(ty, ty.element_count());
                    self.of_aggregates.insert(ty, count);
                    count
                }
            },
            _ => 0,
        }
    }

    /// The number of GC pointers in the first `count` members of a struct or array.
    fn before(&mut self, aggregate: Type<'ir>, count: u64) -> usize {
        let mut in_member = |index| aggregate.element(index).map_or(0, |member| self.count(member));
        if aggregate.kind() == TypeKind::Array {
            in_member(0).saturating_mul(usize::try_from(count).unwrap_or(usize::MAX))
        } else {
            (0..count).map(in_member).fold(0, usize::saturating_add)
        }
    }

    /// The first lane of the member that `path` leads to.
    pub(super) fn offset(&mut self, mut aggregate: Type<'ir>, path: &[u32]) -> usize {
        let mut offset = 0;
        for &index in path {
            offset += self.before(aggregate, index.into());
            aggregate = aggregate.element(index.into()).unwrap_or(aggregate);
        }
        offset
    }
}
