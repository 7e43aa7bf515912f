//! Types that keep their layout when wide integers come to be aligned to 16 bytes.
//!
//! `{ i8, i128, i8 }` has its fields at 0, 8 and 24 for LLVM 15 on x86-64, and at 0, 16 and 32 for LLVM 18. Its *pinned*
//! type, `<{ i8, [7 x i8], i128, i8, [7 x i8] }>`, has the former under both. A type that would not move is its own.

use crate::ir::{HandleMap, List, Module, Type, TypeKind};

/// The alignment that wide integers may get.
pub(super) const NEW_ALIGNMENT: u64 = 16;

bridged! { impl Type {
    fn is_packed(self) -> bool = jlir_type_is_packed;
    fn packed_like(self, fields: &[Type<'ir>]) -> Type<'ir> = jlir_type_packed_like;
}}

/// Whether `ty` is an integer that takes the alignment of `i128`.
pub(super) fn is_wide_integer(ty: Type<'_>) -> bool {
    ty.int_width().is_some_and(|bits| bits > 64)
}

#[derive(Clone, Copy)]
struct Facts<'ir> {
    pinned: Type<'ir>,
    /// Whether its alignment may rise.
    is_realigned: bool,
}

pub(super) struct PinnedTypes<'ir> {
    module: Module<'ir>,
    known: HandleMap<Type<'ir>, Facts<'ir>>,
    /// For each struct that was replaced, where its fields are in the replacement.
    positions: HandleMap<Type<'ir>, Vec<u32>>,
}

impl<'ir> PinnedTypes<'ir> {
    pub(super) fn new(module: Module<'ir>) -> Self {
        Self { module, known: HandleMap::default(), positions: HandleMap::default() }
    }

    /// The pinned type of `ty`, unless that is `ty`.
    #[inline]
    pub(super) fn changed(&mut self, ty: Type<'ir>) -> Option<Type<'ir>> {
        Some(self.facts(ty).pinned).filter(|&pinned| pinned != ty)
    }

    /// Whether memory of this type needs a stated alignment, because its own would rise, or is lost by packing.
    pub(super) fn needs_alignment(&mut self, ty: Type<'ir>) -> bool {
        let facts = self.facts(ty);
        facts.is_realigned || facts.pinned != ty
    }

    /// Where the field or element `index` of `ty` is in its pinned type, which has been asked for.
    pub(super) fn position(&self, ty: Type<'ir>, index: u32) -> u32 {
        self.positions.get(&ty).map_or(index, |positions| positions[index as usize])
    }

    #[inline]
    fn facts(&mut self, ty: Type<'ir>) -> Facts<'ir> {
        match self.known.get(&ty) {
            Some(&facts) => facts,
            None => self.compute(ty),
        }
    }

    fn compute(&mut self, root: Type<'ir>) -> Facts<'ir> {
        let mut stack = vec![(root, false)];
        while let Some((ty, parts_are_known)) = stack.pop() {
            if parts_are_known {
                let facts = self.examine(ty);
                self.known.insert(ty, facts);
            } else if !self.known.contains_key(&ty) {
                let is_aggregate = matches!(ty.kind(), TypeKind::Struct | TypeKind::Array);
                stack.push((ty, true));
                if is_aggregate && self.module.alloc_size(ty).is_some() {
                    stack.extend(ty.parts().into_iter().map(|part| (part, false)));
                }
            }
        }
        self.known[&root]
    }

    fn examine(&mut self, ty: Type<'ir>) -> Facts<'ir> {
        let unaffected = Facts { pinned: ty, is_realigned: false };
        let Some(size) = self.module.alloc_size(ty) else { return unaffected };
        match ty.kind() {
            TypeKind::Integer if is_wide_integer(ty) => {
                // Even a packed struct gives an `i136` more room when its alignment rises.
                let pinned = if size.is_multiple_of(NEW_ALIGNMENT) { ty } else { self.bytes(size) };
                Facts { pinned, is_realigned: true }
            }
            TypeKind::Array => {
                let element = self.known[&ty.parts()[0]];
                Facts { pinned: element.pinned.array(ty.element_count()), ..element }
            }
            TypeKind::Struct => self.examine_struct(ty, size),
            _ => unaffected,
        }
    }

    fn examine_struct(&mut self, ty: Type<'ir>, size: u64) -> Facts<'ir> {
        let module = self.module;
        let fields: Vec<(Type<'ir>, u64)> = (0..)
            .zip(ty.parts())
            .map(|(index, field)| (field, module.field_offset(ty, index).expect("the struct has a size")))
            .collect();
        let realigned = |field| !ty.is_packed() && self.known[&field].is_realigned;
        let is_realigned = fields.iter().any(|&(field, _)| realigned(field));
        let moves = |&(field, offset): &(Type<'ir>, u64)| {
            self.known[&field].pinned != field || realigned(field) && !offset.is_multiple_of(NEW_ALIGNMENT)
        };
        let grows = is_realigned && !size.is_multiple_of(NEW_ALIGNMENT);
        if !grows && !fields.iter().any(moves) {
            return Facts { pinned: ty, is_realigned };
        }

        let (mut packed, mut positions, mut end) = (List::new(), Vec::new(), 0);
        for (field, offset) in fields {
            if offset > end {
                packed.push(self.bytes(offset - end));
            }
            positions.push(packed.len() as u32);
            packed.push(self.known[&field].pinned);
            end = offset.saturating_add(module.alloc_size(field).expect("the struct has a size"));
        }
        if size > end {
            packed.push(self.bytes(size - end));
        }
        self.positions.insert(ty, positions);
        Facts { pinned: ty.packed_like(&packed), is_realigned }
    }

    fn bytes(&self, count: u64) -> Type<'ir> {
        self.module.int_type(8).array(count)
    }
}
