//! Instructions whose operands have Julia types.

use juliair_core::inkwell::IntPredicate;
use juliair_core::inkwell::builder::Builder;
use juliair_core::inkwell::intrinsics::Intrinsic;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum};
use juliair_core::inkwell::values::{BasicMetadataValueEnum, BasicValue, BasicValueEnum, IntValue};
use juliair_core::interop::check_operands;

use super::{Boxed, Lowering};
use crate::error::Result;
use crate::{Error, ErrorKind, Type};

/// Emits code with an inkwell builder, wherever that is positioned.
///
/// A value of a Julia type is the LLVM value of its [`Lowering::julia_type`]. Each method fails with
/// [`ErrorKind::Emission`](crate::ErrorKind::Emission), and emits nothing, if an operand is not of
/// its type or of the builder's function, or the builder is not in the module.
#[derive(Clone, Copy, Debug)]
pub struct Emitter<'a, 't, 'ctx> {
    pub(super) lowering: &'a Lowering<'t, 'ctx>,
    pub(super) module: &'a Module<'ctx>,
    pub(super) builder: &'a Builder<'ctx>,
}

/// Inline assembly for [`Emitter::asm_call`].
#[derive(Clone, Copy, Debug)]
pub struct Assembly<'a> {
    code: &'a str,
    constraints: &'a str,
    has_side_effects: bool,
}

impl<'a> Assembly<'a> {
    /// Assembly in LLVM's syntax, which does nothing but compute its outputs.
    pub fn new(code: &'a str, constraints: &'a str) -> Self {
        Self { code, constraints, has_side_effects: false }
    }

    /// Says that it must run even if its outputs are not used.
    #[must_use]
    pub fn with_side_effects(self) -> Self {
        Self { has_side_effects: true, ..self }
    }
}

impl<'a, 't, 'ctx> Emitter<'a, 't, 'ctx> {
    /// An emitter for a builder in one of the module's functions.
    pub fn new(lowering: &'a Lowering<'t, 'ctx>, module: &'a Module<'ctx>, builder: &'a Builder<'ctx>) -> Self {
        Self { lowering, module, builder }
    }

    /// Calls inline assembly. Several outputs are a tuple, and none is `Nothing`.
    ///
    /// # Errors
    /// Also if a type is boxed, or the constraints do not have the same numbers of inputs and outputs.
    pub fn asm_call(
        self,
        assembly: Assembly<'_>,
        arguments: &[(Type<'_>, BasicValueEnum<'ctx>)],
        result: Type<'_>,
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        for &(ty, value) in arguments {
            self.lowering.julia_type(ty, Boxed::Refuse)?;
            self.check(ty, Some(value))?;
        }
        self.accept(&arguments.iter().map(|&(_, value)| value).collect::<Vec<_>>())?;
        let (context, lowered) = (self.lowering.context, self.lowering.julia_type(result, Boxed::Refuse)?);
        let outputs = match lowered {
            Some(BasicTypeEnum::ArrayType(array)) => array.len(),
            Some(BasicTypeEnum::StructType(fields)) => fields.count_fields(),
            scalar => scalar.is_some().into(),
        };
        check_constraints(assembly.constraints, arguments.len(), outputs as usize)?;
        // Assembly returns several outputs as a struct, and one as itself.
        let returned = match lowered {
            Some(BasicTypeEnum::ArrayType(array)) if outputs == 1 => Some(array.get_element_type()),
            Some(BasicTypeEnum::StructType(fields)) if outputs == 1 => fields.get_field_type_at_index(0),
            Some(BasicTypeEnum::ArrayType(array)) => {
                Some(context.struct_type(&vec![array.get_element_type(); outputs as usize], false).into())
            }
            other => other,
        };
        let parameters: Vec<BasicMetadataTypeEnum<'ctx>> =
            arguments.iter().map(|(_, it)| it.get_type().into()).collect();
        let signature = returned
            .map_or_else(|| context.void_type().fn_type(&parameters, false), |ty| ty.fn_type(&parameters, false));
        let Assembly { code, constraints, has_side_effects } = assembly;
        if !juliair_core::interop::constraints_fit(signature, constraints) {
            fail!(Emission, "the constraints `{constraints}` are malformed: list outputs, then inputs, then clobbers");
        }
        let callee =
            context.create_inline_asm(signature, code.into(), constraints.into(), has_side_effects, false, None, false);
        let values: Vec<BasicMetadataValueEnum<'ctx>> = arguments.iter().map(|&(_, value)| value.into()).collect();
        let output = self.builder.build_indirect_call(signature, callee, &values, "")?.try_as_basic_value().basic();
        let (Some(output), Some(lowered)) = (output, lowered.filter(|_| lowered != returned)) else {
            return Ok(output);
        };
        let parts = if outputs == 1 { vec![output] } else { self.split(output)? };
        self.join(lowered, &parts).map(Some)
    }

    /// Lets LLVM assume that a `Bool` or an `i1` is true.
    ///
    /// # Errors
    /// See [`Emitter`].
    pub fn assume(self, condition: IntValue<'ctx>) -> Result<()> {
        self.accept(&[condition.into()])?;
        let condition = match condition.get_type().get_bit_width() {
            1 => condition,
            8 => self.builder.build_int_compare(IntPredicate::NE, condition, condition.get_type().const_zero(), "")?,
            bits => fail!(Emission, "a condition is a `Bool` or an `i1`, not an `i{bits}`"),
        };
        self.call_intrinsic("llvm.assume", &[condition.into()])
    }

    /// Aborts the program. The block still needs a terminator.
    ///
    /// # Errors
    /// See [`Emitter`].
    pub fn trap(self) -> Result<()> {
        self.accept(&[])?;
        self.call_intrinsic("llvm.trap", &[])
    }

    fn call_intrinsic(self, name: &str, arguments: &[BasicMetadataValueEnum<'ctx>]) -> Result<()> {
        let Some(callee) = Intrinsic::find(name).and_then(|it| it.get_declaration(self.module, &[])) else {
            fail!(Emission, "`{name}` cannot be declared in the module");
        };
        self.builder.build_call(callee, arguments, "")?;
        Ok(())
    }

    /// Fails unless an instruction with these operands may go where the builder is.
    pub(super) fn accept(self, operands: &[BasicValueEnum<'ctx>]) -> Result<()> {
        if self.module.get_context() != *self.lowering.context {
            fail!(Emission, "the module is of another LLVM context than the lowering");
        }
        check_operands(self.builder, self.module, operands)
            .map_err(|error| Error::new(ErrorKind::Emission, error.message()))
    }

    pub(super) fn check(self, ty: Type<'_>, value: Option<BasicValueEnum<'ctx>>) -> Result<()> {
        check_value(ty, self.lowering.julia_type(ty, Boxed::Allow)?, value)
    }

    /// The elements of a struct or array.
    pub(super) fn split(self, aggregate: BasicValueEnum<'ctx>) -> Result<Vec<BasicValueEnum<'ctx>>> {
        let extract = |index| match aggregate {
            BasicValueEnum::ArrayValue(array) => self.builder.build_extract_value(array, index, ""),
            fields => self.builder.build_extract_value(fields.into_struct_value(), index, ""),
        };
        Ok((0..element_types(aggregate.get_type()).len() as u32).map(extract).collect::<Result<_, _>>()?)
    }

    /// The struct or array of some elements.
    pub(super) fn join(
        self,
        ty: BasicTypeEnum<'ctx>,
        elements: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let mut whole = ty.const_zero();
        for (index, &element) in (0..).zip(elements) {
            let longer = match whole {
                BasicValueEnum::ArrayValue(array) => self.builder.build_insert_value(array, element, index, ""),
                fields => self.builder.build_insert_value(fields.into_struct_value(), element, index, ""),
            };
            whole = longer?.as_basic_value_enum();
        }
        Ok(whole)
    }
}

/// The types of a struct's or array's elements; none for any other type.
pub(super) fn element_types(ty: BasicTypeEnum<'_>) -> Vec<BasicTypeEnum<'_>> {
    match ty {
        BasicTypeEnum::ArrayType(array) => vec![array.get_element_type(); array.len() as usize],
        BasicTypeEnum::StructType(fields) => fields.get_field_types(),
        _ => Vec::new(),
    }
}

pub(super) fn check_value<'ctx>(
    ty: Type<'_>,
    expected: Option<BasicTypeEnum<'ctx>>,
    value: Option<BasicValueEnum<'ctx>>,
) -> Result<()> {
    let found = value.map(|value| value.get_type());
    if found != expected {
        let [expected, found] =
            [expected, found].map(|it| it.map_or("void".to_owned(), |it| it.print_to_string().to_string()));
        fail!(Emission, "a value of `{ty}` is a `{expected}` here, but this is a `{found}`");
    }
    Ok(())
}

fn check_constraints(constraints: &str, inputs: usize, outputs: usize) -> Result<()> {
    let operands = constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
    // An output through a pointer is an argument.
    let (given, taken): (Vec<_>, Vec<_>) = operands.partition(|it| it.starts_with('=') && !it.starts_with("=*"));
    if (taken.len(), given.len()) != (inputs, outputs) {
        fail!(
            Emission,
            "the constraints `{constraints}` have {} inputs and {} outputs, but the types have {inputs} and {outputs}",
            taken.len(),
            given.len()
        );
    }
    Ok(())
}
