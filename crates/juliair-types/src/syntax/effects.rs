//! The names that a statement may define, judged from its tokens. Too many is safe, and too few is not.

use super::Parser;
use super::extent::is_member;
use super::lexer::Token;

#[derive(Default)]
pub(super) struct Effects {
    /// Modules, and names that are defined or assigned in them.
    pub(super) bound: Vec<(String, String)>,
    /// Names that a macro or `eval` gets, and might define.
    pub(super) mentioned: Vec<String>,
    /// It includes a file, or computes the name of a definition.
    pub(super) may_define_any_name: bool,
}

impl Parser<'_> {
    pub(super) fn effects(&self, start: usize, end: usize) -> Effects {
        let evaluates = (start..end).any(|at| matches!(self.token(at), Token::Word("eval") | Token::Macro("eval")));
        let mut effects = Effects::default();
        // Each open module's path and end, and where the outermost open brackets and local scope end.
        let (mut modules, mut brackets_end, mut locals_end) = (vec![(self.module(), end)], 0, 0);
        let mut at = start;
        while at < end {
            modules.pop_if(|&mut (_, module_end)| module_end <= at);
            let module = modules[modules.len() - 1].0.clone();
            let (is_bracketed, is_global) = (at < brackets_end, at >= locals_end);
            let (mut names, mut next) = (Vec::new(), at + 1);
            match (self.token(at), self.token(at + 1)) {
                (Token::Word("include"), Token::Punctuation("(")) => effects.may_define_any_name |= is_global,
                (Token::Macro("enum"), after) => names.push(at + 1 + usize::from(*after == Token::Punctuation("("))),
                (Token::Word(_), _) if is_member(&self.lexemes, at) => {}
                (Token::Word("struct"), _) => (names, next) = (vec![at + 1], self.after(at)),
                (Token::Word("abstract" | "primitive"), Token::Word("type")) => names.push(at + 2),
                (Token::Word("module" | "baremodule"), Token::Word(name)) if modules.len() < crate::limits::NESTING => {
                    let path = if module == "Main" { (*name).to_owned() } else { format!("{module}.{name}") };
                    modules.push((path, self.after(at)));
                }
                (Token::Word("function" | "macro" | "let" | "do"), _) => locals_end = locals_end.max(self.after(at)),
                (Token::Word("const" | "global"), _) => names = self.declared_names(at + 1),
                (Token::Word("using" | "import"), _) if !is_bracketed => names = self.imported_names(at, end),
                (Token::Punctuation("(" | "[" | "{"), _) => brackets_end = brackets_end.max(self.after(at)),
                (Token::Symbol(name), _) if evaluates => effects.mentioned.push((*name).to_owned()),
                (Token::Macro(_), after) if is_global => {
                    let argument = self.token(at + 1 + usize::from(*after == Token::Punctuation("(")));
                    effects.mentioned.extend(argument.name().map(String::from));
                }
                _ if is_global || evaluates => names = self.assigned_names(start, at, is_bracketed),
                _ => {}
            }
            for name in names {
                effects.may_define_any_name |= *self.token(name) == Token::Punctuation("$");
                effects.bound.extend(self.token(name).name().map(|name| (module.clone(), name.into_owned())));
            }
            at = next;
        }
        effects
    }

    /// The positions of the names in `A`, `A, B` or `(A, B)`, but not of a method's.
    fn declared_names(&self, first: usize) -> Vec<usize> {
        let mut names = vec![first + usize::from(*self.token(first) == Token::Punctuation("("))];
        if *self.token(first) == Token::Punctuation("(") {
            names.extend(first + 2..self.after(first));
        } else if self.token(first).name().is_some() {
            let is_method = *self.token(self.after_parameters(first)) == Token::Punctuation("(");
            let commas = (first + 1..).step_by(2).take_while(|&at| *self.token(at) == Token::Punctuation(","));
            names.extend(commas.map(|comma| comma + 1));
            names.retain(|_| !is_method);
        }
        names
    }

    /// The positions of the names that an import from outside `Base` and `Core` may hide theirs with.
    fn imported_names(&self, keyword: usize, end: usize) -> Vec<usize> {
        let goes_on = |at: usize| {
            !matches!(
                self.token(at),
                Token::Newline | Token::Punctuation(";") | Token::Word("end" | "using" | "import")
            ) || *self.token(at - 1) == Token::Punctuation(",")
        };
        let is_built_in = matches!(self.token(keyword + 1), Token::Word("Base" | "Core"));
        let line = (keyword + 1..end).take_while(|&at| goes_on(at));
        line.filter(|&at| !is_built_in || *self.token(at - 1) == Token::Word("as")).collect()
    }

    /// If the name here is assigned to, its position and those of the names before it in `A, B = ...`.
    fn assigned_names(&self, start: usize, at: usize, is_bracketed: bool) -> Vec<usize> {
        if self.token(at).name().is_none() {
            return Vec::new();
        }
        let operator = self.after_parameters(at);
        let is_assigned = match (self.token(operator), self.token(operator + 1)) {
            (Token::Punctuation("="), _) => true,
            (Token::Punctuation("::"), _) => at == start,
            (update, Token::Punctuation("=")) => update.is_operator_part(),
            _ => false,
        };
        let starts_target = |at: usize| match self.token(at.wrapping_sub(1)) {
            _ if at == start => true,
            // After a value, the parenthesis starts a call with keywords.
            Token::Punctuation("(") => !self.is_attached(at - 1) || !self.token(at - 2).ends_value(),
            Token::Macro(_) => true,
            Token::Punctuation(mark) => !is_bracketed && matches!(*mark, ";" | "=" | "," | ")" | "]"),
            before => !is_bracketed && *before != Token::Word("where"),
        };
        let earlier = |&at: &usize| (at >= start + 2 && *self.token(at - 1) == Token::Punctuation(",")).then(|| at - 2);
        std::iter::successors(is_assigned.then_some(at), earlier).take_while(|&at| starts_target(at)).collect()
    }
}
