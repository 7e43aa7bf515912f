//! `@enum`, which defines a primitive type as wide as its base type.

use std::borrow::Cow;

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::model::{Form, Id, Node};

impl<'a> Parser<'a> {
    /// Reads what follows `@enum`. The members' numbers do not affect the type, so they are not read.
    pub(super) fn enumeration(&mut self) -> Result<Id> {
        let end = self.statement_end();
        self.eat("(");
        let name = self.name()?;
        let base =
            if self.eat("::") { self.nested(Self::application)? } else { self.store.look_up("Core", "Int32")? };
        let Some(Form::Primitive { bits }) = self.store.definition_of(base).map(|it| it.form) else {
            fail!(
                InvalidType,
                "`@enum {name}` needs a primitive integer type, which `{}` is not",
                self.store.show(base)
            );
        };
        let supertype = self.store.apply(self.store.look_up("Base.Enums", "Enum")?, &[base])?;
        let members = self.members(end);
        if members.is_empty() {
            fail!(InvalidType, "`@enum {name}` has no members: list at least one after its name");
        }
        let module = self.module();
        let form = Form::Primitive { bits: bits.next_multiple_of(8) };
        let definition = self.store.declare(&module, &name, form, &[])?;
        self.store.set_supertype(definition, supertype)?;
        let ty = self.store[definition].family;
        self.bind(&name, ty)?;
        // A member may be a type's parameter.
        for member in members {
            let value = self.store.intern(Node::OtherValue(format!("{module}.{member}").into()))?;
            self.bind(&member, value)?;
        }
        Ok(ty)
    }

    /// The names up to `end` that are no part of a member's number.
    fn members(&mut self, end: usize) -> Vec<Cow<'a, str>> {
        let (mut members, mut is_operand) = (Vec::new(), false);
        while self.next < end {
            let token = self.peek().clone();
            let follows_value = self.is_attached(self.next) && self.token(self.next - 1).ends_value();
            let is_number = is_operand || follows_value;
            self.next = if is_number { self.after(self.next) } else { self.next + 1 };
            match token {
                Token::Newline => {}
                Token::Word("begin") | Token::Punctuation("," | ";" | "(" | "[") => is_operand = false,
                Token::Punctuation(_) => is_operand = !token.ends_value(),
                _ => {
                    members.extend(token.name().filter(|_| !is_number));
                    is_operand = false;
                }
            }
        }
        self.next = end;
        members
    }
}
