//! Dividing an object into fields, by how it is accessed.

use std::collections::BTreeMap;
use std::ops::Range;

use juliair_core::ir::{Module, Type};

use super::analysis::{Role, Site, Via};
use crate::contract::references::{holds_gc_pointer, is_reference};

/// A range of bytes that no access crosses.
#[derive(Clone, Copy)]
pub(super) struct Field<'ir> {
    pub(super) start: u32,
    pub(super) end: u32,
    /// The type of every access, if they agree and each covers the field.
    pub(super) ty: Option<Type<'ir>>,
    /// Each access is a load, store or atomic operation that covers it.
    pub(super) is_whole: bool,
    pub(super) is_read: bool,
    pub(super) has_reference: bool,
}

impl Field<'_> {
    pub(super) fn size(&self) -> u32 {
        self.end - self.start
    }
}

/// What the accesses say about an object's layout.
#[derive(Default)]
pub(super) struct Layout<'ir> {
    fields: BTreeMap<u32, Field<'ir>>,
    /// Some access has no constant place, size or, for a fill, byte.
    pub(super) has_unknown_access: bool,
    pub(super) has_references: bool,
    pub(super) has_bits: bool,
    /// A reference is accessed other than whole and alone, so no typed slot can hold it.
    pub(super) has_unusual_reference: bool,
}

impl<'ir> Layout<'ir> {
    /// Without `exact`, a new field is joined to the one below it, and a reference at a constant
    /// offset counts as unusual.
    pub(super) fn of<'a>(sites: impl Iterator<Item = &'a Site<'ir>> + Clone, module: Module<'ir>, exact: bool) -> Self
    where
        'ir: 'a,
    {
        let mut layout = Self::default();
        for site in sites.clone() {
            let ty = site.accessed_type();
            if ty.is_none() && !(exact && site.role == Role::Transfer) {
                continue;
            }
            let has_reference = ty.is_some_and(holds_gc_pointer);
            layout.has_references |= has_reference;
            layout.has_bits |= !has_reference;
            layout.has_unusual_reference |= has_reference
                && (!ty.is_some_and(is_reference) || site.role == Role::Modify || site.via != Via::Object);
            match covered_range(site, module) {
                Some(Range { start, end }) => {
                    let is_read = site.observes() || site.role == Role::Transfer && site.operand == 1;
                    layout.add(Field { start, end, ty, is_whole: ty.is_some(), is_read, has_reference }, exact);
                }
                None => layout.has_unknown_access = true,
            }
        }
        let is_misplaced = |field: &Field<'_>| field.ty.is_none() || !field.start.is_multiple_of(field.size());
        layout.has_unusual_reference |=
            layout.fields.values().any(|field| field.has_reference && (!exact || is_misplaced(field)));
        for fill in sites.filter(|site| site.role == Role::Fill) {
            layout.add_fill(fill, module);
        }
        layout
    }

    /// The fields, in ascending order.
    pub(super) fn fields(&self) -> impl Iterator<Item = &Field<'ir>> {
        self.fields.values()
    }

    /// The size of all fields together.
    pub(super) fn slot_bytes(&self) -> u64 {
        self.fields().map(|field| u64::from(field.size())).sum()
    }

    /// The field that holds a byte.
    pub(super) fn field_at(&self, offset: u32) -> Option<&Field<'ir>> {
        self.fields.range(..=offset).next_back().map(|(_, field)| field).filter(|field| offset < field.end)
    }

    /// Makes fields of the bytes in a range that have none.
    pub(super) fn cover(&mut self, range: Range<u32>) {
        let mut start = self.field_at(range.start).map_or(range.start, |field| field.end);
        while start < range.end {
            let next = self.fields.range(start..range.end).next().map(|(_, field)| field.start..field.end);
            let next = next.unwrap_or(range.end..range.end);
            if start < next.start {
                let gap =
                    Field { start, end: next.start, ty: None, is_whole: false, is_read: false, has_reference: false };
                self.fields.insert(start, gap);
            }
            start = next.end;
        }
    }

    fn add(&mut self, mut new: Field<'ir>, exact: bool) {
        let below = self.fields.range_mut(..=new.start).next_back().map(|(_, field)| field);
        let from = match below {
            Some(field) if field.end >= new.end => {
                field.ty = field.ty.filter(|&ty| Some(ty) == new.ty && field.start == new.start);
                field.is_whole &= new.is_whole && (field.start, field.end) == (new.start, new.end);
                field.is_read |= new.is_read;
                field.has_reference |= new.has_reference;
                return;
            }
            Some(field) if field.end > new.start || !exact => field.start,
            _ => new.start,
        };
        while let Some((_, &old)) = self.fields.range(from..new.end).next() {
            self.fields.remove(&old.start);
            new = Field {
                start: new.start.min(old.start),
                end: new.end.max(old.end),
                ty: None,
                is_whole: false,
                is_read: new.is_read || old.is_read,
                has_reference: new.has_reference || old.has_reference,
            };
        }
        self.fields.insert(new.start, new);
    }

    /// A fill makes no field: it is divided among those that it overlaps.
    fn add_fill(&mut self, fill: &Site<'ir>, module: Module<'ir>) {
        let byte = fill.inst.operand(1).as_u64();
        let Some(range) = covered_range(fill, module).filter(|_| byte.is_some() && !fill.inst.is_volatile()) else {
            self.has_unknown_access = true;
            self.has_bits |= byte != Some(0);
            return;
        };
        self.has_bits |= byte != Some(0);
        if self.has_references {
            let overlapped = self.fields.range(..range.end).rev().map(|(_, field)| field);
            self.has_unusual_reference |= overlapped.take_while(|field| field.end > range.start).any(|field| {
                field.has_reference && (byte != Some(0) || field.start < range.start || field.end > range.end)
            });
        }
    }
}

/// The bytes that an access covers, if they are constant and there are any.
pub(super) fn covered_range<'ir>(site: &Site<'ir>, module: Module<'ir>) -> Option<Range<u32>> {
    let size = match site.role {
        Role::Fill | Role::Transfer => site.inst.operand(2).as_u64(),
        _ => module.store_size(site.accessed_type()?),
    };
    let start = u32::try_from(site.offset?).ok()?;
    let end = start.checked_add(size?.try_into().ok()?)?;
    (start < end && end <= i32::MAX.cast_unsigned()).then_some(start..end)
}
