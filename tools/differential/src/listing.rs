//! A function as text that does not depend on names, numberings or slot assignment, and the kinds of difference.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::fixes::Fix;
use super::frame::{Frame, Role};
use super::ir::{Function, Line, Module, Token, tokens};

/// How two functions differ. Up to `Order`, each kind is the least that must be overlooked, along with the kinds
/// before it, for the two to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Equal,
    /// Equal but for a fault of the C++ that we fix.
    Fixed(Fix),
    Globals,
    Declarations,
    DebugInfo,
    Metadata,
    Attributes,
    RootStores,
    Order,
    Instructions,
    /// Only one side has the function.
    Unmatched,
    /// At some call, the C++ has a live value in the frame and we have not.
    LostRoot,
    BrokenFrame,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Equal => "equal",
            Self::Fixed(fix) => fix.name(),
            Self::Globals => "globals",
            Self::Declarations => "declarations",
            Self::DebugInfo => "debug-info",
            Self::Metadata => "metadata",
            Self::Attributes => "attributes",
            Self::RootStores => "root-stores",
            Self::Order => "order",
            Self::Instructions => "instructions",
            Self::Unmatched => "unmatched-function",
            Self::LostRoot => "lost-root",
            Self::BrokenFrame => "broken-frame",
        }
    }

    /// Whether a function counts as agreeing with the C++.
    pub fn agrees(self) -> bool {
        matches!(self, Self::Equal | Self::Fixed(_))
    }

    /// Whether one such difference fails the check.
    pub fn is_fatal(self) -> bool {
        self >= Self::LostRoot
    }
}

/// What a pass is free to choose.
#[derive(Clone, Copy, PartialEq)]
pub enum Freedom {
    Names,
    Slots,
    /// How it reaches the getter of the GC stack, whose address belongs to a process.
    Getter,
}

const GETTERS: [&str; 2] = ["@jl_get_pgcstack", "@ijl_get_pgcstack"];

/// Words that promise something about a value or a call, but do not change what is computed.
const FLAGS: &str = "noalias nonnull noundef nocapture readonly readnone writeonly tail inbounds nuw nsw exact";

/// A function of a module, with the freedom of the pass that made it.
#[derive(Clone, Copy)]
pub struct Side<'a, 'module> {
    pub module: &'module Module<'a>,
    pub function: &'module Function<'a>,
    pub freedom: Freedom,
}

impl<'a> Side<'a, '_> {
    fn frame<'lines>(&self, lines: &'lines [Line<'a>]) -> Frame<'a, 'lines> {
        if self.freedom == Freedom::Slots { Frame::analyse(lines) } else { Frame::opaque(lines) }
    }

    /// The function and the declarations that it uses, for reading.
    pub fn listing(&self) -> String {
        let lines = self.function.lines();
        Printer::new(*self, &lines, &self.frame(&lines), Kind::Equal).listing().join("\n") + "\n"
    }
}

/// The lines of a module that belong to no function, in an order of their own.
pub fn globals(module: &Module) -> Vec<String> {
    let mut lines: Vec<_> = module.globals.iter().map(|line| outside_function(module, line)).collect();
    lines.sort();
    lines
}

fn outside_function<'a>(module: &Module<'a>, line: &'a str) -> String {
    let mut text = String::new();
    tokens(line).into_iter().for_each(|token| spell(module, token, &mut text));
    text
}

/// Appends a token, with what a number stands for in its place.
fn spell<'a>(module: &Module<'a>, token: Token<'a>, text: &mut String) {
    match token {
        Token::Node(node) => _ = write!(text, "!{:08x}", module.digest(node) as u32),
        Token::Group(group) => text.push_str(module.group(group)),
        Token::Text(plain) | Token::Local(plain) | Token::Global(plain) | Token::Attachment(plain) => {
            text.push_str(plain);
        }
    }
}

/// How our function differs from the C++'s, leaving their modules' globals aside.
pub fn difference(theirs: Side, ours: Side) -> Kind {
    let (their_lines, our_lines) = (theirs.function.lines(), ours.function.lines());
    let (their_frame, our_frame) = (theirs.frame(&their_lines), ours.frame(&our_lines));
    if !our_frame.is_well_formed() {
        return Kind::BrokenFrame;
    }
    use Kind::{Attributes, DebugInfo, Declarations, Equal, Metadata, Order, RootStores};
    for overlooked in [Equal, Declarations, DebugInfo, Metadata, Attributes, RootStores, Order] {
        let theirs = Printer::new(theirs, &their_lines, &their_frame, overlooked);
        let ours = Printer::new(ours, &our_lines, &our_frame, overlooked);
        if theirs.listing() == ours.listing() {
            return frame_fault(&theirs, &ours).unwrap_or(overlooked);
        }
    }
    Kind::Instructions
}

/// What is wrong with our slot assignment, in two functions whose listings are equal.
fn frame_fault(theirs: &Printer, ours: &Printer) -> Option<Kind> {
    if ours.side.freedom != Freedom::Slots {
        return None;
    }
    let is_cramped = |(their_slot, our_slot): (&u32, &u32)| {
        let (needed, padding) = theirs.frame.room_at(*their_slot);
        ours.frame.room_at(*our_slot).0 + padding < needed
    };
    if ours.overlooked < Kind::Order && theirs.allocas.iter().zip(&ours.allocas).any(is_cramped) {
        return Some(Kind::BrokenFrame);
    }
    let held = ours.live_roots();
    theirs.live_roots().iter().any(|root| !held.contains(root)).then_some(Kind::LostRoot)
}

/// Prints a function without the differences up to `overlooked`.
struct Printer<'a, 'p> {
    side: Side<'a, 'p>,
    lines: &'p [Line<'a>],
    frame: &'p Frame<'a, 'p>,
    overlooked: Kind,
    names: HashMap<&'a str, String>,
    /// The slots that took the place of allocas, in the order of their first use.
    allocas: Vec<u32>,
}

impl<'a, 'p> Printer<'a, 'p> {
    fn new(side: Side<'a, 'p>, lines: &'p [Line<'a>], frame: &'p Frame<'a, 'p>, overlooked: Kind) -> Self {
        let mut printer = Self { side, lines, frame, overlooked, names: HashMap::new(), allocas: Vec::new() };
        let listed = || lines.iter().zip(&frame.roles).filter(|(_, role)| matches!(role, Role::None | Role::Sizes));
        let arguments = lines[0].operands();
        for (number, name) in arguments.chain(listed().filter_map(|(line, _)| line.defines)).enumerate() {
            printer.names.insert(name, format!("%v{number}"));
        }
        for name in listed().flat_map(|(line, _)| line.operands()) {
            if let Some((_, Role::AllocaAddress(slot))) = frame.definition(name)
                && !printer.names.contains_key(name)
            {
                printer.names.insert(name, format!("%alloca{}", printer.allocas.len()));
                printer.allocas.push(slot);
            }
        }
        if overlooked >= Kind::Order {
            printer.name_by_meaning();
        }
        printer
    }

    /// Names each value by how it is computed, a few operands deep, and each block by its position.
    fn name_by_meaning(&mut self) {
        let blocks = self.lines.iter().filter(|line| line.is_label()).filter_map(|line| line.defines);
        self.names.extend(blocks.enumerate().map(|(number, name)| (name, format!("%block{number}"))));
        let values: Vec<_> = self.lines.iter().filter(|line| !line.is_label() && line.defines.is_some()).collect();
        let mut meanings = vec![0; values.len()];
        for _ in 0..5 {
            let names = values.iter().filter_map(|line| line.defines);
            self.names.extend(names.zip(&meanings).map(|(name, meaning)| (name, format!("%{meaning:x}"))));
            let meaning = |line: &&Line<'a>| match line.defines.and_then(|name| self.frame.definition(name)) {
                Some((_, Role::AllocaAddress(_))) => 0,
                Some((_, role)) => BuildHasherDefault::<DefaultHasher>::new().hash_one(self.body(line, role)),
                None => 0,
            };
            meanings = values.iter().map(meaning).collect();
        }
    }

    fn listing(&self) -> Vec<String> {
        let mut listing = Vec::new();
        // The order of the root stores before one instruction follows from their slots.
        let mut roots = BTreeSet::new();
        let mut block_start = 1;
        for (line, role) in self.lines.iter().zip(&self.frame.roles) {
            match role {
                Role::Roots(_) if self.overlooked < Kind::RootStores => {
                    roots.insert(format!("  {}", self.body(line, *role)));
                }
                Role::None | Role::Sizes if !(self.overlooked >= Kind::DebugInfo && line.is_debug_call()) => {
                    listing.extend(std::mem::take(&mut roots));
                    if line.is_label() {
                        self.sort_block(&mut listing[block_start..]);
                        block_start = listing.len() + 1;
                    }
                    listing.push(self.statement(line, *role, listing.is_empty()));
                }
                _ => {}
            }
        }
        self.sort_block(&mut listing[block_start..]);
        if self.overlooked < Kind::Declarations {
            listing.extend(self.declarations());
        }
        listing
    }

    fn sort_block(&self, block: &mut [String]) {
        if self.overlooked >= Kind::Order {
            block.sort();
        }
    }

    fn declarations(&self) -> BTreeSet<String> {
        let module = self.side.module;
        let used = self.lines.iter().flat_map(|line| &line.tokens).filter_map(|token| match token {
            Token::Global(name) if !self.is_getter(name) => module.declarations.get(name).copied(),
            _ => None,
        });
        used.collect::<BTreeSet<_>>().into_iter().map(|line| outside_function(module, line)).collect()
    }

    fn is_getter(&self, name: &str) -> bool {
        self.side.freedom == Freedom::Getter && GETTERS.contains(&name)
    }

    fn statement(&self, line: &Line<'a>, role: Role, is_first: bool) -> String {
        match line.defines.map(|name| self.name(name)) {
            Some(name) if line.is_label() => format!("{name}:"),
            Some(name) => format!("  {name} = {}", self.body(line, role)),
            None if is_first => self.body(line, role),
            None => format!("  {}", self.body(line, role)),
        }
    }

    fn name(&self, local: &'a str) -> &str {
        // What has no definition is a type, or an entry block without a label.
        self.names.get(local).map_or(local, String::as_str)
    }

    /// A line, from after its `=`.
    fn body(&self, line: &Line<'a>, role: Role) -> String {
        let mut text = String::new();
        let mut is_hidden = false;
        for &token in &line.tokens {
            if let Token::Attachment(kind) = token {
                is_hidden = self.overlooked >= if kind == ", !dbg" { Kind::DebugInfo } else { Kind::Metadata };
            }
            match token {
                _ if is_hidden => {}
                Token::Local(name) => match self.frame.definition(name) {
                    Some((_, Role::RootAddress)) => text.push_str("%slot"),
                    Some((extract, Role::Extracts)) => _ = write!(text, "({})", self.body(extract, Role::Extracts)),
                    _ => text.push_str(self.name(name)),
                },
                Token::Global(name) if self.is_getter(name) => text.push_str("@getter"),
                Token::Group(_) if self.overlooked >= Kind::Attributes => {}
                Token::Node(_) if self.overlooked >= Kind::DebugInfo && line.starts_with("define ") => {}
                _ => spell(self.side.module, token, &mut text),
            }
        }
        if role == Role::Sizes {
            text = without_span(&text, "i32 ", ")", "i32 size)");
        }
        if self.side.freedom == Freedom::Getter && line.is_call() && text.contains(" to ptr)()") {
            text = without_span(&text, "inttoptr (", " to ptr)", "@getter");
        }
        if self.overlooked >= Kind::Attributes { without_flags(&text) } else { text }
    }

    /// Each call's number, or for reordered code its text, with each live value that the frame surely holds there.
    fn live_roots(&self) -> BTreeSet<(String, &str, Vec<&'a str>)> {
        let calls = self.frame.live_roots_at_calls().into_iter();
        let mut found = BTreeSet::new();
        for (number, (call, roots)) in calls.enumerate() {
            let place = if self.overlooked < Kind::Order { number.to_string() } else { self.body(call, Role::None) };
            found.extend(roots.into_iter().map(|(value, path)| (place.clone(), self.name(value), path)));
        }
        found
    }
}

/// `text` with `replacement` for what runs from the first `start` through the next `end`.
fn without_span(text: &str, start: &str, end: &str, replacement: &str) -> String {
    match text.split_once(start).and_then(|(before, rest)| Some((before, rest.split_once(end)?.1))) {
        Some((before, after)) => format!("{before}{replacement}{after}"),
        None => text.to_owned(),
    }
}

fn without_flags(text: &str) -> String {
    let spaced = text.replace(',', " ");
    let mut words = spaced.split_whitespace();
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        if word == "align" {
            words.next();
        } else if !word.starts_with("dereferenceable") && !FLAGS.split(' ').any(|flag| flag == word) {
            kept.push(word);
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests;
