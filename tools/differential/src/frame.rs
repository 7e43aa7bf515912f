//! What a function does with its GC frame, between late and final GC lowering.
//!
//! Two lowerings may assign slots differently. So a listing leaves out slot numbers and clears, and this module
//! checks what they mean: which live values the frame holds at each call.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::ir::{Line, Token};

const NEW_FRAME: &str = "@julia.new_gc_frame";
const PUSH_FRAME: &str = "@julia.push_gc_frame";
const SLOT: &str = "@julia.get_gc_frame_slot";

/// The part that a line has in the frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    None,
    /// Makes or pushes the frame, with its size.
    Sizes,
    /// The address of a slot that is only stored to.
    RootAddress,
    /// The address of the slots that took the place of an alloca.
    AllocaAddress(u32),
    /// Takes a pointer out of a vector or aggregate, only to root it.
    Extracts,
    Roots(u32),
    Clears(u32),
}

/// A value's name, and the indices that lead to a pointer inside it.
pub type Root<'a> = (&'a str, Vec<&'a str>);

pub struct Frame<'a, 'lines> {
    lines: &'lines [Line<'a>],
    pub roles: Vec<Role>,
    definitions: HashMap<&'a str, usize>,
    sizes: Vec<Option<u32>>,
    /// Where each slot or run of slots starts.
    starts: BTreeSet<Option<u32>>,
}

/// The constant last argument of a call to a frame intrinsic.
fn last_argument(line: &Line) -> Option<u32> {
    line.tokens.iter().rev().find_map(|token| match token {
        Token::Text(text) => text.rsplit_once("i32 ")?.1.split(')').next()?.parse().ok(),
        _ => None,
    })
}

/// The address that a plain store of a tracked pointer writes to.
fn stored_to<'a>(line: &Line<'a>) -> Option<&'a str> {
    line.starts_with("store ptr addrspace(10) ").then(|| line.operands().last())?
}

fn may_collect(line: &Line) -> bool {
    let is_leaf = |callee: &str| {
        callee.starts_with("@llvm.")
            || callee.starts_with("@julia.") && !["@julia.safepoint", "@julia.gc_alloc_bytes"].contains(&callee)
    };
    line.is_call() && !line.first_global().is_some_and(is_leaf)
}

/// The total size of the frames in a module's text.
pub fn slots_in(text: &str) -> u64 {
    let sizes = text.split("@julia.new_gc_frame(i32 ").skip(1);
    sizes.filter_map(|rest| rest.split(')').next()?.parse::<u64>().ok()).sum()
}

impl<'a, 'lines> Frame<'a, 'lines> {
    /// A frame that leaves every line as it is, for passes that have no say in slot assignment.
    pub fn opaque(lines: &'lines [Line<'a>]) -> Self {
        let definitions = lines.iter().enumerate().filter_map(|(at, line)| Some((line.defines?, at))).collect();
        Self { lines, roles: vec![Role::None; lines.len()], definitions, sizes: Vec::new(), starts: BTreeSet::new() }
    }

    pub fn analyse(lines: &'lines [Line<'a>]) -> Self {
        let mut frame = Self::opaque(lines);
        let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, line) in lines.iter().enumerate() {
            line.operands().for_each(|operand| users.entry(operand).or_default().push(at));
        }
        let users_of = |line: &Line| line.defines.and_then(|name| users.get(name)).map_or(&[][..], Vec::as_slice);

        for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.is_call()) {
            match line.first_global() {
                Some(NEW_FRAME | PUSH_FRAME) => {
                    frame.roles[at] = Role::Sizes;
                    frame.sizes.push(last_argument(line));
                }
                Some(SLOT) => {
                    frame.starts.insert(last_argument(line));
                    let Some(slot) = last_argument(line) else { continue };
                    if users_of(line).iter().any(|&user| stored_to(&lines[user]) != line.defines) {
                        frame.roles[at] = Role::AllocaAddress(slot);
                        continue;
                    }
                    frame.roles[at] = Role::RootAddress;
                    for &store in users_of(line) {
                        let clears = lines[store].starts_with("store ptr addrspace(10) null,");
                        frame.roles[store] = if clears { Role::Clears(slot) } else { Role::Roots(slot) };
                    }
                }
                _ => {}
            }
        }
        for (at, line) in lines.iter().enumerate().rev().filter(|(_, line)| line.starts_with("extract")) {
            let only_roots = |&user: &usize| matches!(frame.roles[user], Role::Roots(_) | Role::Extracts);
            if !users_of(line).is_empty() && users_of(line).iter().all(only_roots) {
                frame.roles[at] = Role::Extracts;
            }
        }
        frame
    }

    /// The line that defines `name`, with its role.
    pub fn definition(&self, name: &str) -> Option<(&'lines Line<'a>, Role)> {
        self.definitions.get(name).map(|&at| (&self.lines[at], self.roles[at]))
    }

    /// Whether the frame has one size, every slot is inside it, and no other slot is where an alloca is.
    pub fn is_well_formed(&self) -> bool {
        let size = self.sizes.first().copied().flatten();
        let uses_of = |slot| {
            let uses = [Role::AllocaAddress(slot), Role::Roots(slot), Role::Clears(slot)];
            self.roles.iter().filter(|role| uses.contains(role)).count()
        };
        self.sizes.iter().all(|other| other.is_some() && *other == size)
            && self.starts.iter().all(|start| start.is_some() && *start < size)
            && self.roles.iter().all(|role| !matches!(*role, Role::AllocaAddress(slot) if uses_of(slot) > 1))
    }

    /// How many slots the alloca at `slot` has to itself, and how many of those may be padding for the next.
    pub fn room_at(&self, slot: u32) -> (u32, u32) {
        match self.starts.range(Some(slot + 1)..).next() {
            Some(&Some(next)) => (next - slot, u32::from(next % 2 == 0)),
            _ => (self.sizes.first().copied().flatten().unwrap_or(slot).saturating_sub(slot), 0),
        }
    }

    /// Each call that may collect, with the values that are surely in the frame and that it or a later line uses.
    pub fn live_roots_at_calls(&self) -> Vec<(&'lines Line<'a>, Vec<Root<'a>>)> {
        let predecessors = self.predecessors();
        let held = self.held(&predecessors);
        let mut liveness = HashMap::new();
        let mut calls = Vec::new();
        for (at, line) in self.lines.iter().enumerate().filter(|(_, line)| may_collect(line)) {
            let mut roots: Vec<_> = held[at].iter().flat_map(BTreeMap::values).map(|&at| self.root_of(at)).collect();
            roots.retain(|(value, _)| liveness.entry(*value).or_insert_with(|| self.live(value, &predecessors))[at]);
            calls.push((line, roots));
        }
        calls
    }

    fn root_of(&self, store: usize) -> Root<'a> {
        let (mut line, mut path) = (&self.lines[store], Vec::new());
        loop {
            let value = line.operands().next().unwrap_or_default();
            let Some((extract, Role::Extracts)) = self.definition(value) else { return (self.base(value), path) };
            let indices = extract.tokens.iter().skip_while(|token| !matches!(token, Token::Local(_))).nth(1);
            path.extend(indices.and_then(|token| if let Token::Text(text) = token { Some(*text) } else { None }));
            line = extract;
        }
    }

    /// The value that `name` points into, as far as casts and offsets show.
    fn base(&self, mut name: &'a str) -> &'a str {
        // The bound ends the cycles that unreachable code may have.
        for _ in 0..self.lines.len() {
            let derives = |line: &Line| {
                ["addrspacecast ", "bitcast ", "getelementptr "].iter().any(|opcode| line.starts_with(opcode))
                    || line.first_global() == Some("@julia.gc_loaded")
            };
            match self.definition(name).filter(|(line, _)| derives(line)).and_then(|(line, _)| line.operands().next()) {
                Some(source) => name = source,
                None => break,
            }
        }
        name
    }

    /// The last line of the block that starts at `label`.
    fn block_end(&self, label: usize) -> usize {
        label + self.lines[label + 1..].iter().take_while(|line| !line.is_label()).count()
    }

    /// The line that starts the block `name`. An entry block may have no label.
    fn block_start(&self, name: &str) -> usize {
        self.definitions.get(name).copied().unwrap_or(0)
    }

    /// For each line, the lines that may run just before it.
    fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.lines.len()];
        for (at, line) in self.lines.iter().enumerate().skip(1) {
            if !line.is_label() || at == 1 {
                predecessors[at].push(at - 1);
            }
            for pair in line.tokens.windows(2) {
                if let [Token::Text(text), Token::Local(block)] = pair
                    && text.ends_with("label ")
                {
                    predecessors[self.block_start(block)].push(self.block_end(at));
                }
            }
        }
        predecessors
    }

    /// After each reachable line, the slots whose value is the same on every path, each with a store of that value.
    fn held(&self, predecessors: &[Vec<usize>]) -> Vec<Option<BTreeMap<u32, usize>>> {
        let mut held = vec![None; self.lines.len()];
        held[0] = Some(BTreeMap::new());
        let same = |a: usize, b: usize| a == b || self.root_of(a) == self.root_of(b);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for at in 1..self.lines.len() {
                let mut reached = predecessors[at].iter().filter_map(|&before| held[before].as_ref());
                let Some(mut slots): Option<BTreeMap<u32, usize>> = reached.next().cloned() else { continue };
                for other in reached {
                    slots.retain(|slot, store| other.get(slot).is_some_and(|&its| same(*store, its)));
                }
                match self.roles[at] {
                    Role::Roots(slot) => _ = slots.insert(slot, at),
                    Role::Clears(slot) => _ = slots.remove(&slot),
                    _ => {}
                }
                // Once a line is reached, what it holds only shrinks.
                changed |= held[at].as_ref().map(BTreeMap::len) != Some(slots.len());
                held[at] = Some(slots);
            }
        }
        held
    }

    /// For each line, whether it or a later line uses `value`, or a pointer derived from it.
    fn live(&self, value: &str, predecessors: &[Vec<usize>]) -> Vec<bool> {
        let mut pending = Vec::new();
        for (at, line) in self.lines.iter().enumerate().skip(1) {
            if self.roles[at] != Role::None || line.is_debug_call() {
                continue;
            }
            for (index, token) in line.tokens.iter().enumerate() {
                if !matches!(token, Token::Local(operand) if self.base(operand) == value) {
                    continue;
                }
                pending.push(match line.tokens.get(index + 2) {
                    Some(Token::Local(block)) if line.starts_with("phi ") => self.block_end(self.block_start(block)),
                    _ => at,
                });
            }
        }
        let mut live = vec![false; self.lines.len()];
        while let Some(at) = pending.pop() {
            if !live[at] && self.lines[at].defines != Some(value) {
                live[at] = true;
                pending.extend(&predecessors[at]);
            }
        }
        live
    }
}
