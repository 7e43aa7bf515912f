//! How Julia's compiled functions take their arguments and give their results.

use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::inkwell::attributes::{Attribute, AttributeLoc};
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType};
use juliair_core::inkwell::values::{CallSiteValue, FunctionValue};

use super::attributes::Attr::{self, Align, Dereferenceable, Flag, NoCapture};
use super::{Boxed, Lowering};
use crate::Type;
use crate::error::Result;
use crate::model::{Form, Role};

const SWIFT_CONVENTION: u32 = 16;
/// The most that the collector aligns an object to.
const HEAP_ALIGNMENT: u64 = 16;
/// A selector has 7 bits, and its eighth says that the value is in the box.
const LAST_SELECTOR: usize = 127;

/// A way of calling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Convention {
    /// That of a method which Julia has compiled for its argument types.
    Specialized,
    /// The same without the parameter for the task's GC stack, as GPU compilers ask for it.
    SpecializedWithoutGcStack,
    /// That of the function which `Base.llvmcall` names: every value is passed as its
    /// [`Lowering::julia_type`].
    Llvmcall,
}

/// How an argument is passed. The numbers are positions of LLVM parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passing {
    /// Not at all, since its type determines it.
    Omitted,
    /// As its LLVM value.
    Value(u32),
    /// As a pointer to its box.
    Boxed(u32),
    /// As a pointer to its bytes.
    ByReference {
        /// The pointer.
        data: u32,
        /// An array of its references, which are then not valid among the bytes.
        roots: Option<u32>,
    },
}

/// How a result is given. The numbers are positions of LLVM parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Returning<'t> {
    /// The function does not return.
    Never,
    /// Not at all, since its type determines it.
    Omitted,
    /// As its LLVM value.
    Value,
    /// As a pointer to its box.
    Boxed,
    /// Through a pointer to room for it, which is the first parameter.
    Sret {
        /// An array that receives its references.
        roots: Option<u32>,
    },
    /// As a byte: the position from 1 of its type among these singletons.
    Selector(Vec<Type<'t>>),
    /// As a pointer and a selector byte. Its low 7 bits are the position from 1 of the result's type
    /// among these members, or 0 for any other. With its top bit set the pointer is the result's
    /// box, and otherwise the result's bytes are where the first parameter points.
    Union(Vec<Type<'t>>),
}

/// The LLVM side of a Julia signature.
#[derive(Clone, Debug)]
pub struct Signature<'t, 'ctx> {
    function_type: FunctionType<'ctx>,
    calling_convention: u32,
    arguments: Vec<Passing>,
    result: Returning<'t>,
    gc_stack: Option<u32>,
    declared: Vec<(AttributeLoc, Attribute)>,
    /// What a definition has besides.
    defined: Vec<(AttributeLoc, Attribute)>,
}

impl<'t, 'ctx> Signature<'t, 'ctx> {
    /// The function type.
    pub fn function_type(&self) -> FunctionType<'ctx> {
        self.function_type
    }

    /// The number of LLVM's calling convention.
    pub fn calling_convention(&self) -> u32 {
        self.calling_convention
    }

    /// How each of the Julia arguments is passed.
    pub fn arguments(&self) -> &[Passing] {
        &self.arguments
    }

    /// How the result is given.
    pub fn result(&self) -> &Returning<'t> {
        &self.result
    }

    /// The position of the parameter that points to the task's GC stack.
    pub fn gc_stack(&self) -> Option<u32> {
        self.gc_stack
    }

    /// Declares a function of this signature, with the attributes that Julia's callers use.
    ///
    /// # Errors
    /// If the name is taken, or the module is of another context.
    pub fn declare(&self, module: &Module<'ctx>, name: &str) -> Result<FunctionValue<'ctx>> {
        if module.get_context() != self.function_type.get_context() {
            fail!(Emission, "the module for `{name}` is of another LLVM context than the lowering");
        }
        if name.contains('\0') || module.get_function(name).is_some() || module.get_global(name).is_some() {
            fail!(Emission, "the name `{name}` is taken in the module, or has a NUL in it: choose another");
        }
        let function = module.add_function(name, self.function_type, None);
        function.set_call_conventions(self.calling_convention);
        self.declared.iter().for_each(|&(place, attribute)| function.add_attribute(place, attribute));
        Ok(function)
    }

    /// Gives a call the calling convention and attributes of this signature.
    ///
    /// # Panics
    /// If the call has another signature.
    #[track_caller]
    pub fn annotate_call(&self, call: CallSiteValue<'ctx>) {
        assert!(
            juliair_core::interop::has_signature(call, self.function_type),
            "a call takes the attributes of its own signature"
        );
        call.set_call_convention(self.calling_convention);
        self.declared.iter().for_each(|&(place, attribute)| call.add_attribute(place, attribute));
    }

    pub(super) fn annotate_definition(&self, function: FunctionValue<'ctx>) {
        self.defined.iter().for_each(|&(place, attribute)| function.add_attribute(place, attribute));
    }
}

impl<'t, 'ctx> Lowering<'t, 'ctx> {
    /// The signature of a method that is compiled for these argument types and this result type.
    ///
    /// The function itself is the first argument, and can be left out unless it is a closure.
    /// Where every argument and the result would be boxed, Julia may use its generic entry instead.
    ///
    /// # Errors
    /// If a type is too large, or the dialect's way of returning this union is not known.
    pub fn signature(
        &self,
        arguments: &[Type<'_>],
        result: Type<'t>,
        convention: Convention,
    ) -> Result<Signature<'t, 'ctx>> {
        let mut draft = Draft { lowering: self, parameters: Vec::new(), declared: Vec::new(), defined: Vec::new() };
        let is_llvmcall = convention == Convention::Llvmcall;
        let (result, returned) = if is_llvmcall { draft.plain_result(result)? } else { draft.result(result)? };
        let gc_stack = (convention == Convention::Specialized).then(|| draft.gc_stack());
        let pass = |&ty| if is_llvmcall { draft.plain_argument(ty) } else { draft.argument(ty) };
        let arguments = arguments.iter().map(pass).collect::<Result<_>>()?;
        let is_swift = gc_stack.is_some() && self.types.target().has_swift_convention();
        let Draft { parameters, declared, defined, .. } = draft;
        Ok(Signature {
            function_type: match returned {
                Some(returned) => returned.fn_type(&parameters, false),
                None => self.context.void_type().fn_type(&parameters, false),
            },
            calling_convention: if is_swift { SWIFT_CONVENTION } else { 0 },
            arguments,
            result,
            gc_stack,
            declared,
            defined,
        })
    }
}

struct Draft<'a, 't, 'ctx> {
    lowering: &'a Lowering<'t, 'ctx>,
    parameters: Vec<BasicMetadataTypeEnum<'ctx>>,
    declared: Vec<(AttributeLoc, Attribute)>,
    defined: Vec<(AttributeLoc, Attribute)>,
}

/// How a result is given, and the function's return type.
type Outcome<'t, 'ctx> = Result<(Returning<'t>, Option<BasicTypeEnum<'ctx>>)>;

const OUTPUT: [Attr<'static>; 3] = [Flag("noalias"), NoCapture, Flag("noundef")];
const INPUT: [Attr<'static>; 2] = [NoCapture, Flag("readonly")];

impl<'t, 'ctx> Draft<'_, 't, 'ctx> {
    fn has(&self, behaviour: Behaviour) -> bool {
        self.lowering.types.dialect().has(behaviour)
    }

    fn annotate(&mut self, place: AttributeLoc, declared: &[Attr<'ctx>], defined: &[Attr<'ctx>]) {
        let create = |attribute: &Attr<'ctx>| (place, attribute.create(self.lowering.context));
        self.declared.extend(declared.iter().map(create));
        self.defined.extend(defined.iter().map(create));
    }

    fn add(&mut self, ty: impl BasicType<'ctx>, declared: &[Attr<'ctx>], defined: &[Attr<'ctx>]) -> u32 {
        let position = self.parameters.len() as u32;
        self.parameters.push(ty.as_basic_type_enum().into());
        self.annotate(AttributeLoc::Param(position), declared, defined);
        position
    }

    fn plain_argument(&mut self, ty: Type<'_>) -> Result<Passing> {
        Ok(match self.lowering.julia_type(ty, Boxed::Allow)?.filter(|_| !is_determined(ty)) {
            None => Passing::Omitted,
            Some(lowered) if ty.is_boxed() => Passing::Boxed(self.add(lowered, &[], &[])),
            Some(lowered) => Passing::Value(self.add(lowered, &[], &[])),
        })
    }

    fn plain_result(&mut self, ty: Type<'_>) -> Outcome<'t, 'ctx> {
        let lowered = self.lowering.julia_type(ty, Boxed::Allow)?;
        let returning = match lowered {
            None if ty.store().members(ty.id).is_empty() => Returning::Never,
            None => Returning::Omitted,
            Some(_) if ty.is_boxed() => Returning::Boxed,
            Some(_) => Returning::Value,
        };
        Ok((returning, lowered))
    }

    fn gc_stack(&mut self) -> u32 {
        let mut attributes = vec![Flag("nonnull")];
        attributes.extend(self.lowering.types.target().has_swift_convention().then_some(Flag("swiftself")));
        attributes.extend(self.has(Behaviour::GCSTACK_ATTRIBUTE).then_some(Attr::GcStack));
        self.add(self.lowering.pointer(0), &attributes, &[])
    }

    fn argument(&mut self, ty: Type<'_>) -> Result<Passing> {
        self.lowering.types.own(ty);
        if is_determined(ty) {
            return Ok(Passing::Omitted);
        }
        if ty.deserves_argbox()? {
            let readonly = self.is_readonly_box(ty).then_some(Flag("readonly"));
            return Ok(Passing::Boxed(self.add(self.lowering.tracked(), readonly.as_slice(), &object(ty)?)));
        }
        let Some(lowered) = self.lowering.julia_type(ty, Boxed::Refuse)? else { return Ok(Passing::Omitted) };
        if !lowered.is_struct_type() && !lowered.is_array_type() {
            let store = ty.store();
            let is_signed = store.ancestors(ty.id).any(|ancestor| ancestor.role == Role::Signed);
            let is_integer = lowered.is_int_type() && store.primitive_bits(ty.id).is_some();
            let extension = is_integer.then_some(Flag(if is_signed { "signext" } else { "zeroext" }));
            return Ok(Passing::Value(self.add(lowered, extension.as_slice(), &[])));
        }
        let data = self.add(self.lowering.pointer(address_space::DERIVED), &INPUT, &object(ty)?);
        let roots = separate_roots(ty)?.filter(|_| self.has(Behaviour::SPLITS_ARGUMENT_ROOTS)).map(|count| {
            let described = [&self.root_array(count)[..], &[Flag("noundef")]].concat();
            let defined = if self.has(Behaviour::DESCRIBES_ARGUMENT_ROOTS) { &described[..] } else { &[] };
            self.add(self.lowering.context.ptr_type(self.lowering.stack), &INPUT, defined)
        });
        Ok(Passing::ByReference { data, roots })
    }

    fn is_readonly_box(&self, ty: Type<'_>) -> bool {
        let takes_abstract = self.has(Behaviour::ABSTRACT_ARGUMENTS_ARE_READONLY);
        let store = ty.store();
        match store.definition_of(ty.id).map(|definition| definition.form) {
            Some(Form::Abstract) => takes_abstract,
            form => store.is_data_type(ty.id) && form != Some(Form::Mutable),
        }
    }

    fn root_array(&self, count: u64) -> [Attr<'ctx>; 3] {
        let size = self.lowering.types.target().pointer_size();
        buffer(count * size, size)
    }

    fn result_buffer(&self, size: u64, alignment: u64) -> [Attr<'ctx>; 3] {
        buffer(size, if self.has(Behaviour::RESULTS_ALIGN_TO_16) { alignment.min(HEAP_ALIGNMENT) } else { alignment })
    }

    fn result(&mut self, ty: Type<'t>) -> Outcome<'t, 'ctx> {
        let member_count = ty.store().members(self.lowering.types.own(ty)).len();
        if member_count == 0 {
            self.annotate(AttributeLoc::Function, &[Flag("noreturn")], &[]);
            return Ok((Returning::Never, None));
        }
        if member_count > 1 {
            return self.union_result(ty);
        }
        if ty.deserves_retbox()? {
            return self.boxed_result();
        }
        match self.lowering.julia_type(ty, Boxed::Refuse)? {
            None => Ok((Returning::Omitted, None)),
            Some(lowered) if self.lowering.deserves_sret(ty, lowered)? => self.sret_result(ty, lowered),
            Some(lowered) => {
                // A `VecElement` of a reference is lowered to just that.
                if lowered == self.lowering.tracked().into() {
                    self.annotate(AttributeLoc::Return, &[Flag("nonnull")], &[]);
                }
                Ok((Returning::Value, Some(lowered)))
            }
        }
    }

    fn boxed_result(&mut self) -> Outcome<'t, 'ctx> {
        self.annotate(AttributeLoc::Return, &[Flag("nonnull")], &[]);
        Ok((Returning::Boxed, Some(self.lowering.tracked().into())))
    }

    fn sret_result(&mut self, ty: Type<'_>, lowered: BasicTypeEnum<'ctx>) -> Outcome<'t, 'ctx> {
        let (layout, roots) = (ty.layout()?, separate_roots(ty)?);
        let marks_roots = self.has(Behaviour::RETURN_ROOTS_ATTRIBUTE);
        let mut declared = [&OUTPUT[..], &[Attr::Sret(lowered)]].concat();
        if marks_roots {
            declared.push(Align(layout.alignment().min(HEAP_ALIGNMENT)));
            let are_all_roots = roots.is_none() && layout.reference_count() > 0;
            declared.extend(are_all_roots.then_some(Attr::ReturnRoots(layout.reference_count())));
        }
        let defined = if marks_roots {
            vec![Flag("nonnull"), Dereferenceable(layout.size())]
        } else {
            // These are LLVM's size and preferred alignment, which for a struct may be more than it needs.
            let least = if is_struct_or_array_of_them(lowered) {
                self.lowering.types.target().preferred_struct_alignment()
            } else {
                1
            };
            self.result_buffer(layout.size().next_multiple_of(layout.alignment()), layout.alignment().max(least))
                .to_vec()
        };
        self.add(self.lowering.context.ptr_type(self.lowering.stack), &declared, &defined);
        let roots = roots.map(|count| {
            let declared = [&OUTPUT[..], marks_roots.then_some(Attr::ReturnRoots(count)).as_slice()].concat();
            self.add(self.lowering.pointer(0), &declared, &self.root_array(count))
        });
        Ok((Returning::Sret { roots }, None))
    }

    fn union_result(&mut self, ty: Type<'t>) -> Outcome<'t, 'ctx> {
        let members = ty.store().ordered_members(ty.id)?;
        let (mut unboxed, mut size, mut alignment) = (Vec::new(), 0, 1);
        for &member in &members {
            let member = ty.sibling(member);
            if !ty.store().is_concrete_immutable(member.id) || unboxed.len() == LAST_SELECTOR {
                continue;
            }
            let layout = member.layout()?;
            if layout.reference_count() == 0 {
                (size, alignment) = (layout.size().max(size), layout.alignment().max(alignment));
                unboxed.push(member);
            } else if self.has(Behaviour::RETURNS_UNIONS_WITH_ROOTS) && member.deserves_stack()? {
                let julia = self.lowering.types.dialect().version();
                fail!(
                    Unsupported,
                    "how Julia {julia} returns `{member}`, which holds references, within a union is not known"
                );
            }
        }
        let selector = self.lowering.context.i8_type();
        if size > 0 {
            self.add(self.lowering.pointer(0), &OUTPUT, &self.result_buffer(size, alignment));
            let pair = self.lowering.context.struct_type(&[self.lowering.tracked().into(), selector.into()], false);
            Ok((Returning::Union(unboxed), Some(pair.into())))
        } else if unboxed.len() == members.len() {
            Ok((Returning::Selector(unboxed), Some(selector.into())))
        } else {
            self.boxed_result()
        }
    }
}

fn is_struct_or_array_of_them(mut ty: BasicTypeEnum<'_>) -> bool {
    while let BasicTypeEnum::ArrayType(array) = ty {
        ty = array.get_element_type();
    }
    ty.is_struct_type()
}

fn buffer<'ctx>(size: u64, alignment: u64) -> [Attr<'ctx>; 3] {
    [Flag("nonnull"), Dereferenceable(size), Align(alignment)]
}

/// What a definition knows of a pointer to a value of a type.
fn object<'ctx>(ty: Type<'_>) -> Result<Vec<Attr<'ctx>>> {
    let mut store = ty.store();
    let (size, alignment) = match store.role(ty.id) {
        Role::Opaque => (0, 0),
        // The header of an array: two words, two 16-bit fields, a 32-bit offset and two dimensions.
        Role::Array if store.is_opaque(ty.id) => (4 * store.target.pointer_size() + 8, HEAP_ALIGNMENT),
        _ if !store.is_concrete(ty.id) => (0, 0),
        // A type's address is a tag, whose low bits are the collector's.
        Role::Kind if store.is_mutable(ty.id) => (store.shape(ty.id)?.size, HEAP_ALIGNMENT),
        _ => match store.shape(ty.id) {
            Ok(shape) => (shape.size, shape.alignment.min(HEAP_ALIGNMENT)),
            // A box can be passed on without a description of its fields.
            Err(error) if error.kind() == crate::ErrorKind::NoLayout => (0, 0),
            Err(error) => return Err(error),
        },
    };
    Ok([&[Flag("noundef")], &buffer(size, alignment)[..if size > 0 { 3 } else { 1 }]].concat())
}

/// The number of references in a value that has other data too.
fn separate_roots(ty: Type<'_>) -> Result<Option<u64>> {
    let layout = ty.layout()?;
    let count = layout.reference_count();
    Ok(Some(count).filter(|_| count > 0 && count * ty.types.target().pointer_size() < layout.size()))
}

/// Whether `ty` is a `Type{T}` whose one value has one address.
fn is_determined(ty: Type<'_>) -> bool {
    let store = ty.store();
    store.role(ty.id) == Role::Type && store.has_unique_representation(store.parameter(ty.id, 0))
}
