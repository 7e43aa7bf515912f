//! Defining structs in code.

use crate::error::Result;
use crate::model::{DefinitionId, FieldDefinition, Form, Id, Node};
use crate::{Type, Types};

/// A struct that is being defined, from [`Types::define_struct`].
///
/// ```
/// # use juliair_types::{Dialect, Target, Types, Version};
/// let types = Types::new(Dialect::new(Version::V1_12), Target::X86_64);
/// let item = types.variable("T")?;
/// let list = types.define_mutable_struct("List", &[item])?;
/// let rest = list.ty().apply(&[item.into()])?;
/// let list = list.field("item", item).field("rest", rest).with_initialized_fields(1).finish()?;
///
/// let layout = list.apply(&[types.parse("Int8")?.into()])?.layout()?;
/// assert_eq!((layout.size(), layout.reference_offsets().collect()), (16, vec![8]));
/// # Ok::<(), juliair_types::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the struct is not defined until `finish`"]
pub struct StructBuilder<'t> {
    types: &'t Types,
    definition: DefinitionId,
    supertype: Id,
    fields: Vec<FieldDefinition>,
    initialized: usize,
}

impl<'t> StructBuilder<'t> {
    pub(crate) fn new(types: &'t Types, name: &str, form: Form, parameters: &[Type<'_>]) -> Result<Self> {
        let variables: Vec<_> = parameters.iter().map(|&parameter| types.own(parameter)).collect();
        let mut store = types.store();
        for (position, &variable) in variables.iter().enumerate() {
            if !matches!(store.node(variable), Node::Variable(..)) || variables[..position].contains(&variable) {
                fail!(
                    InvalidType,
                    "each parameter of `{name}` needs a variable of its own, unlike `{}`",
                    store.show(variable)
                );
            }
        }
        let definition = store.declare("Main", name, form, &variables)?;
        Ok(Self { types, definition, supertype: Id::ANY, fields: Vec::new(), initialized: usize::MAX })
    }

    /// The struct itself, for fields that refer to it.
    pub fn ty(&self) -> Type<'t> {
        Type { types: self.types, id: self.types.store()[self.definition].family }
    }

    /// Sets the supertype, which is otherwise `Any`.
    pub fn with_supertype(self, supertype: Type<'_>) -> Self {
        Self { supertype: self.types.own(supertype), ..self }
    }

    /// Adds a field.
    pub fn field(self, name: &str, ty: Type<'_>) -> Self {
        self.add(name, ty, false)
    }

    /// Adds an `@atomic` field.
    pub fn atomic_field(self, name: &str, ty: Type<'_>) -> Self {
        self.add(name, ty, true)
    }

    /// Says that constructors set only the first `count` fields, so that the others may be undefined.
    pub fn with_initialized_fields(self, count: usize) -> Self {
        Self { initialized: count, ..self }
    }

    fn add(mut self, name: &str, ty: Type<'_>, is_atomic: bool) -> Self {
        self.fields.push(FieldDefinition { name: name.into(), ty: self.types.own(ty), is_atomic });
        self
    }

    /// Defines the struct.
    ///
    /// # Errors
    /// If its name is taken, Julia would reject it, it contains itself, or it is too large.
    pub fn finish(self) -> Result<Type<'t>> {
        let Self { types, definition, supertype, fields, initialized } = self;
        types.build(|store| {
            let (name, family) = (store[definition].name.clone(), store[definition].family);
            for field in &fields {
                let closed = store.bind_all(&store[definition].variables.clone(), field.ty)?;
                if !store.is_closed(closed) {
                    fail!(InvalidType, "the field `{}` has a variable that is no parameter of `{name}`", field.name);
                }
            }
            store.set_supertype(definition, supertype)?;
            store.set_fields(definition, fields, initialized)?;
            store.check_definition(definition)?;
            store.bind_name("Main", &name, family)?;
            Ok(family)
        })
    }
}
