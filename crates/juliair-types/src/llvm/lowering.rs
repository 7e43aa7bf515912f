//! The LLVM type of each Julia type. It follows from Julia's layout, never from a data layout.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::rc::Rc;

use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::inkwell::AddressSpace;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::types::{AnyTypeEnum, BasicType, BasicTypeEnum, IntType, PointerType};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::layout::{Contents, Shape, Slot};
use crate::model::{Form, Id, Node, Role, Store};
use crate::{Type, Types, limits};

/// Turns the types of a [`Types`] into those of an LLVM context, and remembers the results.
///
/// A type without data is LLVM's `void`, which is `None` here.
///
/// # Panics
/// Its methods panic on a [`Type`] of another `Types`.
#[derive(Debug)]
pub struct Lowering<'t, 'ctx> {
    pub(super) types: &'t Types,
    pub(super) context: &'ctx Context,
    pub(super) stack: AddressSpace,
    known: RefCell<FxHashMap<(Id, Flavour), Lowered<'ctx>>>,
}

/// What to do with a type whose values are boxed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Boxed {
    /// Fail with [`ErrorKind::Boxed`](crate::ErrorKind::Boxed).
    Refuse,
    /// Give `ptr addrspace(10)`.
    Allow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flavour {
    Julia,
    /// For the declaration of an intrinsic: `Bool` is `i1`, and only a tuple becomes an array.
    Llvmcall,
}

#[derive(Clone, Debug)]
pub(super) struct Lowered<'ctx> {
    pub(super) ty: Option<BasicTypeEnum<'ctx>>,
    /// For each run of fields, the positions of its elements in `ty`.
    pub(super) elements: Rc<[std::ops::Range<u32>]>,
    /// How many types it consists of when it is written out.
    parts: u64,
}

impl<'ctx> Lowered<'ctx> {
    fn leaf(ty: impl BasicType<'ctx>) -> Self {
        Self { ty: Some(ty.as_basic_type_enum()), elements: Rc::default(), parts: 1 }
    }

    fn ghost() -> Self {
        Self { ty: None, elements: Rc::default(), parts: 0 }
    }
}

/// `isghosttype` for an LLVM type: whether it is `void`, or an aggregate with nothing in it.
pub fn is_ghost_type(ty: AnyTypeEnum<'_>) -> bool {
    let Ok(ty) = BasicTypeEnum::try_from(ty) else { return ty.is_void_type() };
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        match ty {
            BasicTypeEnum::StructType(fields) => pending.extend(fields.get_field_types()),
            BasicTypeEnum::ArrayType(array) => pending.extend((!array.is_empty()).then(|| array.get_element_type())),
            _ => return false,
        }
    }
    true
}

impl<'t, 'ctx> Lowering<'t, 'ctx> {
    /// A lowering for code whose stack is in address space 0.
    pub fn new(types: &'t Types, context: &'ctx Context) -> Self {
        Self { types, context, stack: AddressSpace::default(), known: RefCell::default() }
    }

    /// Sets the address space of the stack, which is 5 on AMDGPU. Signatures point into it.
    #[must_use]
    pub fn with_stack_address_space(self, stack: AddressSpace) -> Self {
        Self { stack, ..self }
    }

    /// The type that Julia's code generator gives to values of `ty`.
    ///
    /// # Errors
    /// If the type is too large, or boxed and that is refused.
    pub fn julia_type(&self, ty: Type<'_>, boxed: Boxed) -> Result<Option<BasicTypeEnum<'ctx>>> {
        if ty.is_boxed() { self.boxed(ty, boxed) } else { self.julia_type_no_boxing(ty, boxed) }
    }

    /// [`Lowering::julia_type`] with `no_boxing`: a mutable struct is lowered by its fields too.
    /// An `Array` or `Memory` stays boxed, and a `String` or `Symbol`, which has no fields, is `void`.
    ///
    /// # Errors
    /// Also if the type has no layout, or has atomic fields.
    pub fn julia_type_no_boxing(&self, ty: Type<'_>, boxed: Boxed) -> Result<Option<BasicTypeEnum<'ctx>>> {
        let id = self.types.own(ty);
        if self.types.store().is_opaque(id) || ty.is_ghost()? {
            return Ok(None);
        }
        ty.layout()?;
        self.julia_struct_type(ty, boxed)
    }

    /// The structural type that Julia uses for `ccall` and `@cfunction`, before the platform's ABI
    /// applies. A mutable struct is lowered by its fields.
    ///
    /// # Errors
    /// If the type has atomic fields, is a tuple that is not concrete, is too large, or is boxed
    /// and that is refused.
    pub fn julia_struct_type(&self, ty: Type<'_>, boxed: Boxed) -> Result<Option<BasicTypeEnum<'ctx>>> {
        self.structural(ty, boxed, Flavour::Julia)
    }

    /// [`Lowering::julia_struct_type`] as `ccall(..., llvmcall, ...)` declares it: `Bool` is `i1`,
    /// and a struct is never an array.
    ///
    /// # Errors
    /// The same.
    pub fn julia_struct_type_llvmcall(&self, ty: Type<'_>, boxed: Boxed) -> Result<Option<BasicTypeEnum<'ctx>>> {
        self.structural(ty, boxed, Flavour::Llvmcall)
    }

    /// Whether an unboxed result of type `ty`, lowered to `lowered`, is returned through a pointer.
    ///
    /// # Errors
    /// If the type has no layout.
    pub fn deserves_sret(&self, ty: Type<'_>, lowered: BasicTypeEnum<'ctx>) -> Result<bool> {
        let fits_register = lowered.is_float_type() || lowered.is_vector_type();
        Ok(ty.layout()?.size() > self.types.target().pointer_size() && !fits_register)
    }

    fn boxed(&self, ty: Type<'_>, boxed: Boxed) -> Result<Option<BasicTypeEnum<'ctx>>> {
        match boxed {
            Boxed::Allow => Ok(Some(self.tracked().into())),
            Boxed::Refuse => fail!(Boxed, "values of `{ty}` are boxed: use `Boxed::Allow` to get a pointer to the box"),
        }
    }

    fn structural(&self, ty: Type<'_>, boxed: Boxed, flavour: Flavour) -> Result<Option<BasicTypeEnum<'ctx>>> {
        let mut store = self.types.store();
        let id = store.without_alias(self.types.own(ty));
        if id == Id::BOTTOM {
            return Ok(None);
        }
        let is_abstract = store.definition_of(id).is_some_and(|definition| definition.form == Form::Abstract);
        if is_abstract || !store.is_data_type(id) || matches!(store.role(id), Role::Opaque | Role::Array | Role::Memory)
        {
            drop(store);
            return self.boxed(ty, boxed);
        }
        Ok(self.lower(&mut store, id, flavour)?.ty)
    }

    /// Lowers a type by its layout, which bounds the depth of this recursion.
    pub(super) fn lower(&self, store: &mut Store, id: Id, flavour: Flavour) -> Result<Lowered<'ctx>> {
        if let Some(known) = self.known.borrow().get(&(id, flavour)) {
            return Ok(known.clone());
        }
        let id = store.without_alias(id);
        let shape = store.shape(id)?;
        let lowered = match store.primitive_bits(id) {
            Some(bits) => Lowered::leaf(self.primitive(store, id, bits, flavour)?),
            None if shape.size == 0 => Lowered::ghost(),
            None => self.aggregate(store, id, &shape, flavour)?,
        };
        self.known.borrow_mut().insert((id, flavour), lowered.clone());
        Ok(lowered)
    }

    fn primitive(&self, store: &Store, id: Id, bits: u64, flavour: Flavour) -> Result<BasicTypeEnum<'ctx>> {
        Ok(match store.role(id) {
            Role::Bool if flavour == Flavour::Llvmcall => self.context.bool_type().into(),
            Role::Float16 => self.context.f16_type().into(),
            Role::BFloat16 => self.context.bf16_type().into(),
            Role::Float32 => self.context.f32_type().into(),
            Role::Float64 => self.context.f64_type().into(),
            Role::Ptr if store.has(Behaviour::PTR_IS_POINTER) => self.pointer(0).into(),
            Role::LlvmPtr => {
                let space = match store.node(store.parameter(id, 1)) {
                    Node::Integer(space) => u32::try_from(space).ok().and_then(|space| space.try_into().ok()),
                    _ => None,
                };
                let Some(space) = space else {
                    fail!(InvalidType, "`{}` needs an address space from 0 to 16777215", store.show(id));
                };
                self.context.ptr_type(space).into()
            }
            _ => self.integer(bits).into(),
        })
    }

    fn aggregate(&self, store: &mut Store, id: Id, shape: &Shape, flavour: Flavour) -> Result<Lowered<'ctx>> {
        // The LLVM elements, in runs of one type, and which of those belong to each run of fields.
        let (mut runs, mut elements) = (Vec::<(Lowered<'ctx>, u64)>::new(), Vec::new());
        let (mut length, mut is_regular) = (0, true);
        for field in &shape.fields {
            if field.is_atomic {
                fail!(Unsupported, "`{}` has atomic fields, so Julia lowers it only to a box", store.show(id));
            }
            let first_run = runs.len();
            match &field.slot.contents {
                Contents::Reference => runs.push((Lowered::leaf(self.tracked()), field.count)),
                Contents::Inline(_) if field.slot.size == 0 => is_regular = false,
                Contents::Inline(_) if store.role(id) == Role::MemoryRef => {
                    runs.push((self.memory_cursor(store, id)?, 1))
                }
                Contents::Inline(_) => runs.push((self.lower(store, field.ty, flavour)?, field.count)),
                Contents::Union(..) => {
                    runs.extend(self.union_elements(store, &field.slot));
                    is_regular = false;
                }
            }
            // There are no more elements than bytes, but for a union's marker of alignment.
            let start = length;
            length = runs[first_run..].iter().fold(length, |sum: u32, &(_, count)| sum.saturating_add(count as u32));
            elements.push(start..length);
        }
        let first = runs[0].0.clone();
        let may_be_array = is_regular && runs.iter().all(|(element, _)| element.ty == first.ty);
        let holds_union = matches!(store.role(id), Role::VecElement if store.members(shape.fields[0].ty).len() > 1);
        let is_tuple = store.definition_of(id).is_none();
        let ty: BasicTypeEnum<'ctx> = match first.ty {
            _ if store.role(id) == Role::VecElement && !holds_union => {
                return Ok(Lowered { elements: Rc::default(), ..first });
            }
            Some(BasicTypeEnum::IntType(lane)) if shape.is_vector => lane.vec_type(length).into(),
            Some(BasicTypeEnum::FloatType(lane)) if shape.is_vector => lane.vec_type(length).into(),
            Some(BasicTypeEnum::PointerType(lane)) if shape.is_vector => lane.vec_type(length).into(),
            Some(element) if may_be_array && (is_tuple || flavour == Flavour::Julia) => {
                element.array_type(length).into()
            }
            _ => return self.struct_of(&runs, elements.into()).ok_or_else(|| too_many_parts(store, id)),
        };
        Ok(Lowered { ty: Some(ty), elements: elements.into(), parts: first.parts + 1 })
    }

    fn struct_of(&self, runs: &[(Lowered<'ctx>, u64)], elements: Rc<[std::ops::Range<u32>]>) -> Option<Lowered<'ctx>> {
        let parts = runs.iter().fold(1, |sum: u64, (element, count)| sum.saturating_add(element.parts * count));
        if parts > limits::LLVM_TYPE_PARTS {
            return None;
        }
        let fields: Vec<_> = runs.iter().flat_map(|(element, count)| (0..*count).filter_map(|_| element.ty)).collect();
        Some(Lowered { ty: Some(self.context.struct_type(&fields, false).into()), elements, parts })
    }

    /// Integers of the union's alignment, then bytes, the last of which is the selector.
    fn union_elements(&self, store: &Store, slot: &Slot) -> impl Iterator<Item = (Lowered<'ctx>, u64)> {
        let word = slot.alignment.min(store.target.largest_alignment(store.dialect));
        let (data, byte) = (slot.size - 1, self.context.i8_type());
        let marker = Lowered::leaf(byte.vec_type(slot.alignment as u32).array_type(0));
        let words = Lowered::leaf(self.integer(8 * word));
        let runs =
            [(marker, u64::from(word < slot.alignment)), (words, data / word), (Lowered::leaf(byte), data % word + 1)];
        runs.into_iter().filter(|&(_, count)| count > 0)
    }

    /// The first field of a `MemoryRef`: an index where elements have no address of their own.
    fn memory_cursor(&self, store: &mut Store, id: Id) -> Result<Lowered<'ctx>> {
        let is_atomic = store.node(store.parameter(id, 0)) == Node::Symbol("atomic".into());
        let (element, _) = store.element_slot(store.parameter(id, 1), is_atomic)?;
        let is_index = element.size == 0 || matches!(element.contents, Contents::Union(..));
        Ok(if is_index {
            Lowered::leaf(self.integer(8 * store.target.pointer_size()))
        } else {
            Lowered::leaf(self.pointer(0))
        })
    }

    pub(super) fn integer(&self, bits: u64) -> IntType<'ctx> {
        let bits = u32::try_from(bits).ok().and_then(NonZeroU32::new);
        bits.and_then(|bits| self.context.custom_width_int_type(bits).ok()).expect("a primitive's width suits LLVM")
    }

    pub(super) fn pointer(&self, space: u32) -> PointerType<'ctx> {
        self.context.ptr_type(space.try_into().expect("Julia's address spaces are small"))
    }

    pub(super) fn tracked(&self) -> PointerType<'ctx> {
        self.pointer(address_space::TRACKED)
    }
}

fn too_many_parts(store: &Store, id: Id) -> crate::Error {
    let message = format!("the LLVM type of `{}` has more than {} parts", store.show(id), limits::LLVM_TYPE_PARTS);
    crate::Error::new(crate::ErrorKind::Limit, message)
}
