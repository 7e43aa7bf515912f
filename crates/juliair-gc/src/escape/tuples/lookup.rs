//! Code that finds a field by its index, in the layout that Julia keeps with each type.

use juliair_core::PassContext;
use juliair_core::dialect::Fact;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Builder, IntPredicate, Kind, MetadataKind, Type, Value};

/// Up to this size, Julia describes each field in two bytes: whether it is a reference, in the lowest bit, and its offset.
pub(super) const LARGEST_TUPLE: u32 = 127;
/// A layout starts with the size, the number of fields and the number of references, in 32 bits each.
const FIELD_COUNT: i64 = 4;
const REFERENCE_COUNT: i64 = 8;
/// The flag of a type that has no references.
const IS_BITS: i64 = 1 << 3;
/// The low bits of a header are the collector's.
const TAG_SHIFT: i64 = 4;

pub(super) struct Layouts {
    types: i64,
    layout: i64,
    flags: i64,
    fields: i64,
    small_tag_shift: i64,
}

pub(super) struct Field<'ir> {
    /// Whether there is such a field, and it is either of the two below.
    pub(super) is_found: Value<'ir>,
    /// Whether it is plain data, at `offset`. Otherwise it is a reference that is set.
    pub(super) is_inline: Value<'ir>,
    pub(super) offset: Value<'ir>,
    /// That reference, or the type of the data.
    pub(super) object: Value<'ir>,
    /// The tag that a box of the data would have, as a plain pointer.
    pub(super) tag: Value<'ir>,
}

impl Layouts {
    pub(super) fn of(cx: &PassContext<'_>) -> Option<Self> {
        let fact = |fact| cx.integer_fact(fact).ok();
        Some(Self {
            types: fact(Fact::DatatypeTypes)?,
            layout: fact(Fact::DatatypeLayout)?,
            flags: fact(Fact::DatatypeFlags)?,
            fields: fact(Fact::LayoutFields)?,
            small_tag_shift: fact(Fact::SmalltagShift)?,
        })
    }

    /// `references` are all that the code is seen to put in a tuple of the type `ty`, by their offsets.
    pub(super) fn look_up<'ir>(
        &self,
        ty: Value<'ir>,
        index: Value<'ir>,
        references: &[(u32, Value<'ir>)],
        here: Builder<'ir>,
    ) -> Field<'ir> {
        let module = here.module();
        let (raw, size, word) = (module.pointer_type(0), module.size_type(), i64::from(module.pointer_size(0)));
        let load = |ty: Type<'ir>, base: Value<'ir>, offset: i64| {
            let load = here.load(ty, here.offset_bytes(base, offset), 0);
            load.set_metadata(MetadataKind::INVARIANT_LOAD, Some(module.metadata_node(&[])));
            load.value()
        };
        let number = |bits, base, offset| here.resize_unsigned(load(module.int_type(bits), base, offset), size);
        let with = |kind, value, constant| here.binary(kind, value, size.constant(constant));
        let is = |predicate, value, constant| here.icmp(predicate, value, size.constant(constant));
        let both = |left, right| here.binary(Kind::And, left, right);

        let ty = if ty.ty() == raw { ty } else { here.to_address_space(ty, DERIVED) };
        let layout = load(raw, ty, self.layout);
        let is_in_bounds = here.icmp(IntPredicate::Ult, index, number(32, layout, FIELD_COUNT));
        // Any others were copied as bytes, and would have no root on the stack.
        let knows_references = is(IntPredicate::Eq, number(32, layout, REFERENCE_COUNT), references.len() as i64);
        let index = here.select(is_in_bounds, index, size.null());
        let description = here.gep(module.int_type(16), layout, &[index]);
        let is_reference = is(IntPredicate::Ne, with(Kind::And, number(8, description, self.fields), 1), 0);
        let offset = number(8, description, self.fields + 1);

        // The vector of types starts with its length. A union is no `DataType`, and has no flags.
        let field_type = load(raw, here.gep(raw, load(raw, ty, self.types), &[index]), word);
        let kind_of =
            |ty| with(Kind::LShr, here.load(size, here.gep(size, ty, &[size.constant(-1)]), 0).value(), TAG_SHIFT);
        let is_datatype = here.icmp(IntPredicate::Eq, kind_of(field_type), kind_of(ty));
        let readable =
            here.select(is_datatype, here.to_address_space(field_type, ty.ty().address_space().unwrap_or(0)), ty);
        let flags = number(16, readable, self.flags);
        let is_bits = both(is_datatype, is(IntPredicate::Ne, with(Kind::And, flags, IS_BITS), 0));
        let small_tag = with(Kind::Shl, with(Kind::LShr, flags, self.small_tag_shift), TAG_SHIFT);
        let tag =
            here.select(is(IntPredicate::Eq, small_tag, 0), field_type, here.cast(Kind::IntToPtr, small_tag, raw));

        let null = module.pointer_type(TRACKED).null();
        let choose =
            |rest, &(at, value): &(u32, Value<'ir>)| here.select(is(IntPredicate::Eq, offset, at.into()), value, rest);
        let reference = references.iter().fold(null, choose);
        let is_usable = here.select(is_reference, here.icmp(IntPredicate::Ne, reference, null), is_bits);
        let is_found = both(both(is_in_bounds, knows_references), is_usable);
        Field {
            is_found,
            is_inline: here.select(is_reference, module.int(1, 0), is_found),
            offset,
            object: here.select(is_reference, reference, here.to_address_space(field_type, TRACKED)),
            tag,
        }
    }
}
