//! Types in Julia's syntax.

use std::fmt::Write;

use super::{Bounds, Id, Node, Store};
use crate::syntax::is_identifier;

/// Types share parts, so that one may be exponentially long.
const MOST_BYTES: usize = 4000;
/// Longer runs of one element are written with their number.
const LONGEST_PLAIN_RUN: u64 = 3;

impl Store {
    /// The type as text, which ends in `…` if it is very long.
    pub(crate) fn show(&self, id: Id) -> String {
        let mut printer = Printer { store: self, text: String::new(), binders: 0 };
        printer.ty(id);
        if printer.text.len() >= MOST_BYTES { printer.text + "…" } else { printer.text }
    }
}

struct Printer<'a> {
    store: &'a Store,
    text: String,
    binders: u32,
}

impl Printer<'_> {
    fn put(&mut self, text: impl std::fmt::Display) {
        if self.text.len() < MOST_BYTES {
            write!(self.text, "{text}").expect("writing to a string cannot fail");
        }
    }

    fn ty(&mut self, id: Id) {
        if self.text.len() >= MOST_BYTES {
            return;
        }
        match self.store.node(id) {
            Node::Data(_, parameters) => {
                self.name(id);
                if !parameters.is_empty() {
                    self.list("{", &parameters, "}");
                }
            }
            Node::Tuple(runs, rest) => self.tuple(&runs, rest),
            Node::Union(members) => self.list("Union{", &members, "}"),
            Node::Where(bounds, body) => match self.store.definition_of(self.store.innermost_body(id)) {
                Some(definition) if definition.family == id => self.name(definition.template),
                _ => self.binder(bounds, body),
            },
            Node::Bound(distance) => self.put(format!("T{}", self.binders.saturating_sub(distance))),
            Node::Integer(number) => self.put(number),
            Node::Symbol(name) if is_identifier(&name) => self.put(format_args!(":{name}")),
            Node::Symbol(name) => self.put(format_args!("Symbol({})", quoted(&name))),
            Node::Values(values) => self.list("(", &values, if values.len() == 1 { ",)" } else { ")" }),
            Node::Variable(_, text, _) | Node::OtherValue(text) => self.put(text),
        }
    }

    /// A definition's name, with its module where the name alone means something else.
    fn name(&mut self, id: Id) {
        let Some(definition) = self.store.definition_of(id) else { return };
        if self.store.look_up("", &definition.name).is_ok_and(|found| found == definition.family) {
            return self.identifier(&definition.name);
        }
        for module in definition.module.split('.') {
            self.identifier(module);
            self.put('.');
        }
        self.identifier(&definition.name);
    }

    fn identifier(&mut self, name: &str) {
        if is_identifier(name) { self.put(name) } else { self.put(format_args!("var{}", quoted(name))) }
    }

    fn list(&mut self, open: &str, items: &[Id], close: &str) {
        self.put(open);
        for (position, &item) in items.iter().enumerate() {
            self.put(if position == 0 { "" } else { ", " });
            self.ty(item);
        }
        self.put(close);
    }

    fn tuple(&mut self, runs: &[(Id, u64)], rest: Option<(Id, Option<Id>)>) {
        let (runs, counted) = match (runs.split_last(), rest) {
            (Some((&last, others)), None) if last.1 > LONGEST_PLAIN_RUN => (others, Some(last)),
            _ => (runs, None),
        };
        if let ([], Some((element, count))) = (runs, counted) {
            return self.list(&format!("NTuple{{{count}, "), &[element], "}");
        }
        let elements = runs.iter().flat_map(|&(element, count)| (0..count).map(move |_| element));
        self.list("Tuple{", &elements.take(MOST_BYTES).collect::<Vec<_>>(), "");
        let vararg = if runs.is_empty() { "Vararg{" } else { ", Vararg{" };
        if let Some((element, count)) = counted {
            self.list(vararg, &[element], &format!(", {count}}}"));
        } else if let Some((element, count)) = rest {
            self.list(vararg, &[element].into_iter().chain(count).collect::<Vec<_>>(), "}");
        }
        self.put('}');
    }

    fn binder(&mut self, Bounds { lower, upper }: Bounds, body: Id) {
        self.binders += 1;
        self.ty(body);
        let variable = self.binders;
        self.binders -= 1;
        self.put(" where ");
        if lower != Id::BOTTOM && upper != Id::ANY {
            self.bound(lower);
            self.put("<:");
        }
        self.put(format_args!("T{variable}"));
        if upper != Id::ANY {
            self.put("<:");
            self.bound(upper);
        } else if lower != Id::BOTTOM {
            self.put(">:");
            self.bound(lower);
        }
    }

    fn bound(&mut self, id: Id) {
        let needs_parentheses = matches!(self.store.node(id), Node::Where(..))
            && self.store.definition_of(self.store.innermost_body(id)).is_none_or(|it| it.family != id);
        if needs_parentheses { self.list("(", &[id], ")") } else { self.ty(id) }
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
