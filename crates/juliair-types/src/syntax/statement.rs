//! Definitions of types and aliases.

use std::borrow::Cow;

use super::Parser;
use super::lexer::{BLOCK_KEYWORDS, Token};
use crate::error::Result;
use crate::model::{DefinitionId, FieldDefinition, Form, Id, Node};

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
    fn skip_separators(&mut self) -> bool {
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

    fn statement(&mut self) -> Result<Option<Id>> {
        if self.sees("Base") && *self.peek_at(2) == Token::Macro("kwdef") {
            self.next += 2;
        }
        self.next += usize::from(*self.peek() == Token::Macro("kwdef"));
        let ty = match (self.peek(), self.peek_at(1)) {
            (Token::Word("module" | "baremodule"), _) => return self.module_block(),
            (Token::Word("using" | "import" | "export" | "public"), _) => return self.skip_code().map(|_| None),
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
        self.store.bind_name(&self.module(), &name, alias)?;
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
        let supertype = if self.eat("<:") { self.ty()? } else { Id::ANY };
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
        self.store.bind_name(&module, &name, family)?;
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

    fn struct_body(&mut self, definition: DefinitionId) -> Result<()> {
        let (mut fields, mut initialized) = (Vec::new(), usize::MAX);
        while !self.skip_separators() {
            let is_atomic = *self.peek() == Token::Macro("atomic");
            self.next += usize::from(is_atomic);
            let is_constant = self.eat("const");
            let is_field = self.peek().name().is_some_and(|name| !BLOCK_KEYWORDS.contains(&&*name))
                && matches!(
                    self.peek_at(1),
                    Token::Punctuation("::" | "=" | ";") | Token::Newline | Token::Word("end") | Token::End
                );
            if is_field || is_atomic || is_constant {
                fields.push(FieldDefinition { name: self.name()?.into(), ty: self.annotation()?, is_atomic });
                if !self.eat("=") {
                    self.expect_separator()?;
                    continue;
                }
            }
            initialized = initialized.min(self.skip_code()?);
        }
        self.store.set_fields(definition, fields, initialized)
    }

    /// Passes a statement such as a constructor, and gives the fewest fields that a `new` in it sets.
    fn skip_code(&mut self) -> Result<usize> {
        let (mut fewest, mut blocks) = (usize::MAX, 0_usize);
        // For each open bracket that holds the arguments of a `new`, their number so far and the blocks open in them.
        let mut brackets: Vec<Option<(usize, usize)>> = Vec::new();
        let mut new_awaits_arguments_at = None;
        let mut previous = Token::Punctuation("=");
        let mut last_word = previous.clone();
        loop {
            let is_continued = matches!(previous, Token::Punctuation(mark) if !matches!(mark, ")" | "]" | "}" | "'"));
            if self.ends_statement() && blocks == 0 && brackets.is_empty() {
                if !is_continued || *self.peek() != Token::Newline {
                    return Ok(fewest);
                }
                self.skip_newlines();
            }
            let token = self.advance();
            let is_member = previous == Token::Punctuation(".");
            if let Some(Some((count, open))) = brackets.last_mut().filter(|_| !is_member) {
                match token {
                    // Julia counts a splat as one argument.
                    Token::Punctuation(",") if *open == 0 => *count += 1,
                    Token::Punctuation(")") => {
                        *count += usize::from(!matches!(last_word, Token::Punctuation("(" | ",")))
                    }
                    Token::Word("end") => *open = open.saturating_sub(1),
                    // A generator's `for` has no `end`, and takes the rest of the arguments.
                    Token::Word(word) if BLOCK_KEYWORDS.contains(&word) => *open += 1,
                    _ => {}
                }
            }
            match token {
                Token::End => return self.unexpected("`end` or a closing bracket"),
                Token::Word("new") if !is_member && (self.sees("(") || self.sees("{")) => {
                    new_awaits_arguments_at = Some(brackets.len());
                }
                Token::Punctuation("(") => {
                    brackets
                        .push(new_awaits_arguments_at.take_if(|&mut depth| depth == brackets.len()).map(|_| (0, 0)));
                }
                Token::Punctuation("[" | "{") => brackets.push(None),
                Token::Punctuation(")" | "]" | "}") => {
                    fewest = fewest.min(brackets.pop().flatten().map_or(fewest, |new| new.0))
                }
                // Within brackets, `for` and `if` need no `end`, and `end` may be an index.
                _ if is_member || !brackets.is_empty() => {}
                Token::Word("end") => blocks = blocks.saturating_sub(1),
                Token::Word(word) if BLOCK_KEYWORDS.contains(&word) => blocks += 1,
                _ => {}
            }
            if token != Token::Newline {
                last_word = token.clone();
            }
            previous = token;
        }
    }
}
