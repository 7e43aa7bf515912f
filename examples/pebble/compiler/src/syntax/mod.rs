//! The syntax tree. Names borrow from the source.

mod parser;
mod tokens;

use std::fmt::{self, Display, Formatter};

pub use parser::parse;

#[derive(Clone, PartialEq)]
pub enum Type<'s> {
    Int,
    /// The type of `nil`, which fits any but `Int`.
    Nil,
    Record(&'s str),
    Array(Box<Type<'s>>),
    Closure(Vec<Type<'s>>, Box<Type<'s>>),
}

impl Type<'_> {
    pub fn is_reference(&self) -> bool {
        *self != Self::Int
    }

    pub fn fits(&self, wanted: &Self) -> bool {
        self == wanted || (*self == Self::Nil && wanted.is_reference())
    }
}

impl Display for Type<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Int => write!(out, "int"),
            Self::Nil => write!(out, "nil"),
            Self::Record(name) => write!(out, "{name}"),
            Self::Array(element) => write!(out, "[{element}]"),
            Self::Closure(parameters, result) => {
                let parameters: Vec<String> = parameters.iter().map(Self::to_string).collect();
                write!(out, "fn({}) -> {result}", parameters.join(", "))
            }
        }
    }
}

#[derive(Default)]
pub struct Program<'s> {
    pub records: Vec<(&'s str, Vec<Field<'s>>)>,
    pub functions: Vec<(&'s str, Function<'s>)>,
}

#[derive(Clone)]
pub struct Field<'s> {
    pub name: &'s str,
    pub ty: Type<'s>,
    pub is_mutable: bool,
}

pub struct Function<'s> {
    pub parameters: Vec<Field<'s>>,
    pub result: Type<'s>,
    pub body: Block<'s>,
    /// Each name that the body's expressions use. A closure captures those that are variables around it.
    pub mentions: Vec<&'s str>,
}

impl<'s> Function<'s> {
    pub fn parameter_types(&self) -> Vec<Type<'s>> {
        self.parameters.iter().map(|parameter| parameter.ty.clone()).collect()
    }
}

/// Statements, each with its line.
pub type Block<'s> = Vec<(usize, Statement<'s>)>;

pub enum Statement<'s> {
    Let(&'s str, Option<Type<'s>>, Expression<'s>),
    Assign(Expression<'s>, Expression<'s>),
    If(Expression<'s>, Block<'s>, Block<'s>),
    While(Expression<'s>, Block<'s>),
    Try(Block<'s>, &'s str, Block<'s>),
    Throw(Expression<'s>),
    Return(Expression<'s>),
    Evaluate(Expression<'s>),
}

pub enum Expression<'s> {
    Number(i64),
    Nil,
    Name(&'s str),
    Binary(Box<Self>, &'s str, Box<Self>),
    Field(Box<Self>, &'s str),
    Element(Box<Self>, Box<Self>),
    Call(Box<Self>, Vec<Self>),
    Array(Type<'s>, Box<Self>),
    Closure(Function<'s>),
}
