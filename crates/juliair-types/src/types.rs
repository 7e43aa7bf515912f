//! The set of known types, and handles to its members.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::hash::{Hash, Hasher};

use juliair_core::dialect::Dialect;

use crate::error::Result;
use crate::model::{Bounds, Element, Form, Id, Node, Store};
use crate::syntax::Parser;
use crate::{StructBuilder, Target, description, prelude};

/// The types of one Julia version on one target. Like an LLVM context, it serves one thread.
///
/// It starts out with the basic types of `Core` and `Base`. Others are built with its methods,
/// parsed, or loaded from what a real Julia exported.
///
/// # Panics
/// Its methods panic on a [`Type`] of another `Types`.
pub struct Types(RefCell<Store>);

/// A Julia type. Equal types have equal handles, and print in Julia's syntax.
#[derive(Clone, Copy)]
pub struct Type<'t> {
    pub(crate) types: &'t Types,
    pub(crate) id: Id,
}

/// A parameter for [`Type::apply`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Parameter<'a> {
    /// A type.
    Type(Type<'a>),
    /// An `Int`.
    Integer(i64),
    /// A `Symbol`.
    Symbol(&'a str),
}

impl<'a> From<Type<'a>> for Parameter<'a> {
    fn from(ty: Type<'a>) -> Self {
        Self::Type(ty)
    }
}

impl From<i64> for Parameter<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl Types {
    /// The Julia script that writes what [`Types::from_json`] reads. Its first lines say how to run it.
    pub const EXPORT_SCRIPT: &'static str = include_str!("../julia/export-types.jl");

    /// The built-in types.
    pub fn new(dialect: Dialect, target: Target) -> Self {
        Self(RefCell::new(prelude::store(dialect, target)))
    }

    /// The built-in types and those of a JSON description, for the Julia and target that it is of.
    ///
    /// # Errors
    /// If the description is malformed, or defines a type that Julia would reject.
    pub fn from_json(json: &str) -> Result<Self> {
        Ok(Self(RefCell::new(description::load(json)?)))
    }

    /// The dialect whose rules apply.
    pub fn dialect(&self) -> Dialect {
        self.store().dialect
    }

    /// The target whose rules apply.
    pub fn target(&self) -> Target {
        self.store().target
    }

    /// Reads Julia source that consists of types, definitions of types, and aliases. The definitions
    /// stay for later calls, and the result is the type of the last statement.
    ///
    /// ```
    /// # use juliair_types::{Dialect, Target, Types, Version};
    /// let types = Types::new(Dialect::new(Version::V1_12), Target::X86_64);
    /// types.parse("struct Tagged{T}; tag::UInt8; value::T; end")?;
    /// assert_eq!(types.parse("NTuple{3, Tagged{Float32}}")?.layout()?.size(), 24);
    ///
    /// let error = types.parse("Tagged{Flaot32}").unwrap_err();
    /// assert_eq!(error.position().unwrap().column(), 8);
    /// # Ok::<(), juliair_types::Error>(())
    /// ```
    ///
    /// # Errors
    /// With the position of the fault. Nothing in the text is then defined.
    pub fn parse(&self, text: &str) -> Result<Type<'_>> {
        self.build(|store| {
            let mark = store.names.mark();
            let last = Parser::new(store, text).and_then(Parser::program).and_then(|last| match store.is_value(last) {
                true => fail!(InvalidType, "the text ends with the value `{}` instead of a type", store.show(last)),
                false => Ok(last),
            });
            last.inspect_err(|_| store.names.roll_back(mark))
        })
    }

    /// Reads the definitions in a file of ordinary Julia code, and skips the rest. `name` is for messages.
    ///
    /// A definition that cannot be read without running code is no error here. A later use of it, or
    /// of a type that needs it, is an [`ErrorKind::Skipped`](crate::ErrorKind::Skipped) that names its place.
    ///
    /// ```
    /// # use juliair_types::{Dialect, Target, Types, Version};
    /// let types = Types::new(Dialect::new(Version::V1_12), Target::X86_64);
    /// let source = "@enum Side::UInt8 left right
    ///               flip(side::Side)::Side = side == left ? right : left
    ///               if Sys.iswindows(); const Handle = UInt; end";
    /// types.read_source("sides.jl", source)?;
    /// assert_eq!(types.parse("Side")?.layout()?.size(), 1);
    /// assert!(types.parse("Handle").unwrap_err().message().contains("sides.jl: line 3"));
    /// # Ok::<(), juliair_types::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a string, comment, bracket or block is not closed. Nothing in the text is then defined.
    pub fn read_source(&self, name: &str, text: &str) -> Result<()> {
        Parser::for_file(&mut self.store(), name, text)?.definitions()
    }

    /// `Tuple{elements...}`.
    ///
    /// # Errors
    /// If an element is `Union{}`.
    pub fn tuple(&self, elements: &[Type<'_>]) -> Result<Type<'_>> {
        let elements: Vec<_> = elements.iter().map(|&element| Element::Repeated(self.own(element), 1)).collect();
        self.build(|store| store.tuple(&elements))
    }

    /// `NTuple{count, element}`, in constant time.
    ///
    /// # Errors
    /// If the element is `Union{}`.
    pub fn ntuple(&self, count: u64, element: Type<'_>) -> Result<Type<'_>> {
        self.build(|store| store.tuple(&[Element::Repeated(self.own(element), count)]))
    }

    /// The named tuple of these names and types.
    ///
    /// # Errors
    /// If a name comes twice.
    pub fn named_tuple(&self, fields: &[(&str, Type<'_>)]) -> Result<Type<'_>> {
        let fields: Vec<_> = fields.iter().map(|&(name, ty)| (name, self.own(ty))).collect();
        self.build(|store| store.named_tuple(&fields))
    }

    /// `Union{members...}`, without those that another one covers.
    ///
    /// # Errors
    /// If there are too many.
    pub fn union(&self, members: &[Type<'_>]) -> Result<Type<'_>> {
        let members: Vec<_> = members.iter().map(|&member| self.own(member)).collect();
        self.build(|store| store.union(&members))
    }

    /// A new type variable, to be a parameter of one struct.
    ///
    /// # Errors
    /// If there are too many types.
    pub fn variable(&self, name: &str) -> Result<Type<'_>> {
        self.build(|store| store.variable(name, Bounds::NONE))
    }

    /// Defines `abstract type name <: supertype end`.
    ///
    /// # Errors
    /// If the name is taken, or the supertype is not abstract.
    pub fn define_abstract(&self, name: &str, supertype: Type<'_>) -> Result<Type<'_>> {
        self.define(name, Form::Abstract, supertype)
    }

    /// Defines `primitive type name <: supertype bits end`.
    ///
    /// # Errors
    /// If the name is taken, the supertype is not abstract, or the dialect has no such width.
    pub fn define_primitive(&self, name: &str, supertype: Type<'_>, bits: u32) -> Result<Type<'_>> {
        self.define(name, Form::Primitive { bits: bits.into() }, supertype)
    }

    /// Starts to define an immutable struct, whose `parameters` come from [`Types::variable`].
    ///
    /// # Errors
    /// If a parameter is no variable.
    pub fn define_struct(&self, name: &str, parameters: &[Type<'_>]) -> Result<StructBuilder<'_>> {
        StructBuilder::new(self, name, Form::Immutable, parameters)
    }

    /// [`Types::define_struct`] for a mutable one.
    ///
    /// # Errors
    /// If a parameter is no variable.
    pub fn define_mutable_struct(&self, name: &str, parameters: &[Type<'_>]) -> Result<StructBuilder<'_>> {
        StructBuilder::new(self, name, Form::Mutable, parameters)
    }

    fn define(&self, name: &str, form: Form, supertype: Type<'_>) -> Result<Type<'_>> {
        self.build(|store| {
            let definition = store.declare("Main", name, form, &[])?;
            store.set_supertype(definition, self.own(supertype))?;
            store.bind_name("Main", name, store[definition].family)?;
            Ok(store[definition].family)
        })
    }

    pub(crate) fn store(&self) -> RefMut<'_, Store> {
        self.0.borrow_mut()
    }

    pub(crate) fn build(&self, make: impl FnOnce(&mut Store) -> Result<Id>) -> Result<Type<'_>> {
        let id = make(&mut self.store())?;
        Ok(Type { types: self, id })
    }

    #[track_caller]
    pub(crate) fn own(&self, ty: Type<'_>) -> Id {
        assert!(std::ptr::eq(self, ty.types), "the type belongs to another `Types`");
        ty.id
    }
}

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Types")
            .field("dialect", &self.dialect())
            .field("target", &self.target())
            .finish_non_exhaustive()
    }
}

/// The predicates that return a [`Result`](std::result::Result) need the layout of an immutable
/// type, and fail as [`Type::layout`] does if it is too large to exist.
impl<'t> Type<'t> {
    /// `self{parameters...}`. Parameters that are left out stay open, as in `Array{Int}`.
    ///
    /// # Errors
    /// If there are too many, or one is outside its bound.
    pub fn apply(self, parameters: &[Parameter<'_>]) -> Result<Self> {
        self.types.build(|store| {
            let parameters = parameters.iter().map(|&parameter| match parameter {
                Parameter::Type(ty) => Ok(self.types.own(ty)),
                Parameter::Integer(number) => store.intern(Node::Integer(number)),
                Parameter::Symbol(name) => store.intern(Node::Symbol(name.into())),
            });
            let parameters: Vec<_> = parameters.collect::<Result<_>>()?;
            store.apply(self.id, &parameters)
        })
    }

    /// `isconcretetype`.
    pub fn is_concrete(self) -> bool {
        self.store().is_concrete(self.id)
    }

    /// Whether this is a mutable struct with all of its parameters.
    pub fn is_mutable(self) -> bool {
        self.store().is_mutable(self.id)
    }

    /// Whether [`Lowering::julia_type`](crate::Lowering::julia_type) gives a pointer to a box. For
    /// arguments and results, see [`Type::deserves_argbox`].
    pub fn is_boxed(self) -> bool {
        self.store().is_boxed(self.id)
    }

    /// `isbitstype`: immutable throughout, with no reference or union.
    pub fn is_bits(self) -> Result<bool> {
        self.store().is_bits(self.id)
    }

    /// Whether the type has just one value.
    pub fn is_singleton(self) -> Result<bool> {
        self.store().is_singleton(self.id)
    }

    /// `isghosttype`: whether its values have no data, so that its LLVM type is `void`.
    pub fn is_ghost(self) -> Result<bool> {
        self.store().is_ghost(self.id)
    }

    /// Whether Julia's code generator keeps its values outside a box.
    pub fn deserves_stack(self) -> Result<bool> {
        self.store().deserves_stack(self.id)
    }

    /// Whether an argument of this type is passed in a box.
    pub fn deserves_argbox(self) -> Result<bool> {
        Ok(!self.deserves_stack()?)
    }

    /// Whether a result of this type is returned in a box.
    pub fn deserves_retbox(self) -> Result<bool> {
        self.deserves_argbox()
    }

    pub(crate) fn store(self) -> RefMut<'t, Store> {
        self.types.store()
    }

    pub(crate) fn sibling(self, id: Id) -> Self {
        Self { id, ..self }
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.types, other.types)
    }
}

impl Eq for Type<'_> {}

impl Hash for Type<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.store().show(self.id);
        f.pad(&text)
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
