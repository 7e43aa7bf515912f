//! Defining a function from a Julia signature.

use juliair_core::inkwell::builder::Builder;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::types::BasicTypeEnum;
use juliair_core::inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, PointerValue};

use super::LayoutProperty;
use super::emitter::{check_value, element_types};
use super::{Access, Boxed, Convention, Emitter, Lowering, Passing, Pointer, Returning, Signature};
use crate::Type;
use crate::error::Result;

/// The bit of a selector which says that the result is in its box.
const IN_BOX: u64 = 0x80;

/// A function that is being defined, with a builder in its first block and its arguments bound.
///
/// ```
/// use juliair_types::inkwell::context::Context;
/// use juliair_types::{Access, Convention, Dialect, Lowering, Target, Types, Version};
///
/// let (types, context) = (Types::new(Dialect::new(Version::V1_12), Target::X86_64), Context::create());
/// let (lowering, module) = (Lowering::new(&types, &context), context.create_module("example"));
/// let [pointer, int, float] = ["Core.LLVMPtr{Float32,1}", "Int", "Float32"].map(|text| types.parse(text).unwrap());
///
/// let function = lowering.define(&module, "element", &[pointer, int], float, Convention::Llvmcall)?;
/// let index = function.argument(1).unwrap().into_int_value();
/// let element = function.emitter().load(function.pointer(0)?, index, Access::aligned(4))?;
/// function.ret(element)?;
/// assert!(module.to_string().contains("load float, ptr addrspace(1) %2, align 4"));
/// # Ok::<(), juliair_types::Error>(())
/// ```
#[derive(Debug)]
pub struct FunctionBuilder<'a, 't, 'ctx> {
    lowering: &'a Lowering<'t, 'ctx>,
    module: &'a Module<'ctx>,
    builder: Builder<'ctx>,
    function: FunctionValue<'ctx>,
    signature: Signature<'t, 'ctx>,
    arguments: Vec<(Type<'t>, Option<BasicValueEnum<'ctx>>)>,
    result: Type<'t>,
}

impl<'t, 'ctx> Lowering<'t, 'ctx> {
    /// Adds a function of a Julia signature to a module, with the attributes of Julia's own definitions.
    /// The module needs a data layout for which [`Lowering::check_layout`] finds nothing.
    ///
    /// # Errors
    /// As [`Lowering::signature`] and [`Signature::declare`], and if the layout misplaces a field of
    /// an argument or of the result.
    pub fn define<'a>(
        &'a self,
        module: &'a Module<'ctx>,
        name: &str,
        arguments: &[Type<'t>],
        result: Type<'t>,
        convention: Convention,
    ) -> Result<FunctionBuilder<'a, 't, 'ctx>> {
        let signature = self.signature(arguments, result, convention)?;
        for &ty in arguments.iter().chain([&result]) {
            self.require_layout(module, ty, &[LayoutProperty::Offset])?;
        }
        let function = signature.declare(module, name)?;
        signature.annotate_definition(function);
        let builder = self.context.create_builder();
        builder.position_at_end(self.context.append_basic_block(function, "top"));
        let mut defined =
            FunctionBuilder { lowering: self, module, builder, function, signature, arguments: Vec::new(), result };
        let bind = |(&ty, &passing)| Ok((ty, defined.bind(ty, passing)?));
        defined.arguments = arguments.iter().zip(defined.signature.arguments()).map(bind).collect::<Result<_>>()?;
        Ok(defined)
    }
}

impl<'t, 'ctx> FunctionBuilder<'_, 't, 'ctx> {
    /// The LLVM function.
    pub fn function(&self) -> FunctionValue<'ctx> {
        self.function
    }

    /// Its signature.
    pub fn signature(&self) -> &Signature<'t, 'ctx> {
        &self.signature
    }

    /// The builder, for any instruction.
    pub fn builder(&self) -> &Builder<'ctx> {
        &self.builder
    }

    /// The builder, for instructions that are typed by Julia types.
    pub fn emitter(&self) -> Emitter<'_, 't, 'ctx> {
        Emitter::new(self.lowering, self.module, &self.builder)
    }

    /// The Julia argument at `index`, from 0: its box if it is passed in one, and otherwise its
    /// value, however that is passed. `None` if it is omitted, or there is no such argument.
    pub fn argument(&self, index: usize) -> Option<BasicValueEnum<'ctx>> {
        self.arguments.get(index)?.1
    }

    /// The argument at `index` as a pointer.
    ///
    /// # Errors
    /// If it is no `Core.LLVMPtr`.
    pub fn pointer(&self, index: usize) -> Result<Pointer<'t, 'ctx>> {
        let Some(&(ty, Some(value))) = self.arguments.get(index) else {
            fail!(Emission, "the function has no pointer as its argument {index}, counting from 0");
        };
        self.emitter().pointer(ty, value)
    }

    /// Returns a result: its box if it is [`Returning::Boxed`], and `None` if it has no data. In a
    /// function that never returns, this ends the block as unreachable.
    ///
    /// # Errors
    /// If the value is not of the result's type, or that is a union for [`FunctionBuilder::ret_member`].
    pub fn ret(&self, value: Option<BasicValueEnum<'ctx>>) -> Result<()> {
        self.accept(value)?;
        let returned = self.signature.function_type().get_return_type();
        match *self.signature.result() {
            Returning::Selector(_) | Returning::Union(_) => {
                fail!(Emission, "`{}` is returned with a selector: say which member with `ret_member`", self.result)
            }
            Returning::Sret { roots } => {
                self.emitter().check(self.result, value)?;
                if let Some(value) = value {
                    self.store_result(self.result, value)?;
                    roots.map_or(Ok(()), |roots| self.store_roots(value, self.parameter(roots), &mut 0))?;
                }
                self.builder.build_return(None)?
            }
            Returning::Never => {
                check_value(self.result, None, value).and_then(|()| Ok(self.builder.build_unreachable()?))?
            }
            _ => {
                check_value(self.result, returned, value)?;
                self.builder.build_return(value.as_ref().map(|value| value as &dyn BasicValue<'ctx>))?
            }
        };
        Ok(())
    }

    /// Returns a value of one member of a union. A member that [`Signature::result`] does not list
    /// is returned as its box.
    ///
    /// # Errors
    /// If `member` is not one of the result's, or the value is not of that type.
    pub fn ret_member(&self, member: Type<'t>, value: Option<BasicValueEnum<'ctx>>) -> Result<()> {
        self.accept(value)?;
        let id = self.lowering.types.own(member);
        let is_member = member.store().is_subtype(id, self.result.id)?;
        if !is_member {
            fail!(Emission, "`{member}` is not a member of the result's type, `{}`", self.result);
        }
        let (Returning::Selector(unboxed) | Returning::Union(unboxed)) = self.signature.result() else {
            return self.ret(value);
        };
        let (tracked, byte) = (self.lowering.tracked(), self.lowering.context.i8_type());
        let (selector, boxed) = if let Some(position) = unboxed.iter().position(|&it| it == member) {
            self.emitter().check(member, value)?;
            value.map_or(Ok(()), |value| self.store_result(member, value))?;
            (position as u64 + 1, tracked.const_null().into())
        } else {
            for &listed in unboxed {
                let is_within = member.store().is_subtype(listed.id, id)?;
                if is_within {
                    fail!(
                        Emission,
                        "a `{member}` may be a `{listed}`, which has a selector of its own: return each separately"
                    );
                }
            }
            check_value(member, Some(tracked.into()), value)?;
            (IN_BOX, value.unwrap_or(tracked.const_null().into()))
        };
        let selector = byte.const_int(selector, false).into();
        let returned = match self.signature.function_type().get_return_type() {
            Some(pair @ BasicTypeEnum::StructType(_)) => self.emitter().join(pair, &[boxed, selector])?,
            _ => selector,
        };
        self.builder.build_return(Some(&returned))?;
        Ok(())
    }

    /// The user may have moved the builder.
    fn accept(&self, value: Option<BasicValueEnum<'ctx>>) -> Result<()> {
        self.emitter().accept(value.as_slice())?;
        if self.builder.get_insert_block().and_then(|block| block.get_parent()) != Some(self.function) {
            fail!(Emission, "the builder is in another function than the one that returns");
        }
        Ok(())
    }

    fn parameter(&self, position: u32) -> PointerValue<'ctx> {
        self.function.get_nth_param(position).expect("the signature has this parameter").into_pointer_value()
    }

    fn bind(&self, ty: Type<'t>, passing: Passing) -> Result<Option<BasicValueEnum<'ctx>>> {
        let (data, roots) = match passing {
            Passing::Omitted => return Ok(None),
            Passing::Value(position) | Passing::Boxed(position) => return Ok(self.function.get_nth_param(position)),
            Passing::ByReference { data, roots } => (self.parameter(data), roots),
        };
        let Some(lowered) = self.lowering.julia_type(ty, Boxed::Refuse)? else { return Ok(None) };
        let roots = roots.map(|roots| self.parameter(roots));
        self.load_with_roots(lowered, data, roots, &mut 0).map(Some)
    }

    /// Loads a value, but for its references, which come from the array `roots` if there is one.
    fn load_with_roots(
        &self,
        ty: BasicTypeEnum<'ctx>,
        data: PointerValue<'ctx>,
        roots: Option<PointerValue<'ctx>>,
        next_root: &mut u64,
    ) -> Result<BasicValueEnum<'ctx>> {
        let Some(array) = roots.filter(|_| self.has_reference(ty)) else {
            let value = self.builder.build_load(ty, data, "")?;
            // LLVM's alignment for a vector may be more than a box has.
            return Access::default().apply(value.as_instruction_value()).map(|()| value);
        };
        if ty.is_pointer_type() {
            return Ok(self.builder.build_load(ty, self.root(array, next_root)?, "")?);
        }
        let mut elements = Vec::new();
        for (index, element) in (0..).zip(element_types(ty)) {
            let address = match ty {
                BasicTypeEnum::StructType(fields) => self.builder.build_struct_gep(fields, data, index, "")?,
                _ => self.emitter().element_address(
                    element,
                    data,
                    self.lowering.integer(32).const_int(index.into(), false),
                )?,
            };
            elements.push(self.load_with_roots(element, address, roots, next_root)?);
        }
        self.emitter().join(ty, &elements)
    }

    fn store_result(&self, ty: Type<'t>, value: BasicValueEnum<'ctx>) -> Result<()> {
        let alignment = ty.layout()?.alignment().min(self.lowering.types.target().pointer_size());
        Access::aligned(alignment as u32).apply(Some(self.builder.build_store(self.parameter(0), value)?))
    }

    fn store_roots(&self, value: BasicValueEnum<'ctx>, array: PointerValue<'ctx>, next_root: &mut u64) -> Result<()> {
        if !self.has_reference(value.get_type()) {
            return Ok(());
        }
        if value.is_pointer_value() {
            return Ok(self.builder.build_store(self.root(array, next_root)?, value).map(drop)?);
        }
        self.emitter().split(value)?.into_iter().try_for_each(|element| self.store_roots(element, array, next_root))
    }

    fn root(&self, array: PointerValue<'ctx>, next_root: &mut u64) -> Result<PointerValue<'ctx>> {
        let index = self.lowering.integer(32).const_int(*next_root, false);
        *next_root += 1;
        self.emitter().element_address(self.lowering.tracked().into(), array, index)
    }

    fn has_reference(&self, ty: BasicTypeEnum<'ctx>) -> bool {
        match ty {
            BasicTypeEnum::ArrayType(array) => self.has_reference(array.get_element_type()),
            BasicTypeEnum::StructType(fields) => fields.get_field_types_iter().any(|field| self.has_reference(field)),
            _ => ty == self.lowering.tracked().into(),
        }
    }
}
