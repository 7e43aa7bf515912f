//! Types, and the values that are their parameters.

use std::borrow::Cow;

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::limits;
use crate::model::{Bounds, Element, Id, Node, too_deep};

/// One of the things between braces.
enum Argument {
    Plain(Id),
    Vararg(Id, Option<Id>),
}

impl<'a> Parser<'a> {
    /// Reads an expression that must be a type.
    pub(super) fn ty(&mut self) -> Result<Id> {
        self.located(|parser| {
            let id = parser.expression()?;
            if parser.store.is_value(id) {
                fail!(InvalidType, "`{}` is a value, not a type", parser.store.show(id));
            }
            Ok(id)
        })
    }

    pub(super) fn expression(&mut self) -> Result<Id> {
        self.nested(|parser| {
            // A `where` comes after the uses of its variables, so it is read first.
            let (start, outer_scope) = (parser.next, parser.scope.len());
            let clauses = parser.find_where_clauses();
            let (mut variables, mut end) = (Vec::new(), None);
            for &clause in clauses.iter().rev() {
                parser.next = clause;
                variables.extend(parser.where_clause()?);
                end.get_or_insert(parser.next);
            }
            parser.next = start;
            let body = parser.application()?;
            if let Some(end) = end {
                parser.expect("where")?;
                parser.next = end;
            }
            parser.scope.truncate(outer_scope);
            parser.store.bind_all(&variables, body)
        })
    }

    /// The position after each `where` of the expression that starts here.
    fn find_where_clauses(&self) -> Vec<usize> {
        let (mut clauses, mut position) = (Vec::new(), self.next);
        loop {
            let lexeme = &self.lexemes[position];
            position = lexeme.partner.unwrap_or(position) + 1;
            match lexeme.token {
                Token::Word("where") => clauses.push(position),
                Token::Punctuation("." | "<:" | ">:") | Token::Macro(_) => {}
                ref token if lexeme.partner.is_some() || token.name().is_some() => {}
                _ => return clauses,
            }
        }
    }

    fn where_clause(&mut self) -> Result<Vec<Id>> {
        if self.eat("{") { self.list("}", Self::variable) } else { Ok(vec![self.variable()?]) }
    }

    /// Reads `T`, `T<:Upper`, `T>:Lower` or `Lower<:T<:Upper`, and brings `T` into scope.
    pub(super) fn variable(&mut self) -> Result<Id> {
        let mut bounds = Bounds::NONE;
        let starts_with_lower = matches!(self.peek_at(1), Token::Punctuation("{" | "."))
            || self.sees("(")
            || [1, 3].iter().all(|&distance| *self.peek_at(distance) == Token::Punctuation("<:"));
        if starts_with_lower {
            bounds.lower = self.nested(Self::application)?;
            self.expect("<:")?;
        }
        self.located(|parser| {
            if parser.scope.len() > limits::NESTING {
                return too_deep();
            }
            let name = parser.name()?;
            parser.bound(&mut bounds)?;
            let variable = parser.store.variable(&name, bounds)?;
            parser.scope.push((name, variable));
            Ok(variable)
        })
    }

    /// Reads `<:Upper` or `>:Lower`, and says whether there was one.
    fn bound(&mut self, bounds: &mut Bounds) -> Result<bool> {
        if self.eat("<:") {
            bounds.upper = self.nested(Self::application)?;
        } else if self.eat(">:") {
            bounds.lower = self.nested(Self::application)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn application(&mut self) -> Result<Id> {
        let mut ty = self.atom()?;
        while self.sees("{") {
            ty = self.braces(|parser, arguments| {
                let parameters = plain(arguments)?;
                parser.store.apply(ty, &parameters)
            })?;
        }
        Ok(ty)
    }

    /// Reads arguments in braces for `build`. Each `<:Bound` among them becomes a `where` around the result.
    fn braces(&mut self, build: impl FnOnce(&mut Self, Vec<Argument>) -> Result<Id>) -> Result<Id> {
        self.expect("{")?;
        let mut variables = Vec::new();
        let arguments = self.list("}", |parser| parser.argument(&mut variables))?;
        let body = build(self, arguments)?;
        self.store.bind_all(&variables, body)
    }

    fn argument(&mut self, variables: &mut Vec<Id>) -> Result<Argument> {
        let mut bounds = Bounds::NONE;
        if self.bound(&mut bounds)? {
            variables.push(self.store.variable("_", bounds)?);
            return Ok(Argument::Plain(variables[variables.len() - 1]));
        }
        if !self.eat("Vararg") {
            return self.expression().map(Argument::Plain);
        }
        match if self.eat("{") { self.list("}", Self::expression)? } else { Vec::new() }[..] {
            [] => Ok(Argument::Vararg(Id::ANY, None)),
            [element] => Ok(Argument::Vararg(element, None)),
            [element, count] => Ok(Argument::Vararg(element, Some(count))),
            _ => fail!(InvalidType, "`Vararg` takes a type and a number, and no more"),
        }
    }

    fn atom(&mut self) -> Result<Id> {
        if self.peek().name().is_some() {
            return self.named();
        }
        let node = match (self.peek().clone(), self.peek_at(1)) {
            (Token::Punctuation("("), _) => return self.parenthesised(),
            (Token::Macro("NamedTuple"), Token::Punctuation("{")) => return self.named_tuple(),
            (Token::Punctuation("-"), &Token::Number(digits)) => {
                self.advance();
                number(&format!("-{digits}"))?
            }
            (Token::Number(digits), _) => number(digits)?,
            (Token::Symbol(name), _) => Node::Symbol(name.into()),
            (Token::Character(text), _) => Node::OtherValue(text.into()),
            _ => return self.unexpected("a type"),
        };
        self.advance();
        self.store.intern(node)
    }

    fn parenthesised(&mut self) -> Result<Id> {
        self.expect("(")?;
        let items = self.list(")", Self::expression)?;
        match items[..] {
            [only] if self.lexemes[self.next - 2].token != Token::Punctuation(",") => Ok(only),
            _ => self.store.intern(Node::Values(items.into())),
        }
    }

    fn named_tuple(&mut self) -> Result<Id> {
        self.next += 2;
        let fields = self.list("}", |parser| Ok((parser.name()?, parser.annotation()?)))?;
        self.store.named_tuple(&fields.iter().map(|(name, ty)| (&**name, *ty)).collect::<Vec<_>>())
    }

    /// Reads `::Type`, whose absence means `Any`.
    pub(super) fn annotation(&mut self) -> Result<Id> {
        if !self.eat("::") {
            return Ok(Id::ANY);
        }
        self.skip_newlines();
        self.ty()
    }

    /// Reads a name with its modules, as those and the name.
    fn path(&mut self) -> Result<(String, Cow<'a, str>)> {
        let (mut modules, mut name) = (Vec::new(), self.name()?);
        while self.eat(".") {
            modules.push(std::mem::replace(&mut name, self.name()?));
        }
        Ok((modules.join("."), name))
    }

    fn named(&mut self) -> Result<Id> {
        let (qualifier, name) = self.path()?;
        let is_plain = qualifier.is_empty();
        if let Some(&(_, id)) = self.scope.iter().rfind(|(variable, _)| is_plain && *variable == name) {
            return Ok(id);
        }
        let is_hidden = self.file.is_some() && self.store.names.meaning(&self.module(), &name).is_some();
        let is_core = is_plain && !is_hidden || qualifier == "Core";
        match &*name {
            "Tuple" if is_core && self.sees("{") => self.braces(|parser, arguments| parser.tuple(&arguments)),
            "Tuple" if is_core => self.store.tuple(&[Element::Vararg(Id::ANY, None)]),
            "Union" if is_core && self.sees("{") => self.braces(|parser, members| parser.store.union(&plain(members)?)),
            "Vararg" if is_core => misplaced_vararg(),
            "true" | "false" | "nothing" | "missing" if is_plain => self.store.intern(Node::OtherValue(name.into())),
            _ if self.sees("(") && self.is_attached(self.next) => self.call(&name),
            _ => self.resolve(&qualifier, &name),
        }
    }

    fn tuple(&mut self, arguments: &[Argument]) -> Result<Id> {
        let elements = arguments.iter().map(|argument| match *argument {
            Argument::Plain(element) => Element::Repeated(element, 1),
            Argument::Vararg(element, count) => Element::Vararg(element, count),
        });
        self.store.tuple(&elements.collect::<Vec<_>>())
    }

    /// Nothing is evaluated: a call that gives a value is known by its text.
    fn call(&mut self, callee: &str) -> Result<Id> {
        let only_argument = (*self.peek_at(2) == Token::Punctuation(")")).then(|| self.peek_at(1).clone());
        let arguments = self.skip_brackets()?.trim();
        let node = match (callee, only_argument) {
            ("typeof", _) if arguments == "Union{}" => return self.store.look_up("Core", "TypeofBottom"),
            ("typeof", _) => {
                let (qualifier, function) = arguments.rsplit_once('.').unwrap_or(("", arguments));
                if self.file.is_some() && self.store.names.meaning(&self.module(), function).is_some() {
                    fail!(Unsupported, "`typeof({arguments})` is not evaluated: write the type itself");
                }
                return self.resolve(qualifier, &format!("#{}", function.trim_start_matches(':')));
            }
            ("Symbol", Some(Token::String(name))) if self.file.is_none() || !name.contains('$') => {
                Node::Symbol(name.into())
            }
            ("Int" | "Int32" | "Int64", Some(Token::Number(digits))) => number(digits)?,
            // It may give a type, as `eltype` does.
            _ if self.file.is_some() => fail!(Unsupported, "the call of `{callee}` is not evaluated: write its result"),
            _ => Node::OtherValue(format!("{callee}({arguments})").into()),
        };
        self.store.intern(node)
    }
}

fn plain(arguments: Vec<Argument>) -> Result<Vec<Id>> {
    let plain = |argument| match argument {
        Argument::Plain(id) => Ok(id),
        Argument::Vararg(..) => misplaced_vararg(),
    };
    arguments.into_iter().map(plain).collect()
}

fn misplaced_vararg() -> Result<Id> {
    fail!(InvalidType, "`Vararg` may only be the last element of a `Tuple`")
}

pub(super) fn number(text: &str) -> Result<Node> {
    let digits = text.replace('_', "");
    if !digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(Node::OtherValue(digits.into()));
    }
    digits.parse().map(Node::Integer).or_else(|_| fail!(SizeOverflow, "{text} is too large for an `Int64`"))
}
