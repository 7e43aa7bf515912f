//! Reads LLVM's printed IR just far enough to tell names and numberings from everything else.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Text(&'a str),
    /// A value or block, without its `%`.
    Local(&'a str),
    /// With its `@`.
    Global(&'a str),
    /// `!12`
    Node(&'a str),
    /// `#3`
    Group(&'a str),
    /// `, !tbaa `, whose node follows.
    Attachment(&'a str),
}

/// The length of the name, bare or quoted, at the start of `text`.
fn name_length(text: &str) -> usize {
    match text.strip_prefix('"') {
        // LLVM writes a quote inside a string as \22.
        Some(quoted) => quoted.find('"').map_or(text.len(), |end| end + 2),
        None => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"-$._\\".contains(byte)).count(),
    }
}

/// Splits a line into tokens, without its indentation and comment.
pub fn tokens(line: &str) -> Vec<Token<'_>> {
    let line = line.trim_start();
    let bytes = line.as_bytes();
    let mut found = Vec::new();
    let (mut text_start, mut at) = (0, 0);
    while at < bytes.len() && bytes[at] != b';' {
        let named = |prefix: usize| at + prefix + name_length(&line[at + prefix..]);
        let (token, end) = match bytes[at..] {
            [b'"', ..] => (None, named(0)),
            [b'%', ..] => (Some(Token::Local(&line[at + 1..named(1)])), named(1)),
            [b'@', ..] => (Some(Token::Global(&line[at..named(1)])), named(1)),
            [b'!', b'0'..=b'9', ..] => (Some(Token::Node(&line[at..named(1)])), named(1)),
            [b'#', b'0'..=b'9', ..] => (Some(Token::Group(&line[at..named(1)])), named(1)),
            [b',', b' ', b'!', b'a'..=b'z', ..] => (Some(Token::Attachment(&line[at..named(3)])), named(3)),
            _ => (None, at + 1),
        };
        if let Some(token) = token {
            if text_start < at {
                found.push(Token::Text(&line[text_start..at]));
            }
            found.push(token);
            text_start = end;
        }
        at = end;
    }
    let rest = line[text_start..at].trim_end();
    if !rest.is_empty() {
        found.push(Token::Text(rest));
    }
    found
}

/// A label, an instruction, a further line of a `switch`, or a function's first line.
pub struct Line<'a> {
    /// The value or block that it defines.
    pub defines: Option<&'a str>,
    /// What follows the `=`. Empty for a label.
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Self {
        if !line.starts_with([' ', '}']) && !line.starts_with("define ") {
            return Self { defines: Some(&line[..name_length(line)]), tokens: Vec::new() };
        }
        let line = line.trim_start();
        match line.strip_prefix('%').map(|named| named.split_at(name_length(named))) {
            Some((name, rest)) => Self { defines: Some(name), tokens: tokens(rest.trim_start_matches([' ', '='])) },
            None => Self { defines: None, tokens: tokens(line) },
        }
    }

    pub fn is_label(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn starts_with(&self, opcode: &str) -> bool {
        matches!(self.tokens.first(), Some(Token::Text(text)) if text.starts_with(opcode))
    }

    pub fn is_call(&self) -> bool {
        ["call ", "tail call ", "musttail call ", "notail call ", "invoke "].iter().any(|call| self.starts_with(call))
    }

    pub fn is_debug_call(&self) -> bool {
        self.first_global().is_some_and(|callee| callee.starts_with("@llvm.dbg."))
    }

    /// The first global that it names: for a direct call, the callee.
    pub fn first_global(&self) -> Option<&'a str> {
        self.tokens.iter().find_map(|token| if let Token::Global(name) = token { Some(*name) } else { None })
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a str> {
        self.tokens.iter().filter_map(|token| if let Token::Local(name) = token { Some(*name) } else { None })
    }
}

pub struct Function<'a> {
    pub name: &'a str,
    text: Vec<&'a str>,
}

impl<'a> Function<'a> {
    pub fn lines(&self) -> Vec<Line<'a>> {
        self.text.iter().map(|line| Line::parse(line)).collect()
    }
}

#[derive(Default)]
pub struct Module<'a> {
    pub functions: Vec<Function<'a>>,
    pub declarations: HashMap<&'a str, &'a str>,
    /// The lines that belong to no function: global variables, the data layout, named metadata.
    pub globals: Vec<&'a str>,
    groups: HashMap<&'a str, &'a str>,
    nodes: HashMap<&'a str, &'a str>,
    digests: RefCell<HashMap<(&'a str, bool), u64>>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut module = Self::default();
        let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
        let name = |line| Line { defines: None, tokens: tokens(line) }.first_global().unwrap_or_default();
        while let Some(line) = lines.next() {
            if line.starts_with("define ") {
                let text = [line].into_iter().chain(lines.by_ref().take_while(|line| *line != "}")).collect();
                module.functions.push(Function { name: name(line), text });
            } else if line.starts_with("declare ") {
                module.declarations.insert(name(line), line);
            } else if let Some(group) = line.strip_prefix("attributes ") {
                module.groups.extend(group.split_once(" = "));
            } else if let [b'!', b'0'..=b'9', ..] = line.as_bytes() {
                module.nodes.extend(line.split_once(" = "));
            } else {
                module.globals.push(line);
            }
        }
        module
    }

    /// The attributes that `#3` stands for.
    pub fn group(&self, group: &'a str) -> &'a str {
        self.groups.get(group).copied().unwrap_or(group)
    }

    /// A digest of what `!12` stands for, whatever the numbering.
    pub fn digest(&self, node: &'a str) -> u64 {
        self.digest_within(node, false)
    }

    /// Cycles pass through distinct nodes, so below one distinct node, others count by their own fields alone.
    fn digest_within(&self, node: &'a str, below_distinct: bool) -> u64 {
        if let Some(known) = self.digests.borrow().get(&(node, below_distinct)) {
            return *known;
        }
        // Ends a cycle of uniqued nodes, which LLVM allows and Julia does not make.
        self.digests.borrow_mut().insert((node, below_distinct), 0);
        let definition = self.nodes.get(node).copied().unwrap_or_default();
        let is_distinct = definition.starts_with("distinct ");
        let mut hasher = DefaultHasher::new();
        for token in tokens(definition) {
            match token {
                Token::Node(_) if is_distinct && below_distinct => {}
                Token::Node(child) => self.digest_within(child, is_distinct || below_distinct).hash(&mut hasher),
                Token::Text(text) | Token::Local(text) | Token::Global(text) => text.hash(&mut hasher),
                Token::Group(text) | Token::Attachment(text) => text.hash(&mut hasher),
            }
        }
        self.digests.borrow_mut().insert((node, below_distinct), hasher.finish());
        hasher.finish()
    }
}
