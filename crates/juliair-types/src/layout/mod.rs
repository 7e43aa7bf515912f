//! Where a value's fields and references are.

mod compute;
mod table;

use std::rc::Rc;

pub(crate) use self::compute::{Contents, FieldRun, Shape, Slot};
use crate::Type;
use crate::error::Result;
use crate::model::{Node, Role};

/// The layout of a concrete type's values, in bytes. It prints as a table.
///
/// A tuple's equal elements are kept as one entry, so the iterators are lazy and
/// [`Layout::field`] is the way into a huge one.
#[derive(Clone, Debug)]
pub struct Layout<'t> {
    ty: Type<'t>,
    shape: Rc<Shape>,
}

/// One field of a [`Layout`].
#[derive(Clone, Debug)]
pub struct Field<'t> {
    owner: Type<'t>,
    run: FieldRun,
    index: u64,
}

/// One element of an `Array` or a `Memory`.
#[derive(Clone, Debug)]
pub struct ElementLayout<'t> {
    ty: Type<'t>,
    slot: Slot,
    lock_size: u64,
}

/// How a field or element holds its value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage<'t> {
    /// As a pointer to a box.
    Reference,
    /// As the value's own bytes.
    Inline,
    /// As the bytes of one of these types, whose position from 0 is in a selector byte. That is a
    /// field's last byte; the selectors of an array follow all of its elements.
    Union(Vec<Type<'t>>),
}

impl<'t> Type<'t> {
    /// Where the fields of a value are. For a mutable type, this describes what a reference points to.
    ///
    /// # Errors
    /// [`ErrorKind::NoLayout`](crate::ErrorKind::NoLayout) if the type is not concrete, or its
    /// contents belong to the runtime as a `String`'s do; or if it is too large to exist.
    pub fn layout(self) -> Result<Layout<'t>> {
        let shape = self.store().shape(self.id)?;
        Ok(Layout { ty: self, shape })
    }

    /// How an `Array` or `Memory` of this type stores its elements.
    ///
    /// # Errors
    /// If this is no concrete `Array` or `Memory`.
    pub fn element_layout(self) -> Result<ElementLayout<'t>> {
        let mut store = self.store();
        let (element, is_atomic) = match store.role(self.id) {
            Role::Array if store.is_concrete(self.id) => (store.parameter(self.id, 0), false),
            Role::Memory if store.is_concrete(self.id) => {
                (store.parameter(self.id, 1), store.node(store.parameter(self.id, 0)) == Node::Symbol("atomic".into()))
            }
            _ => fail!(NoLayout, "`{}` is not a concrete `Array` or `Memory`", store.show(self.id)),
        };
        let (slot, lock_size) = store.element_slot(element, is_atomic)?;
        Ok(ElementLayout { ty: self.sibling(element), slot, lock_size })
    }

    fn storage(self, slot: &Slot) -> Storage<'t> {
        match &slot.contents {
            Contents::Reference => Storage::Reference,
            Contents::Inline(_) => Storage::Inline,
            Contents::Union(members, _) => Storage::Union(members.iter().map(|&member| self.sibling(member)).collect()),
        }
    }
}

impl<'t> Layout<'t> {
    /// `sizeof`. Only a primitive type's may be less than a multiple of its alignment.
    pub fn size(&self) -> u64 {
        self.shape.size
    }

    /// The alignment.
    pub fn alignment(&self) -> u64 {
        self.shape.alignment
    }

    /// Whether a lock comes before the fields, for an atomic one that no instruction covers.
    pub fn has_lock(&self) -> bool {
        self.shape.has_lock
    }

    /// The number of fields.
    pub fn field_count(&self) -> u64 {
        self.shape.fields.last().map_or(0, |run| run.first_index + run.count)
    }

    /// The field at `index`, counting from 0.
    pub fn field(&self, index: u64) -> Option<Field<'t>> {
        let runs = &self.shape.fields;
        let run = runs.get(runs.partition_point(|run| run.first_index + run.count <= index))?;
        Some(Field { owner: self.ty, run: run.clone(), index })
    }

    /// The fields in order, those without data included.
    pub fn fields(&self) -> impl Iterator<Item = Field<'t>> {
        (0..self.field_count()).map_while(|index| self.field(index))
    }

    /// The number of references, those within inline fields included.
    pub fn reference_count(&self) -> u64 {
        self.shape.references
    }

    /// The offset of each of those references, in order.
    pub fn reference_offsets(&self) -> impl Iterator<Item = u64> {
        // The runs that remain in each enclosing value, its offset, and how many of the first run are done.
        let mut stack = vec![(&self.shape.fields[..], 0, 0)];
        std::iter::from_fn(move || {
            loop {
                let (runs, base, done) = stack.pop()?;
                let Some((run, later)) = runs.split_first() else { continue };
                if done == run.count || run.slot.contents.references() == 0 {
                    stack.push((later, base, 0));
                    continue;
                }
                stack.push((runs, base, done + 1));
                let offset = base + run.offset + done * run.slot.size;
                let Contents::Inline(inner) = &run.slot.contents else { return Some(offset) };
                stack.push((&inner.fields[..], offset, 0));
            }
        })
    }
}

impl<'t> Field<'t> {
    /// The name; a tuple's fields are named by their positions from 1.
    pub fn name(&self) -> String {
        self.owner.store().field_name(self.owner.id, self.index)
    }

    /// The declared type.
    pub fn ty(&self) -> Type<'t> {
        self.owner.sibling(self.run.ty)
    }

    /// `fieldoffset`.
    pub fn offset(&self) -> u64 {
        self.run.offset + (self.index - self.run.first_index) * self.size()
    }

    /// The bytes that it takes, a union's selector included.
    pub fn size(&self) -> u64 {
        self.run.slot.size
    }

    /// How it holds its value.
    pub fn storage(&self) -> Storage<'t> {
        self.owner.storage(&self.run.slot)
    }

    /// Whether it is declared `@atomic`.
    pub fn is_atomic(&self) -> bool {
        self.run.is_atomic
    }

    /// Whether a constructor may leave it unset.
    pub fn may_be_undefined(&self) -> bool {
        let store = self.owner.store();
        store
            .definition_of(self.owner.id)
            .is_some_and(|it| it.may_have_undefined_fields() && self.index >= it.initialized as u64)
    }
}

impl<'t> ElementLayout<'t> {
    /// The element type.
    pub fn ty(&self) -> Type<'t> {
        self.ty
    }

    /// The distance from one element to the next.
    pub fn stride(&self) -> u64 {
        self.slot.size
    }

    /// The alignment.
    pub fn alignment(&self) -> u64 {
        self.slot.alignment
    }

    /// Where the value starts within an element: after the lock, if an atomic one needs it.
    pub fn value_offset(&self) -> u64 {
        self.lock_size
    }

    /// How it holds its value.
    pub fn storage(&self) -> Storage<'t> {
        self.ty.storage(&self.slot)
    }
}
