//! The syntax tree. Functions, classes and names are numbered, so that an analysis can keep its results in tables.

use super::Token;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FunctionId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClassId(pub usize);

#[derive(Default)]
pub struct Program<'s> {
    /// The last is the script.
    pub functions: Vec<Function<'s>>,
    pub classes: Vec<Class<'s>>,
    pub name_count: usize,
}

impl Program<'_> {
    pub fn script(&self) -> FunctionId {
        FunctionId(self.functions.len() - 1)
    }
}

/// One place where a variable is declared or used. `this` and `super` are variables too.
#[derive(Clone, Copy)]
pub struct Name<'s> {
    pub token: Token<'s>,
    pub number: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Script,
    Native,
    Function,
    Method,
    Initializer,
}

pub struct Function<'s> {
    pub name: &'s str,
    pub role: Role,
    /// A method's declaration of `this`.
    pub this: Option<Name<'s>>,
    pub parameters: Vec<Name<'s>>,
    pub body: Vec<Statement<'s>>,
}

pub struct Class<'s> {
    pub name: Name<'s>,
    pub superclass: Option<Superclass<'s>>,
    pub methods: Vec<FunctionId>,
}

#[derive(Clone, Copy)]
pub struct Superclass<'s> {
    pub name: Name<'s>,
    /// The declaration of `super`.
    pub variable: Name<'s>,
}

pub enum Statement<'s> {
    Expression(Expression<'s>),
    Print(Expression<'s>),
    Var(Name<'s>, Expression<'s>),
    Function(Name<'s>, FunctionId),
    Class(ClassId),
    Block(Vec<Self>),
    If { condition: Expression<'s>, then: Box<Self>, otherwise: Option<Box<Self>> },
    While { condition: Expression<'s>, body: Box<Self> },
    Return(Token<'s>, Option<Expression<'s>>),
}

pub enum Expression<'s> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'s str),
    /// The time, in the body of the native function `clock`.
    Clock,
    Variable(Name<'s>),
    This(Name<'s>),
    Super {
        class: Name<'s>,
        this: Name<'s>,
        method: Token<'s>,
    },
    /// Parentheses, which keep what they hold from being assigned to.
    Group(Box<Self>),
    Assign(Name<'s>, Box<Self>),
    Not(Box<Self>),
    Negate {
        operand: Box<Self>,
        line: usize,
    },
    Binary {
        operator: Operator,
        left: Box<Self>,
        right: Box<Self>,
        line: usize,
    },
    Call {
        callee: Box<Self>,
        arguments: Vec<Self>,
        line: usize,
    },
    Get {
        object: Box<Self>,
        property: Token<'s>,
    },
    Set {
        object: Box<Self>,
        property: Token<'s>,
        value: Box<Self>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
}
