//! Named types: abstract and primitive ones, and structs.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use juliair_core::dialect::Behaviour;
use rustc_hash::FxHashSet;

use super::{Id, Node, Run, Store};
use crate::error::Result;
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DefinitionId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Abstract,
    Primitive { bits: u64 },
    Immutable,
    Mutable,
}

/// What Julia's runtime or code generator knows of a type beyond its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Ordinary,
    Bool,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Signed,
    Ptr,
    LlvmPtr,
    VecElement,
    NamedTuple,
    Array,
    Memory,
    MemoryRef,
    /// Its contents are the runtime's own business.
    Opaque,
    Type,
    TypeofBottom,
    /// A type of types.
    Kind,
}

impl Role {
    /// The role of one of `Core`'s types, given its name and its number of parameters.
    fn in_core(name: &str, parameters: usize) -> Self {
        match (name, parameters) {
            ("Bool", 0) => Self::Bool,
            ("Float16", 0) => Self::Float16,
            ("BFloat16", 0) => Self::BFloat16,
            ("Float32", 0) => Self::Float32,
            ("Float64", 0) => Self::Float64,
            ("Signed", 0) => Self::Signed,
            ("Ptr", 1) => Self::Ptr,
            ("LLVMPtr", 2) => Self::LlvmPtr,
            ("VecElement", 1) => Self::VecElement,
            ("NamedTuple", 2) => Self::NamedTuple,
            ("Array", 2) => Self::Array,
            ("GenericMemory", 3) => Self::Memory,
            ("GenericMemoryRef", 3) => Self::MemoryRef,
            ("String" | "Symbol" | "SimpleVector" | "Module", 0) => Self::Opaque,
            ("Type", 1) => Self::Type,
            ("TypeofBottom", 0) => Self::TypeofBottom,
            ("DataType" | "Union" | "UnionAll", 0) => Self::Kind,
            _ => Self::Ordinary,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FieldDefinition {
    pub(crate) name: Rc<str>,
    pub(crate) ty: Id,
    pub(crate) is_atomic: bool,
}

pub(crate) struct Definition {
    /// The path of its module, such as `Base.GMP`.
    pub(crate) module: Rc<str>,
    pub(crate) name: Rc<str>,
    pub(crate) form: Form,
    pub(crate) role: Role,
    pub(crate) variables: Rc<[Id]>,
    /// The type with its own variables as parameters.
    pub(crate) template: Id,
    /// What its name stands for: the template with those variables bound.
    pub(crate) family: Id,
    /// This and the fields are set after the declaration, since they may refer to it.
    pub(crate) supertype: Option<Id>,
    pub(crate) fields: Option<Rc<[FieldDefinition]>>,
    /// How many leading fields every constructor sets.
    pub(crate) initialized: usize,
    /// Whether the runtime overrules its own rules for this one of its types.
    pub(crate) is_never_inline: bool,
    pub(super) may_inline: Option<bool>,
    pub(super) has_one_layout: Option<bool>,
}

impl Definition {
    pub(crate) fn may_have_undefined_fields(&self) -> bool {
        self.fields.as_ref().is_some_and(|fields| self.initialized < fields.len())
    }
}

impl Index<DefinitionId> for Store {
    type Output = Definition;

    fn index(&self, id: DefinitionId) -> &Definition {
        &self.definitions[id.0]
    }
}

impl IndexMut<DefinitionId> for Store {
    fn index_mut(&mut self, id: DefinitionId) -> &mut Definition {
        &mut self.definitions[id.0]
    }
}

/// One more than LLVM's widest integer, which is Julia's bound too.
const TOO_MANY_BITS: u64 = 1 << 23;

impl Store {
    /// Starts a definition, which has no name in its module yet.
    pub(crate) fn declare(&mut self, module: &str, name: &str, form: Form, variables: &[Id]) -> Result<DefinitionId> {
        if let Form::Primitive { bits } = form {
            if !(1..TOO_MANY_BITS).contains(&bits) {
                fail!(
                    InvalidType,
                    "`{name}` has {bits} bits, but a primitive type has from 1 to {}",
                    TOO_MANY_BITS - 1
                );
            }
            if bits % 8 != 0 && !self.has(Behaviour::PRIMITIVES_OF_ANY_WIDTH) {
                fail!(InvalidType, "`{name}` has {bits} bits, but Julia {} needs whole bytes", self.dialect.version());
            }
        }
        let id = DefinitionId(self.definitions.len());
        self.definitions.push(Definition {
            module: module.into(),
            name: name.into(),
            form,
            role: if module == "Core" { Role::in_core(name, variables.len()) } else { Role::Ordinary },
            variables: variables.into(),
            template: Id::BOTTOM,
            family: Id::BOTTOM,
            supertype: None,
            fields: matches!(form, Form::Abstract | Form::Primitive { .. }).then(Rc::default),
            initialized: 0,
            is_never_inline: module == "Core" && matches!(name, "Union" | "UnionAll" | "TypeofVararg"),
            may_inline: None,
            has_one_layout: None,
        });
        self[id].template = self.intern(Node::Data(id, variables.into()))?;
        self[id].family = self.bind_all(variables, self[id].template)?;
        Ok(id)
    }

    pub(crate) fn set_supertype(&mut self, definition: DefinitionId, supertype: Id) -> Result<()> {
        let name = &self[definition].name;
        if self.definition_of(supertype).is_none_or(|parent| parent.form != Form::Abstract) {
            fail!(
                InvalidType,
                "`{name}` cannot be a subtype of `{}`, which is not an abstract type",
                self.show(supertype)
            );
        }
        let template = self[definition].template;
        for (distance, ancestor) in self.ancestors(supertype).enumerate() {
            if ancestor.template == template {
                fail!(InvalidType, "`{name}` is its own supertype");
            }
            if distance == limits::NESTING {
                return super::too_deep();
            }
        }
        self[definition].supertype = Some(supertype);
        Ok(())
    }

    /// The definition of a type and those of its supertypes, as far as they are set.
    pub(crate) fn ancestors(&self, id: Id) -> impl Iterator<Item = &Definition> {
        std::iter::successors(self.definition_of(id), |definition| {
            self.definition_of(definition.supertype.filter(|_| definition.template != Id::ANY)?)
        })
    }

    pub(crate) fn set_fields(
        &mut self,
        definition: DefinitionId,
        fields: Vec<FieldDefinition>,
        initialized: usize,
    ) -> Result<()> {
        let Definition { name: owner, form, .. } = &self[definition];
        let mut seen = FxHashSet::default();
        for FieldDefinition { name, ty, is_atomic } in &fields {
            // The runtime hides some fields of its own types by giving them no name.
            if !name.is_empty() && !seen.insert(name) {
                fail!(InvalidType, "`{owner}` has two fields called `{name}`");
            }
            if self.is_value(*ty) {
                fail!(InvalidType, "the field `{name}` of `{owner}` needs a type, but `{}` is a value", self.show(*ty));
            }
            if *is_atomic && *form != Form::Mutable {
                fail!(InvalidType, "the field `{name}` of `{owner}` is atomic, which needs a mutable struct");
            }
        }
        self[definition].initialized = initialized.min(fields.len());
        self[definition].fields = Some(fields.into());
        Ok(())
    }

    pub(crate) fn declared_fields(&self, definition: DefinitionId) -> Result<Rc<[FieldDefinition]>> {
        match &self[definition] {
            Definition { fields: Some(fields), .. } => Ok(fields.clone()),
            Definition { name, .. } => {
                fail!(NoLayout, "the fields of `{name}` are not known: define it, or load a description that has it")
            }
        }
    }

    /// The types of the fields of a struct, tuple or named tuple.
    pub(crate) fn field_types(&mut self, id: Id) -> Result<Vec<Run>> {
        match self.node(id) {
            Node::Tuple(runs, None) => Ok(runs.to_vec()),
            Node::Data(_, parameters) if self.role(id) == Role::NamedTuple => {
                let (Node::Values(_), Node::Tuple(runs, None)) = (self.node(parameters[0]), self.node(parameters[1]))
                else {
                    fail!(NoLayout, "`{}` has no fixed fields", self.show(id));
                };
                Ok(runs.iter().flat_map(|&(ty, count)| (0..count).map(move |_| (ty, 1))).collect())
            }
            Node::Data(definition, parameters) => {
                let (fields, variables) = (self.declared_fields(definition)?, self[definition].variables.clone());
                fields.iter().map(|field| Ok((self.substitute(field.ty, &variables, &parameters)?, 1))).collect()
            }
            _ => fail!(NoLayout, "`{}` has no fixed fields", self.show(id)),
        }
    }

    /// The name of the field at `index`; a tuple's are their positions from 1.
    pub(crate) fn field_name(&self, id: Id, index: u64) -> String {
        let declared = match (self.role(id), self.definition_of(id)) {
            (Role::NamedTuple, _) => match self.node(self.parameter(self.parameter(id, 0), index as usize)) {
                Node::Symbol(name) => Some(name),
                _ => None,
            },
            (_, Some(Definition { fields: Some(fields), .. })) => Some(fields[index as usize].name.clone()),
            _ => None,
        };
        declared.map_or_else(|| (index + 1).to_string(), |name| name.to_string())
    }
}
