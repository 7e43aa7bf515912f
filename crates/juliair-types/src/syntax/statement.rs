//! Definitions of types and aliases.

use std::borrow::Cow;

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::model::{Form, Id, Node};

impl<'a> Parser<'a> {
    /// Reads the whole text, and gives the type that its last statement names or defines.
    pub(crate) fn program(mut self) -> Result<Id> {
        let last = self.statements()?;
        match last {
            Some(last) if *self.peek() == Token::End => Ok(last),
            _ => self.unexpected("a type or a definition"),
        }
    }

    /// Reads up to an `end` or the end of the text.
    fn statements(&mut self) -> Result<Option<Id>> {
        let mut last = None;
        while !self.skip_separators() {
            last = self.nested(Self::statement)?.or(last);
            self.scope.clear();
            self.expect_separator()?;
        }
        Ok(last)
    }

    /// Passes blank lines and documentation, and says whether the block is over.
    pub(super) fn skip_separators(&mut self) -> bool {
        while matches!(self.peek(), Token::Newline | Token::Punctuation(";") | Token::String(_)) {
            self.advance();
        }
        self.sees("end") || *self.peek() == Token::End
    }

    fn ends_statement(&self) -> bool {
        matches!(self.peek(), Token::Newline | Token::Punctuation(";") | Token::Word("end") | Token::End)
    }

    fn expect_separator(&self) -> Result<()> {
        if self.ends_statement() { Ok(()) } else { self.unexpected("a new line or `;`") }
    }

    /// Passes the macros that leave a definition's layout as it is written.
    pub(super) fn skip_harmless_macros(&mut self) {
        while self.eat_macro(&["kwdef", "doc", "__doc__"]) {
            let has_prefix = matches!((self.peek(), self.peek_at(1)), (Token::Word(_), Token::String(_)));
            self.next += usize::from(has_prefix);
            self.next += usize::from(matches!(self.peek(), Token::String(_)));
        }
    }

    pub(super) fn sees_definition(&self) -> bool {
        matches!(
            (self.peek(), self.peek_at(1)),
            (Token::Word("struct"), _)
                | (Token::Word("mutable"), Token::Word("struct"))
                | (Token::Word("abstract" | "primitive"), Token::Word("type"))
        ) || self.macro_at(self.next).is_some_and(|(name, _)| name == "enum")
    }

    pub(super) fn statement(&mut self) -> Result<Option<Id>> {
        self.skip_harmless_macros();
        if self.eat_macro(&["enum"]) {
            return self.enumeration().map(Some);
        }
        let ty = match (self.peek(), self.peek_at(1)) {
            (Token::Word("module" | "baremodule"), _) => return self.module_block(),
            (Token::Word("using" | "import" | "export" | "public"), _) => {
                self.next = self.statement_end();
                return Ok(None);
            }
            (Token::Word("struct"), _) => self.definition(1, Some(Form::Immutable))?,
            (Token::Word("mutable"), Token::Word("struct")) => self.definition(2, Some(Form::Mutable))?,
            (Token::Word("abstract"), Token::Word("type")) => self.definition(2, Some(Form::Abstract))?,
            (Token::Word("primitive"), Token::Word("type")) => self.definition(2, None)?,
            _ if self.is_assignment() => self.alias()?,
            _ => self.ty()?,
        };
        self.store.check_size(ty)?;
        Ok(Some(ty))
    }

    fn module_block(&mut self) -> Result<Option<Id>> {
        self.advance();
        let name = self.name()?;
        self.modules.push(name.into_owned());
        let last = self.statements()?;
        self.modules.pop();
        self.expect("end").map(|()| last)
    }

    /// The tokens from here to the end of the statement.
    fn rest_of_statement(&self) -> impl Iterator<Item = &Token<'a>> {
        let tokens = self.lexemes[self.next..].iter().map(|lexeme| &lexeme.token);
        tokens.take_while(|token| !matches!(token, Token::Newline | Token::Punctuation(";") | Token::Word("end")))
    }

    fn is_assignment(&self) -> bool {
        self.rest_of_statement().any(|token| *token == Token::Punctuation("="))
    }

    /// Reads a name and the parameters that it declares.
    fn head(&mut self) -> Result<(Cow<'a, str>, Vec<Id>)> {
        let name = self.name()?;
        Ok((name, if self.eat("{") { self.list("}", Self::variable)? } else { Vec::new() }))
    }

    fn alias(&mut self) -> Result<Id> {
        self.eat("const");
        let (name, variables) = self.head()?;
        self.expect("=")?;
        self.skip_newlines();
        let body = self.expression()?;
        let alias = self.store.bind_all(&variables, body)?;
        self.expect_separator()?;
        self.bind(&name, alias)?;
        Ok(alias)
    }

    /// A primitive type's form is not known before its width, which comes last.
    fn definition(&mut self, keywords: usize, form: Option<Form>) -> Result<Id> {
        self.next += keywords;
        let (name, variables) = self.head()?;
        let form = form.map_or_else(|| self.primitive_form(), Ok)?;
        let module = self.module();
        let definition = self.store.declare(&module, &name, form, &variables)?;
        let family = self.store[definition].family;
        self.scope.insert(0, (name.clone(), family));
        let mut supertype = Id::ANY;
        if self.eat("<:") {
            self.skip_newlines();
            supertype = self.ty()?;
        }
        self.store.set_supertype(definition, supertype)?;
        match form {
            Form::Primitive { .. } if matches!(self.peek(), Token::Number(_)) => self.next += 1,
            Form::Primitive { .. } => return self.unexpected("the number of bits"),
            Form::Abstract => {}
            Form::Immutable | Form::Mutable => self.struct_body(definition)?,
        }
        self.skip_separators();
        self.expect("end")?;
        self.store.check_definition(definition)?;
        self.bind(&name, family)?;
        Ok(family)
    }

    fn primitive_form(&self) -> Result<Form> {
        let bits = match self.rest_of_statement().last() {
            Some(Token::Number(digits)) => super::expression::number(digits)?,
            _ => fail!(Syntax, "a primitive type needs its number of bits before `end`"),
        };
        match bits {
            Node::Integer(bits) => Ok(Form::Primitive { bits: bits.unsigned_abs() }),
            _ => fail!(Syntax, "write a primitive type's number of bits in decimal"),
        }
    }
}
