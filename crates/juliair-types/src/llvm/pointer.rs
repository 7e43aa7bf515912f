//! Memory through `Core.LLVMPtr`.

use juliair_core::inkwell::IntPredicate;
use juliair_core::inkwell::types::{BasicTypeEnum, IntType, PointerType};
use juliair_core::inkwell::values::{BasicValue, BasicValueEnum, InstructionValue, IntValue, PointerValue};

use super::LayoutProperty;
use super::{Boxed, Emitter};
use crate::error::Result;
use crate::model::Role;
use crate::{Error, ErrorKind, Type};

/// A value of some `Core.LLVMPtr{T,AS}`, from [`Emitter::pointer`].
#[derive(Clone, Copy, Debug)]
pub struct Pointer<'t, 'ctx> {
    ty: Type<'t>,
    value: PointerValue<'ctx>,
}

impl<'t, 'ctx> Pointer<'t, 'ctx> {
    /// Its Julia type.
    pub fn ty(self) -> Type<'t> {
        self.ty
    }

    /// The type that it points to.
    pub fn element(self) -> Type<'t> {
        let element = self.ty.store().parameter(self.ty.id, 0);
        self.ty.sibling(element)
    }

    /// Its LLVM value.
    pub fn value(self) -> PointerValue<'ctx> {
        self.value
    }
}

/// How a load or store accesses memory: by default not volatile, and aligned to 1 byte.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    alignment: u32,
    is_volatile: bool,
}

impl Default for Access {
    fn default() -> Self {
        Self::aligned(1)
    }
}

impl Access {
    /// An access to an address that is a multiple of `bytes`, a power of two.
    pub fn aligned(bytes: u32) -> Self {
        Self { alignment: bytes, is_volatile: false }
    }

    /// Makes it volatile.
    #[must_use]
    pub fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    fn check(self) -> Result<()> {
        if !self.alignment.is_power_of_two() {
            fail!(Emission, "an alignment is a power of two, which {} is not", self.alignment);
        }
        Ok(())
    }

    pub(super) fn apply(self, access: Option<InstructionValue<'_>>) -> Result<()> {
        let applied =
            access.map_or(Ok(()), |it| it.set_alignment(self.alignment).and(it.set_volatile(self.is_volatile)));
        applied.map_err(|error| Error::new(ErrorKind::Emission, error.to_string()))
    }
}

/// Each of these fails as [`Emitter`] says, and if a type that should be an `LLVMPtr` is none.
impl<'t, 'ctx> Emitter<'_, 't, 'ctx> {
    /// A value as a pointer of the `LLVMPtr` type `ty`.
    pub fn pointer(self, ty: Type<'t>, value: BasicValueEnum<'ctx>) -> Result<Pointer<'t, 'ctx>> {
        self.pointer_type(ty)?;
        self.check(ty, Some(value))?;
        Ok(Pointer { ty, value: value.into_pointer_value() })
    }

    /// Loads the element at `index`, which counts from 0. An element without data gives `None`.
    pub fn load(
        self,
        pointer: Pointer<'t, 'ctx>,
        index: IntValue<'ctx>,
        access: Access,
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        access.check()?;
        self.accept(&[pointer.value.into(), index.into()])?;
        let Some(ty) = self.lowering.julia_type(pointer.element(), Boxed::Refuse)? else { return Ok(None) };
        self.check_elements(pointer)?;
        let value = self.builder.build_load(ty, self.element_address(ty, pointer.value, index)?, "")?;
        access.apply(value.as_instruction_value())?;
        Ok(Some(value))
    }

    /// Stores the element at `index`, which counts from 0.
    pub fn store(
        self,
        pointer: Pointer<'t, 'ctx>,
        index: IntValue<'ctx>,
        value: impl BasicValue<'ctx>,
        access: Access,
    ) -> Result<()> {
        let value = value.as_basic_value_enum();
        self.accept(&[pointer.value.into(), index.into(), value])?;
        access.check()?;
        self.lowering.julia_type(pointer.element(), Boxed::Refuse)?;
        self.check(pointer.element(), Some(value))?;
        self.check_elements(pointer)?;
        let address = self.element_address(value.get_type(), pointer.value, index)?;
        access.apply(Some(self.builder.build_store(address, value)?))
    }

    /// The pointer that is `bytes` further, which may be negative.
    pub fn offset(self, pointer: Pointer<'t, 'ctx>, bytes: IntValue<'ctx>) -> Result<Pointer<'t, 'ctx>> {
        self.accept(&[pointer.value.into(), bytes.into()])?;
        let value = self.element_address(self.lowering.context.i8_type().into(), pointer.value, bytes)?;
        Ok(Pointer { value, ..pointer })
    }

    /// The bytes from `start` to `end`, as an `Int`.
    pub fn distance(self, start: Pointer<'t, 'ctx>, end: Pointer<'t, 'ctx>) -> Result<IntValue<'ctx>> {
        self.accept(&[start.value.into(), end.value.into()])?;
        same_space(start, end)?;
        Ok(self.builder.build_int_sub(self.address(end)?, self.address(start)?, "")?)
    }

    /// Compares two pointers of one address space, to an `i1`.
    pub fn compare(
        self,
        predicate: IntPredicate,
        left: Pointer<'t, 'ctx>,
        right: Pointer<'t, 'ctx>,
    ) -> Result<IntValue<'ctx>> {
        self.accept(&[left.value.into(), right.value.into()])?;
        same_space(left, right)?;
        Ok(self.builder.build_int_compare(predicate, left.value, right.value, "")?)
    }

    /// The address, as a `UInt`.
    pub fn address(self, pointer: Pointer<'t, 'ctx>) -> Result<IntValue<'ctx>> {
        self.accept(&[pointer.value.into()])?;
        Ok(self.builder.build_ptr_to_int(pointer.value, self.word(), "")?)
    }

    /// The pointer of type `ty` to an address.
    pub fn pointer_to(self, ty: Type<'t>, address: IntValue<'ctx>) -> Result<Pointer<'t, 'ctx>> {
        self.accept(&[address.into()])?;
        Ok(Pointer { ty, value: self.builder.build_int_to_ptr(address, self.pointer_type(ty)?, "")? })
    }

    /// The same place as another `LLVMPtr` type, with an `addrspacecast` if its address space differs.
    pub fn cast(self, pointer: Pointer<'t, 'ctx>, ty: Type<'t>) -> Result<Pointer<'t, 'ctx>> {
        self.accept(&[pointer.value.into()])?;
        Ok(Pointer { ty, value: self.builder.build_pointer_cast(pointer.value, self.pointer_type(ty)?, "")? })
    }

    fn word(self) -> IntType<'ctx> {
        self.lowering.integer(8 * self.lowering.types.target().pointer_size())
    }

    fn pointer_type(self, ty: Type<'_>) -> Result<PointerType<'ctx>> {
        let role = ty.store().role(ty.id);
        match self.lowering.julia_type(ty, Boxed::Allow)? {
            Some(BasicTypeEnum::PointerType(pointer)) if role == Role::LlvmPtr && ty.is_concrete() => Ok(pointer),
            _ => fail!(Emission, "`{ty}` is not a concrete `Core.LLVMPtr`"),
        }
    }

    fn check_elements(self, pointer: Pointer<'t, 'ctx>) -> Result<()> {
        let misplacing = [LayoutProperty::Offset, LayoutProperty::AllocationSize];
        self.lowering.require_layout(self.module, pointer.element(), &misplacing)
    }

    pub(super) fn element_address(
        self,
        element: BasicTypeEnum<'ctx>,
        base: PointerValue<'ctx>,
        index: IntValue<'ctx>,
    ) -> Result<PointerValue<'ctx>> {
        // SAFETY: one integer index suits any sized type, and every lowered type is sized.
        Ok(unsafe { self.builder.build_gep(element, base, &[index], "") }?)
    }
}

fn same_space<'ctx>(first: Pointer<'_, 'ctx>, second: Pointer<'_, 'ctx>) -> Result<()> {
    if first.value.get_type() != second.value.get_type() {
        fail!(Emission, "`{}` and `{}` are in different address spaces: cast one first", first.ty, second.ty);
    }
    Ok(())
}
