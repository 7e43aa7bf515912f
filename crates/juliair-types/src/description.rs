//! Loading the JSON that `julia/export-types.jl` writes.
//!
//! It holds definitions and no layouts. Types in it are in Julia's syntax, and definitions may
//! refer to each other in any order, except through the bounds of their parameters.

use std::collections::BTreeMap;

use juliair_core::dialect::Dialect;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::model::{Bounds, DefinitionId, FieldDefinition, Form, Id, Node, Role, Store};
use crate::syntax::Parser;
use crate::{Error, ErrorKind, Position, Target, prelude};

const FORMAT: &str = "juliair-types";
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Deserialize)]
struct Description {
    julia: String,
    target: String,
    definitions: Vec<Definition>,
    #[serde(default)]
    aliases: Vec<Alias>,
    /// By module, the names above that it does not export.
    #[serde(default)]
    unexported: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Alias {
    module: String,
    name: String,
    r#type: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    module: String,
    name: String,
    kind: Kind,
    bits: Option<u64>,
    #[serde(default)]
    parameters: Vec<Parameter>,
    supertype: Option<String>,
    #[serde(default)]
    fields: Vec<Field>,
    initialized: Option<usize>,
    #[serde(default)]
    never_inline: bool,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Abstract,
    Primitive,
    Immutable,
    Mutable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameter {
    name: String,
    lower: Option<String>,
    upper: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Field {
    name: String,
    r#type: String,
    #[serde(default)]
    atomic: bool,
}

pub(crate) fn load(json: &str) -> Result<Store> {
    let Header { format, version } = read(json)?;
    if format != FORMAT || version != VERSION {
        fail!(
            Description,
            "this is version {version} of `{format}`, but version {VERSION} of `{FORMAT}` is needed: export it again"
        );
    }
    let Description { julia, target, definitions, aliases, unexported } = read(json)?;
    let version = julia.parse().or_else(|error| fail!(Description, "{error}"))?;
    let mut store = prelude::store(Dialect::new(version), Target::from_triple(&target)?);
    let mut declared = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for definition in &definitions {
        if !seen.insert((&definition.module, &definition.name)) {
            fail!(Description, "`{}.{}` is defined twice", definition.module, definition.name);
        }
        declared.push(definition.declare(&mut store).map_err(|error| definition.blame(error))?);
    }
    // Simplifying a union among the fields needs the supertypes.
    for step in [Definition::set_supertype, Definition::set_fields] {
        for (definition, &id) in definitions.iter().zip(&declared) {
            if store[id].role == Role::Ordinary {
                step(definition, &mut store, id).map_err(|error| definition.blame(error))?;
            }
        }
    }
    store.forget_layouts();
    for alias in &aliases {
        if !seen.insert((&alias.module, &alias.name)) {
            fail!(Description, "`{}.{}` is defined twice", alias.module, alias.name);
        }
        alias.bind(&mut store);
    }
    for (module, names) in &unexported {
        for name in names {
            store.names.set_exported(module, name, false);
        }
    }
    Ok(store)
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        let message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        let message = format!("this is not a description of Julia's types: {message}");
        Error::new(ErrorKind::Description, message).at(Position::new(line, column.max(1)))
    })
}

impl Alias {
    /// No definition needs an alias, so one that is beyond this library fails only where it is used.
    fn bind(&self, store: &mut Store) {
        let Self { module, name, r#type } = self;
        match Parser::new(store, r#type).and_then(|parser| parser.type_with(std::iter::empty())) {
            Ok(ty) => store.names.replace(module, name, ty),
            Err(error) => {
                let reason = format!("this needs the description's alias `{module}.{name}`: {}", error.message());
                store.names.skip(module, name, &reason);
            }
        }
    }
}

impl Definition {
    fn blame(&self, error: Error) -> Error {
        error.within(format_args!("the definition of `{}.{}`", self.module, self.name))
    }

    fn form(&self) -> Result<Form> {
        Ok(match (self.kind, self.bits, self.fields.is_empty()) {
            (Kind::Abstract, None, true) => Form::Abstract,
            (Kind::Primitive, Some(bits), true) => Form::Primitive { bits },
            (Kind::Immutable, None, _) => Form::Immutable,
            (Kind::Mutable, None, _) => Form::Mutable,
            _ => fail!(Description, "a primitive type needs `bits`, no other has it, and only a struct has `fields`"),
        })
    }

    /// A built-in type keeps its identity, and gets the rest from here unless it has a role.
    fn declare(&self, store: &mut Store) -> Result<DefinitionId> {
        let form = self.form()?;
        if let Some(built_in) = store.names.get(&self.module, &self.name) {
            return match store.node(store.innermost_body(built_in)) {
                Node::Data(id, _)
                    if store[id].family == built_in
                        && (store[id].form, store[id].variables.len()) == (form, self.parameters.len()) =>
                {
                    Ok(id)
                }
                _ => fail!(Description, "it differs from the built-in type of that name"),
            };
        }
        let mut variables = Vec::new();
        for Parameter { name, lower, upper } in &self.parameters {
            let mut bound = |text: &Option<String>, default| {
                text.as_ref().map_or(Ok(default), |text| self.parse(store, text, &variables))
            };
            let bounds = Bounds { lower: bound(lower, Id::BOTTOM)?, upper: bound(upper, Id::ANY)? };
            variables.push(store.variable(name, bounds)?);
        }
        let id = store.declare(&self.module, &self.name, form, &variables)?;
        store.bind_name(&self.module, &self.name, store[id].family)?;
        Ok(id)
    }

    fn set_supertype(&self, store: &mut Store, id: DefinitionId) -> Result<()> {
        if store[id].family == Id::ANY {
            return Ok(());
        }
        let variables = store[id].variables.clone();
        let supertype = self.supertype.as_ref().map_or(Ok(Id::ANY), |text| self.parse(store, text, &variables))?;
        store.set_supertype(id, supertype)
    }

    fn set_fields(&self, store: &mut Store, id: DefinitionId) -> Result<()> {
        let variables = store[id].variables.clone();
        let fields = self.fields.iter().map(|Field { name, r#type, atomic }| {
            let ty = self.parse(store, r#type, &variables)?;
            Ok(FieldDefinition { name: name.as_str().into(), ty, is_atomic: *atomic })
        });
        let fields = fields.collect::<Result<_>>()?;
        store[id].is_never_inline |= self.never_inline;
        store.set_fields(id, fields, self.initialized.unwrap_or(usize::MAX))
    }

    fn parse(&self, store: &mut Store, text: &str, variables: &[Id]) -> Result<Id> {
        let names = self.parameters.iter().map(|parameter| parameter.name.as_str());
        Parser::new(store, text)
            .and_then(|parser| parser.type_with(names.zip(variables.iter().copied())))
            .map_err(|error| error.within(format_args!("`{text}`")))
    }
}
