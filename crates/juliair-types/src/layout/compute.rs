//! Julia's rules for sizes, alignments and offsets.

use std::rc::Rc;

use juliair_core::dialect::Behaviour;

use crate::error::Result;
use crate::model::{DefinitionId, Form, Id, Node, Role, Run, Store, too_deep};
use crate::{ErrorKind, limits};

/// Julia records offsets in 32 bits, a field's size in 31, and an alignment in 16.
const LARGEST_SIZE: u64 = u32::MAX as u64;
const LARGEST_FIELD: u64 = LARGEST_SIZE / 2;
const LARGEST_ALIGNMENT: u64 = 1 << 15;
/// The collector finds references inside an inline field only through descriptors of 16 bits.
const LARGEST_COMPACT_OFFSET: u64 = u16::MAX as u64;
/// A selector has 7 bits.
const MOST_INLINE_MEMBERS: usize = 126;
/// What the elements of a `Memory` that need a lock are padded to.
const HEAP_ALIGNMENT: u64 = 16;

/// The layout of a type.
#[derive(Debug)]
pub(crate) struct Shape {
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) references: u64,
    pub(crate) fields: Vec<FieldRun>,
    pub(crate) has_lock: bool,
    /// Whether it is a tuple that is laid out as a vector.
    pub(crate) is_vector: bool,
    /// Whether it is immutable, and so is all in it, with no reference or union.
    is_bits: bool,
    depth: usize,
}

/// Consecutive fields of one type, each `slot.size` bytes after the last.
#[derive(Clone, Debug)]
pub(crate) struct FieldRun {
    pub(crate) ty: Id,
    pub(crate) first_index: u64,
    pub(crate) count: u64,
    pub(crate) offset: u64,
    pub(crate) slot: Slot,
    pub(crate) is_atomic: bool,
}

/// The room that a field or element takes.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) contents: Contents,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Reference,
    Inline(Rc<Shape>),
    /// The members in the order of their selectors, and the depth of the deepest.
    Union(Rc<[Id]>, usize),
}

impl Contents {
    pub(crate) fn references(&self) -> u64 {
        match self {
            Self::Reference => 1,
            Self::Inline(shape) => shape.references,
            Self::Union(..) => 0,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Reference => 0,
            Self::Inline(shape) => shape.depth,
            Self::Union(_, depth) => *depth,
        }
    }
}

impl Shape {
    fn without_fields(size: u64, alignment: u64, is_bits: bool) -> Self {
        Self {
            size,
            alignment,
            references: 0,
            fields: Vec::new(),
            has_lock: false,
            is_vector: false,
            is_bits,
            depth: 1,
        }
    }

    fn is_compact(&self) -> bool {
        self.fields.iter().all(|run| {
            let last_offset = run.offset + (run.count - 1) * run.slot.size;
            last_offset <= LARGEST_COMPACT_OFFSET && run.slot.size <= LARGEST_COMPACT_OFFSET / 2
        })
    }
}

impl Store {
    pub(crate) fn shape(&mut self, id: Id) -> Result<Rc<Shape>> {
        if let Some(shape) = self.shapes.get(&id) {
            return Ok(shape.clone());
        }
        if self.unfinished_shapes.contains(&id) {
            return self.self_containment(id);
        }
        self.unfinished_shapes.push(id);
        let shape = self.deeper(|store| store.compute_shape(id));
        self.unfinished_shapes.pop();
        let shape = Rc::new(shape?);
        self.shapes.insert(id, shape.clone());
        Ok(shape)
    }

    /// Fails if a type cannot exist. One that merely has no layout is fine.
    pub(crate) fn check_size(&mut self, id: Id) -> Result<()> {
        self.shape(id).map(drop).or_else(|error| if error.kind() == ErrorKind::NoLayout { Ok(()) } else { Err(error) })
    }

    pub(crate) fn check_definition(&mut self, definition: DefinitionId) -> Result<()> {
        match self.contains_itself(definition) {
            Ok(true) => self.self_containment(self[definition].template),
            Err(error) if error.kind() != ErrorKind::NoLayout => Err(error),
            _ => self.check_size(self[definition].template),
        }
    }

    fn self_containment<T>(&self, id: Id) -> Result<T> {
        let name = self.show(id);
        fail!(
            ContainsItself,
            "every `{name}` would contain another: make it mutable, or let the field be undefined or `nothing`"
        )
    }

    fn compute_shape(&mut self, id: Id) -> Result<Shape> {
        let Node::Data(definition, _) = self.node(id) else {
            if !self.is_concrete(id) {
                fail!(NoLayout, "`{}` is not a concrete type, so it has no layout", self.show(id));
            }
            let fields = self.field_types(id)?;
            return self.arrange(id, &fields, &fields, true);
        };
        let form = self[definition].form;
        match form {
            Form::Abstract => fail!(NoLayout, "`{}` is abstract, so it has no layout", self.show(id)),
            Form::Primitive { bits } => {
                let size = bits.div_ceil(8);
                Ok(Shape::without_fields(size, self.target.primitive_alignment(size, self.dialect), true))
            }
            _ if self.is_opaque(id) => fail!(NoLayout, "only Julia's runtime knows the layout of `{}`", self.show(id)),
            _ if self.contains_itself(definition)? => self.self_containment(id),
            _ if !self.has_fixed_layout(id)? => {
                fail!(NoLayout, "the layout of `{}` depends on its parameters", self.show(id))
            }
            _ => {
                let fields = self.field_types(id)?;
                // All instances share such a layout, even one whose own fields would be stored otherwise.
                let model = if self.has_one_layout(definition)? { self[definition].template } else { id };
                let (stored, may_be_bits) = (self.field_types(model)?, self.may_inline(definition)?);
                let mut shape = self.arrange(id, &fields, &stored, may_be_bits)?;
                // Julia judges such an instance by the shared layout alone, and so overlooks its unions.
                shape.is_bits |= model != id && may_be_bits && shape.references == 0;
                Ok(shape)
            }
        }
    }

    pub(crate) fn is_opaque(&self, id: Id) -> bool {
        self.role(id) == Role::Opaque || self.role(id) == Role::Array && !self.has(Behaviour::HAS_MEMORY_TYPES)
    }

    fn arrange(&mut self, id: Id, fields: &[Run], stored: &[Run], may_be_bits: bool) -> Result<Shape> {
        let declared = self.definition_of(id).and_then(|definition| definition.fields.clone()).unwrap_or_default();
        let mut shape = Shape::without_fields(0, 1, may_be_bits);
        let mut first_index = 0;
        for (position, (&(ty, count), &(stored, _))) in fields.iter().zip(stored).enumerate() {
            let is_atomic = declared.get(position).is_some_and(|field| field.is_atomic);
            let mut slot = self.slot(stored, is_atomic)?;
            if let Contents::Union(members, _) = &mut slot.contents {
                slot.size += 1;
                // The selectors are the instance's own, even in a shared layout.
                if ty != stored {
                    *members = self.ordered_members(ty)?.into();
                }
            }
            shape.has_lock |= is_atomic && !self.widen_for_atomic_access(&mut slot);
            let offset = shape.size.next_multiple_of(slot.alignment);
            shape.size = slot.size.saturating_mul(count).saturating_add(offset);
            if shape.size > LARGEST_SIZE || slot.size > LARGEST_FIELD {
                return self.overflow(id);
            }
            shape.alignment = shape.alignment.max(slot.alignment);
            shape.references += slot.contents.references() * count;
            shape.depth = shape.depth.max(slot.contents.depth() + 1);
            shape.is_bits &=
                matches!(&slot.contents, Contents::Inline(field) if field.is_bits) && self.role(ty) != Role::Type;
            shape.fields.push(FieldRun { ty, first_index, count, offset, slot, is_atomic });
            first_index += count;
        }
        if shape.has_lock {
            let lock = self.target.lock_size().next_multiple_of(shape.alignment);
            shape.fields.iter_mut().for_each(|run| run.offset += lock);
            shape.size += lock;
        }
        shape.is_vector = self.definition_of(id).is_none() && matches!(fields, &[(lane, _)] if self.is_lane(lane));
        if shape.is_vector {
            shape.alignment = shape.size.next_power_of_two();
        }
        shape.size = shape.size.next_multiple_of(shape.alignment);
        if shape.size > LARGEST_SIZE || shape.alignment > LARGEST_ALIGNMENT {
            return self.overflow(id);
        }
        if shape.depth > limits::NESTING { too_deep() } else { Ok(shape) }
    }

    fn overflow<T>(&self, id: Id) -> Result<T> {
        fail!(
            SizeOverflow,
            "`{}` is too large: Julia allows {LARGEST_SIZE} bytes in a type, {LARGEST_FIELD} in a field and \
             {LARGEST_ALIGNMENT} in a vector",
            self.show(id)
        )
    }

    /// Whether a tuple of these is a vector.
    fn is_lane(&self, id: Id) -> bool {
        let is_lane_width =
            |bits: u64| bits.is_power_of_two() && (bits <= 64 || self.has(Behaviour::WIDE_VECTOR_LANES));
        self.role(id) == Role::VecElement
            && matches!(self.primitive_bits(self.parameter(id, 0)), Some(bits @ 8..) if is_lane_width(bits))
    }

    pub(crate) fn primitive_bits(&self, id: Id) -> Option<u64> {
        match self.definition_of(id)?.form {
            Form::Primitive { bits } => Some(bits),
            _ => None,
        }
    }

    /// Makes a slot fit an atomic instruction, unless it is too large for any.
    fn widen_for_atomic_access(&self, slot: &mut Slot) -> bool {
        let fits = slot.size <= self.target.largest_atomic(self.dialect);
        if fits && slot.size > 0 {
            slot.size = slot.size.next_power_of_two();
            slot.alignment = slot.size;
        }
        fits
    }

    /// How a field or element of a type is stored, not counting a union's selector.
    fn slot(&mut self, ty: Id, is_atomic: bool) -> Result<Slot> {
        let size = self.target.pointer_size();
        let reference = Slot { size, alignment: size, contents: Contents::Reference };
        let members = self.members(ty);
        if members.len() == 1 {
            return Ok(self.inline_shape(ty)?.map_or(reference, |shape| Slot {
                size: shape.size.next_multiple_of(shape.alignment),
                alignment: shape.alignment,
                contents: Contents::Inline(shape),
            }));
        }
        if is_atomic || !(2..=MOST_INLINE_MEMBERS).contains(&members.len()) {
            return Ok(reference);
        }
        let (mut size, mut alignment, mut depth) = (0, 1, 0);
        for &member in members.iter() {
            let Some(shape) = self.inline_shape(member)?.filter(|shape| shape.references == 0) else {
                return Ok(reference);
            };
            size = shape.size.next_multiple_of(shape.alignment).max(size);
            alignment = shape.alignment.max(alignment);
            depth = shape.depth.max(depth);
        }
        Ok(Slot { size, alignment, contents: Contents::Union(self.ordered_members(ty)?.into(), depth) })
    }

    /// The slot of an element of an `Array` or `Memory`, and the bytes of the lock that it starts with.
    pub(crate) fn element_slot(&mut self, ty: Id, is_atomic: bool) -> Result<(Slot, u64)> {
        let mut slot = self.slot(ty, is_atomic)?;
        slot.size = slot.size.next_multiple_of(slot.alignment);
        if !is_atomic || self.widen_for_atomic_access(&mut slot) {
            return Ok((slot, 0));
        }
        let lock = self.target.lock_size().next_multiple_of(HEAP_ALIGNMENT);
        slot.alignment = slot.alignment.max(self.target.pointer_size());
        slot.size = (slot.size + lock).next_multiple_of(self.target.pointer_size());
        Ok((slot, lock))
    }

    /// The layout of a type whose values are stored without a box.
    pub(crate) fn inline_shape(&mut self, id: Id) -> Result<Option<Rc<Shape>>> {
        let id = self.without_alias(id);
        let is_inline = match self.node(id) {
            Node::Data(definition, _) => self.may_inline(definition)? && self.has_fixed_layout(id)?,
            _ => self.is_concrete(id),
        };
        if !is_inline {
            return Ok(None);
        }
        let shape = self.shape(id)?;
        let may_be_undefined = self.definition_of(id).is_some_and(|definition| definition.may_have_undefined_fields());
        Ok((shape.references == 0 || shape.is_compact() && !may_be_undefined).then_some(shape))
    }

    /// `typeof(Union{})` for `Type{Union{}}`, where the dialect treats them alike.
    pub(crate) fn without_alias(&self, id: Id) -> Id {
        let is_alias = self.role(id) == Role::Type && self.parameter(id, 0) == Id::BOTTOM;
        if !is_alias || !self.has(Behaviour::TYPE_OF_BOTTOM_IS_GHOST) {
            return id;
        }
        self.names.get("Core", "TypeofBottom").unwrap_or(id)
    }

    pub(crate) fn is_concrete_immutable(&self, id: Id) -> bool {
        self.is_concrete(id) && !self.is_mutable(id)
    }

    pub(crate) fn is_mutable(&self, id: Id) -> bool {
        self.definition_of(id).is_some_and(|definition| definition.form == Form::Mutable)
    }

    pub(crate) fn is_singleton(&mut self, id: Id) -> Result<bool> {
        Ok(self.is_concrete_immutable(id) && self.shape(id)?.size == 0)
    }

    pub(crate) fn is_bits(&mut self, id: Id) -> Result<bool> {
        Ok(self.is_concrete_immutable(id) && self.shape(id)?.is_bits)
    }

    pub(crate) fn deserves_stack(&mut self, id: Id) -> Result<bool> {
        Ok(self.is_singleton(id)? || self.is_concrete(id) && self.inline_shape(id)?.is_some())
    }

    /// Whether the LLVM type of its values is a pointer to a box.
    pub(crate) fn is_boxed(&self, id: Id) -> bool {
        let id = self.without_alias(id);
        let is_boxed_kind = self.role(id) == Role::Kind && self.has(Behaviour::BOXES_KINDS);
        id != Id::BOTTOM && (!self.is_concrete_immutable(id) || is_boxed_kind)
    }

    pub(crate) fn is_ghost(&mut self, id: Id) -> Result<bool> {
        Ok(id == Id::BOTTOM || self.is_singleton(self.without_alias(id))?)
    }
}
