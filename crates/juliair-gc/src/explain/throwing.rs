//! The blocks from which a function surely throws, given its callees.
//!
//! A callee that never returns may run for ever instead. Both "may return" and "surely throws" are therefore least
//! solutions, so that functions which only call each other do neither.
//!
//! A caller may know that a call never returns, although the callee's code can: Julia compiles `reduce_empty_iter` for
//! any function, and `maximum` passes it `max`. That call throws if the callee surely ends in one way or the other.

use super::body::{Block, Effect};
use super::callees::CallTarget;
use super::error_paths::EXITS;
use super::harmless::{self, Allocates};
use super::linking::{Link, Linked};
use crate::contract::symbols::runtime_name;

/// For each function and each of its blocks, whether all paths from there throw.
pub(super) fn throwing_blocks(functions: &[Linked<'_>]) -> Vec<Vec<bool>> {
    let mut first_blocks = vec![0];
    for (index, function) in functions.iter().enumerate() {
        first_blocks.push(first_blocks[index] + function.body.blocks.len());
    }
    let returns = returning_functions(functions, &first_blocks);
    let ends = ending_functions(functions);
    let mut throws = Implications::new(first_blocks[functions.len()]);
    for (Linked { body, links, .. }, &first) in functions.iter().zip(&first_blocks) {
        let successors = |block: &Block| block.successors.iter().map(|next| first + next).collect();
        let mut premises: Vec<Option<Vec<usize>>> =
            body.blocks.iter().map(|block| block.only_throws.then(|| successors(block))).collect();
        for (site, link) in body.sites.iter().zip(links) {
            if site.is_final && !may_be_a_throw(&site.effect, link) {
                premises[site.block] = None;
            }
            if let Some(premises) = &mut premises[site.block] {
                let must_throw =
                    link.targets.iter().filter(|&&callee| !returns[callee] || site.is_final && !ends[callee]);
                premises.extend(must_throw.map(|&callee| first_blocks[callee]));
            }
        }
        for (block, premises) in premises.into_iter().enumerate() {
            premises.into_iter().for_each(|premises| throws.add(premises, first + block));
        }
    }
    let throws = throws.solve();
    first_blocks.windows(2).map(|range| throws[range[0]..range[1]].to_vec()).collect()
}

/// Whether a call that nothing follows is taken to throw, as far as no definition says.
fn may_be_a_throw(effect: &Effect, link: &Link) -> bool {
    match effect {
        _ if link.is_replaceable => false,
        Effect::Calls(CallTarget::Local(_) | CallTarget::Multiversioned(_) | CallTarget::InOtherImage(_)) => true,
        Effect::Calls(CallTarget::Declared(symbol)) => harmless::symbol(symbol) != Allocates::Never,
        Effect::Calls(CallTarget::Foreign(symbol, _)) => {
            runtime_name(symbol).is_some() && harmless::symbol(symbol) != Allocates::Never
        }
        _ => false,
    }
}

/// Which functions have no loop, no recursion and no call that could do anything but return or throw.
fn ending_functions(functions: &[Linked<'_>]) -> Vec<bool> {
    let call_ends = |effect: &Effect, link: &Link| match effect {
        Effect::Allocates { .. } | Effect::Faults => true,
        Effect::Calls(CallTarget::Declared(symbol) | CallTarget::Foreign(symbol, _)) if EXITS.contains(&&**symbol) => {
            false
        }
        Effect::Calls(CallTarget::Declared(symbol) | CallTarget::Foreign(symbol, _)) if !link.is_replaceable => {
            runtime_name(symbol).is_some() || harmless::symbol(symbol) == Allocates::Never || !link.targets.is_empty()
        }
        _ => !link.is_replaceable && !link.targets.is_empty(),
    };
    let mut ends = Implications::new(functions.len());
    for (index, Linked { body, links, .. }) in functions.iter().enumerate() {
        let goes_forward = |(number, block): (usize, &Block)| block.successors.iter().all(|&next| next > number);
        let calls_end = body.sites.iter().zip(links).all(|(site, link)| call_ends(&site.effect, link));
        if calls_end && body.blocks.iter().enumerate().all(goes_forward) {
            ends.add(links.iter().flat_map(|link| link.targets.iter().copied()), index);
        }
    }
    ends.solve()
}

fn returning_functions(functions: &[Linked<'_>], first_blocks: &[usize]) -> Vec<bool> {
    // After the functions come, for each block, that its start is reached and that its end is.
    let mut facts = Implications::new(functions.len() + 2 * first_blocks[functions.len()]);
    for (index, Linked { body, links, .. }) in functions.iter().enumerate() {
        let start = |block: usize| functions.len() + 2 * (first_blocks[index] + block);
        let mut premises: Vec<_> = (0..body.blocks.len()).map(|block| vec![start(block)]).collect();
        for (site, link) in body.sites.iter().zip(links) {
            premises[site.block].extend(&link.targets);
        }
        facts.add([], start(0));
        for (number, (block, premises)) in body.blocks.iter().zip(premises).enumerate() {
            let end = start(number) + 1;
            facts.add(premises, end);
            block.successors.iter().for_each(|&next| facts.add([end], start(next)));
            if block.returns {
                facts.add([end], index);
            }
        }
    }
    facts.solve()
}

/// Horn clauses over numbered facts.
struct Implications {
    /// Each one's conclusion, and how many of its premises are not yet known.
    clauses: Vec<(usize, usize)>,
    clauses_of_premise: Vec<Vec<usize>>,
}

impl Implications {
    fn new(facts: usize) -> Self {
        Self { clauses: Vec::new(), clauses_of_premise: vec![Vec::new(); facts] }
    }

    fn add(&mut self, premises: impl IntoIterator<Item = usize>, conclusion: usize) {
        let mut count = 0;
        for premise in premises {
            self.clauses_of_premise[premise].push(self.clauses.len());
            count += 1;
        }
        self.clauses.push((conclusion, count));
    }

    /// Which facts follow, in linear time.
    fn solve(mut self) -> Vec<bool> {
        let mut holds = vec![false; self.clauses_of_premise.len()];
        let mut pending: Vec<_> = self.clauses.iter().filter(|(_, open)| *open == 0).map(|&(fact, _)| fact).collect();
        while let Some(fact) = pending.pop() {
            if std::mem::replace(&mut holds[fact], true) {
                continue;
            }
            for &clause in &self.clauses_of_premise[fact] {
                let (conclusion, open) = &mut self.clauses[clause];
                *open -= 1;
                if *open == 0 {
                    pending.push(*conclusion);
                }
            }
        }
        holds
    }
}
