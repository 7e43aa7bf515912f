//! What the resolver finds out about variables.

use crate::syntax::ast::{ClassId, FunctionId, Name};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableId(pub usize);

/// What a declaration gives its variable.
#[derive(Clone, Copy)]
pub enum Definition {
    Unknown,
    Function(FunctionId),
    Class(ClassId),
    SuperclassOf(ClassId),
    /// The result of calling this variable, as in `var point = Point();`.
    ResultOf(VariableId),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// In its function. A closure that captures it gets a copy.
    Local,
    /// In a cell on the heap, since it is both captured and assigned.
    Cell,
    /// In a global variable of the module. One that only the script uses is `Local`.
    Global,
}

pub struct Variable<'s> {
    pub name: &'s str,
    pub owner: FunctionId,
    pub is_global: bool,
    pub is_captured: bool,
    /// Declaring a global again counts too.
    pub is_assigned: bool,
    /// It is `None` until the resolver has passed the declaration, which a global may lack.
    pub definition: Option<Definition>,
}

impl Variable<'_> {
    pub fn storage(&self) -> Storage {
        match (self.is_captured, self.is_global, self.is_assigned) {
            (true, true, _) => Storage::Global,
            (true, false, true) => Storage::Cell,
            _ => Storage::Local,
        }
    }
}

/// What a [`Name`] refers to.
#[derive(Clone, Copy)]
pub struct Binding {
    pub variable: VariableId,
    /// It is a global that is declared further down, or nowhere.
    pub may_be_undefined: bool,
}

/// The variables of one function.
#[derive(Clone, Default)]
pub struct Frame {
    pub owned: Vec<VariableId>,
    /// Those of enclosing functions that it or a function in it uses, in the order of its closure. None is a global.
    pub captures: Vec<VariableId>,
}

/// A place where a field is assigned.
pub struct FieldStore<'s> {
    pub field: &'s str,
    pub receiver: Receiver,
}

pub enum Receiver {
    This(ClassId),
    Variable(VariableId),
    Other,
}

pub struct Bindings<'s> {
    pub variables: Vec<Variable<'s>>,
    pub frames: Vec<Frame>,
    pub field_stores: Vec<FieldStore<'s>>,
    pub(super) names: Vec<Option<Binding>>,
}

impl Bindings<'_> {
    pub fn of(&self, name: Name) -> Binding {
        self.names[name.number].expect("each name of a valid program is resolved")
    }

    /// What a variable holds whenever it is defined.
    pub fn constant(&self, variable: VariableId) -> Definition {
        let variable = &self.variables[variable.0];
        variable.definition.filter(|_| !variable.is_assigned).unwrap_or(Definition::Unknown)
    }
}
