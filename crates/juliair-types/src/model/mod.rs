//! Types as a graph of interned nodes.
//!
//! A variable that a `where` binds is a de Bruijn index, so types that differ only in the names of
//! such variables are one node. Outside [`rewrite`], every type has all of its binders. Whatever
//! follows from a definition's fields is computed on demand and remembered, since a recursive type
//! may stand for infinitely many others.

mod construct;
mod definition;
mod display;
mod inlining;
mod names;
mod rewrite;
mod subtype;
mod union;

use std::rc::Rc;

use indexmap::IndexMap;
use juliair_core::dialect::{Behaviour, Dialect};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::construct::Element;
pub(crate) use self::definition::{Definition, DefinitionId, FieldDefinition, Form, Role};
use self::names::Names;
use crate::error::Result;
use crate::layout::Shape;
use crate::{Target, limits};

/// A type, or a value that is a type's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(u32);

impl Id {
    pub(crate) const BOTTOM: Self = Self(0);
    pub(crate) const ANY: Self = Self(1);
}

/// Consecutive elements of a tuple that have one type, and their number.
pub(crate) type Run = (Id, u64);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// A definition with all of its parameters.
    Data(DefinitionId, Rc<[Id]>),
    /// The known elements, and the type and number of further ones.
    Tuple(Rc<[Run]>, Option<(Id, Option<Id>)>),
    /// None or several members, in the order of their names.
    Union(Rc<[Id]>),
    Where(Bounds, Id),
    /// The variable of the `where` that is this many others away.
    Bound(u32),
    /// A definition's parameter, or a variable that is yet to be bound. The number makes it unique.
    Variable(usize, Rc<str>, Bounds),
    Integer(i64),
    Symbol(Rc<str>),
    /// A tuple of values, such as the names of a named tuple.
    Values(Rc<[Id]>),
    /// Any other value, known only by its text.
    OtherValue(Rc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bounds {
    pub(crate) lower: Id,
    pub(crate) upper: Id,
}

impl Bounds {
    pub(crate) const NONE: Self = Self { lower: Id::BOTTOM, upper: Id::ANY };
}

impl Node {
    fn children(&self) -> Vec<Id> {
        match self {
            Self::Data(_, parts) | Self::Union(parts) | Self::Values(parts) => parts.to_vec(),
            Self::Tuple(runs, rest) => {
                let rest = rest.iter().flat_map(|&(element, count)| [Some(element), count]).flatten();
                runs.iter().map(|&(element, _)| element).chain(rest).collect()
            }
            Self::Where(bounds, body) => vec![bounds.lower, bounds.upper, *body],
            Self::Bound(_) | Self::Variable(..) | Self::Integer(_) | Self::Symbol(_) | Self::OtherValue(_) => {
                Vec::new()
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Summary {
    depth: u16,
    /// How many enclosing `where`s its indices reach.
    missing_binders: u32,
    has_variable: bool,
    is_concrete: bool,
}

/// Work on one type may start work on another, at each of its levels.
const DEEPEST_RECURSION: usize = 3 * limits::NESTING;

pub(crate) struct Store {
    pub(crate) dialect: Dialect,
    pub(crate) target: Target,
    nodes: IndexMap<Node, Summary, FxBuildHasher>,
    definitions: Vec<Definition>,
    pub(crate) names: Names,
    pub(crate) shapes: FxHashMap<Id, Rc<Shape>>,
    /// The types whose layouts are being computed.
    pub(crate) unfinished_shapes: Vec<Id>,
    recursion: usize,
}

impl Store {
    pub(crate) fn new(dialect: Dialect, target: Target) -> Result<Self> {
        let (nodes, definitions, names, shapes, unfinished_shapes) = Default::default();
        let mut store = Self { dialect, target, nodes, definitions, names, shapes, unfinished_shapes, recursion: 0 };
        store.intern(Node::Union(Rc::new([])))?;
        let any = store.declare("Core", "Any", Form::Abstract, &[])?;
        store[any].supertype = Some(Id::ANY);
        store.bind_name("Core", "Any", Id::ANY)?;
        Ok(store)
    }

    pub(crate) fn has(&self, behaviour: Behaviour) -> bool {
        self.dialect.has(behaviour)
    }

    pub(crate) fn node(&self, id: Id) -> Node {
        self.entry(id).0.clone()
    }

    fn entry(&self, id: Id) -> (&Node, &Summary) {
        self.nodes.get_index(id.0 as usize).expect("an id is the position of a node")
    }

    pub(crate) fn intern(&mut self, node: Node) -> Result<Id> {
        if let Some(index) = self.nodes.get_index_of(&node) {
            return Ok(Id(index as u32));
        }
        let summary = self.summarise(&node);
        if usize::from(summary.depth) > limits::NESTING {
            return too_deep();
        }
        if self.nodes.len() == limits::DISTINCT_TYPES {
            fail!(Limit, "there are more than {} distinct types", limits::DISTINCT_TYPES);
        }
        Ok(Id(self.nodes.insert_full(node, summary).0 as u32))
    }

    fn summarise(&self, node: &Node) -> Summary {
        let mut summary = Summary { has_variable: matches!(node, Node::Variable(..)), ..Summary::default() };
        for (position, child) in node.children().into_iter().enumerate() {
            let child = self.entry(child).1;
            let is_body = matches!(node, Node::Where(..)) && position == 2;
            summary.depth = summary.depth.max(child.depth + 1);
            summary.missing_binders = summary.missing_binders.max(child.missing_binders.saturating_sub(is_body.into()));
            summary.has_variable |= child.has_variable;
        }
        let is_closed = !summary.has_variable && summary.missing_binders == 0;
        match node {
            Node::Bound(distance) => summary.missing_binders = distance + 1,
            Node::Data(definition, _) => summary.is_concrete = is_closed && self[*definition].form != Form::Abstract,
            Node::Tuple(runs, None) => summary.is_concrete = runs.iter().all(|&(element, _)| self.is_concrete(element)),
            _ => {}
        }
        summary
    }

    pub(crate) fn is_concrete(&self, id: Id) -> bool {
        self.entry(id).1.is_concrete
    }

    /// Whether every variable in it is bound in it.
    pub(crate) fn is_closed(&self, id: Id) -> bool {
        let summary = self.entry(id).1;
        !summary.has_variable && summary.missing_binders == 0
    }

    pub(crate) fn is_value(&self, id: Id) -> bool {
        matches!(self.entry(id).0, Node::Integer(_) | Node::Symbol(_) | Node::Values(_) | Node::OtherValue(_))
    }

    /// Whether Julia would call it a `DataType`.
    pub(crate) fn is_data_type(&self, id: Id) -> bool {
        matches!(self.entry(id).0, Node::Data(..) | Node::Tuple(..))
    }

    pub(crate) fn definition_of(&self, id: Id) -> Option<&Definition> {
        match self.entry(id).0 {
            Node::Data(definition, _) => Some(&self[*definition]),
            _ => None,
        }
    }

    pub(crate) fn role(&self, id: Id) -> Role {
        self.definition_of(id).map_or(Role::Ordinary, |definition| definition.role)
    }

    /// A parameter of a type whose role says that it has one there.
    pub(crate) fn parameter(&self, id: Id, position: usize) -> Id {
        self.entry(id).0.children()[position]
    }

    /// Runs one level of a recursion, or refuses before the stack could run out.
    pub(crate) fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.recursion == DEEPEST_RECURSION {
            return too_deep();
        }
        self.recursion += 1;
        let result = work(self);
        self.recursion -= 1;
        result
    }
}

pub(crate) fn too_deep<T>() -> Result<T> {
    fail!(Limit, "types nest more than {} deep", limits::NESTING)
}
