//! Following calls through the summaries of several modules.
//!
//! Each function is asked two things: whether it may allocate on any path, and whether on one that does not throw out
//! of it. A call under a handler asks the first of its callee, whatever is asked of the caller. Both answers spread from
//! the allocations to their callers, breadth first, which ends on recursion and leaves a shortest chain for each.

mod reach;

use std::collections::VecDeque;

use super::body::{Body, Effect, Site};
use super::callees::CallTarget;
use super::finding::{AllocationCause, AllocationFinding, AllocationStep, describe};
use super::harmless::{self, Allocates};
use super::linking::{Link, Linked, link};
use super::names;
use super::summary::AllocationSummary;
use super::throwing::throwing_blocks;
use crate::contract::symbols;

/// How many calls of a chain are kept, since each function of a long one may be asked about.
const MOST_CALLS: usize = 16;

/// Which functions may allocate from the collector's heap, with all that they call.
///
/// Only what is proved counts as clean: dynamic dispatch, calls through pointers, callees that no module defines and
/// most of Julia's runtime may allocate. Time and memory are linear in the summaries.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{AllocationAnalysis, AllocationSummary, LateLowerGcFrame, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "
///     declare ptr addrspace(10) @ijl_box_int64(i64)
///     define ptr addrspace(10) @julia_boxed_1(i64 %x) {
///       %box = call ptr addrspace(10) @ijl_box_int64(i64 %x)
///       ret ptr addrspace(10) %box
///     }
///     define void @julia_step_2() {
///       call ptr addrspace(10) @julia_boxed_1(i64 1000)
///       ret void
///     }", "example")?;
/// let runtime = Runtime::julia("1.12")?;
/// let manager = PassManager::new(&runtime).add(LateLowerGcFrame::default());
/// let report = manager.keeping_remarks(AllocationSummary::REMARKS).run(&module)?;
/// let summaries = [AllocationSummary::of(&module, &report, &runtime)];
///
/// let analysis = AllocationAnalysis::new(&summaries);
/// let step = analysis.functions().find(|function| function.name() == "step").unwrap();
/// assert!(step.may_allocate());
/// assert_eq!(
///     step.findings()[0].to_string(),
///     "call of `boxed`: it may allocate\n  in `boxed`, boxed `Int64`: it is returned"
/// );
/// # Ok::<(), juliair_gc::Error>(())
/// ```
pub struct AllocationAnalysis<'a> {
    functions: Vec<Function<'a>>,
}

struct Function<'a> {
    module: usize,
    body: &'a Body,
    /// One for each site.
    links: Vec<Link>,
    /// For each block, whether all paths from it throw.
    throws: Vec<bool>,
    catches: bool,
    /// For each of [`Paths`], how it allocates, if it may.
    witnesses: [Option<Witness>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Paths {
    All,
    /// Those that do not end in a throw out of the function.
    Normal,
}

/// The first step of a chain of calls that ends in an allocation.
#[derive(Clone, Copy)]
struct Witness {
    site: usize,
    /// The callee, and the question that it answers yes to.
    next: Option<(usize, Paths)>,
    calls: usize,
    /// The function and the site at the chain's end.
    end: (usize, usize),
}

impl<'a> AllocationAnalysis<'a> {
    /// Joins modules as a linker would. A symbol that several of them define may be any of those.
    pub fn new(summaries: impl IntoIterator<Item = &'a AllocationSummary>) -> Self {
        let linked = link(summaries);
        let throws = throwing_blocks(&linked);
        let mut analysis = Self { functions: linked.into_iter().zip(throws).map(Function::new).collect() };
        analysis.spread_allocations();
        analysis
    }

    /// Every function that is defined, and every [inlined method](FunctionAllocations::inlined_method) that is asked
    /// about, in the order of the modules.
    pub fn functions(&self) -> impl Iterator<Item = FunctionAllocations<'_>> {
        let listed = (0..self.functions.len()).filter(|&index| self.functions[index].body.is_listed);
        listed.map(|index| FunctionAllocations { analysis: self, index })
    }

    fn spread_allocations(&mut self) {
        let (mut callers, mut pending) = (vec![[Vec::new(), Vec::new()]; self.functions.len()], VecDeque::new());
        // A signal is the least telling cause, so it is given only where there is no other.
        let mut faults = Vec::new();
        for (index, function) in self.functions.iter().enumerate() {
            for paths in [Paths::All, Paths::Normal] {
                for site in 0..function.links.len() {
                    let Some(asked) = function.asks(site, paths) else { continue };
                    if function.allocates_at(site, asked) {
                        let cause = (index, paths, Witness { site, next: None, calls: 0, end: (index, site) });
                        match function.body.sites[site].effect {
                            Effect::Faults => faults.push(cause),
                            _ => pending.push_back(cause),
                        }
                    }
                    for &callee in &function.links[site].targets {
                        callers[callee][asked as usize].push((index, paths, site));
                    }
                }
            }
        }
        while let Some((index, asked, witness)) = pending.pop_front().or_else(|| faults.pop()) {
            let known = &mut self.functions[index].witnesses[asked as usize];
            if known.is_some() {
                continue;
            }
            *known = Some(witness);
            for &(caller, paths, site) in &callers[index][asked as usize] {
                let next = Some((index, asked));
                pending.push_back((caller, paths, Witness { site, next, calls: witness.calls + 1, end: witness.end }));
            }
        }
    }

    /// How one site of a function allocates, if it may.
    fn witness(&self, index: usize, site: usize, paths: Paths) -> Option<Witness> {
        let function = &self.functions[index];
        let asked = function.asks(site, paths)?;
        if function.allocates_at(site, asked) {
            return Some(Witness { site, next: None, calls: 0, end: (index, site) });
        }
        function.links[site].targets.iter().find_map(|&callee| {
            let Witness { calls, end, .. } = self.functions[callee].witnesses[asked as usize]?;
            Some(Witness { site, next: Some((callee, asked)), calls: calls + 1, end })
        })
    }

    fn finding(&self, index: usize, first: Witness, is_on_error_path: bool) -> AllocationFinding {
        let (mut steps, mut index, mut witness) = (Vec::new(), index, first);
        while let Some((callee, asked)) = witness.next.filter(|_| steps.len() < MOST_CALLS) {
            steps.push(self.step(index, witness.site, Some(callee)));
            witness = self.functions[callee].witnesses[asked as usize].expect("a witness leads to another");
            index = callee;
        }
        AllocationFinding { is_on_error_path, omitted_calls: witness.calls, ..self.ending_at(steps, first.end) }
    }

    /// The finding for a chain of calls, and the site of a function that it leads to.
    fn ending_at(&self, mut steps: Vec<AllocationStep>, (index, site): (usize, usize)) -> AllocationFinding {
        steps.push(self.step(index, site, None));
        let end = &self.functions[index].body.sites[site].effect;
        let lacks_code = match end {
            Effect::Calls(CallTarget::Declared(symbol) | CallTarget::Multiversioned(symbol)) => {
                symbols::runtime_name(symbol).is_none()
            }
            _ => matches!(end, Effect::Calls(CallTarget::Address)),
        };
        let cause = AllocationCause::of(end);
        AllocationFinding { steps, cause, lacks_code, is_on_error_path: false, omitted_calls: 0 }
    }

    fn step(&self, index: usize, site: usize, callee: Option<usize>) -> AllocationStep {
        let function = &self.functions[index];
        let (link, site) = (&function.links[site], &function.body.sites[site]);
        let followed = callee.map(|callee| self.functions[callee].body.symbol.as_str());
        let (subject, reason) = describe(&site.effect, followed, link.is_replaceable);
        AllocationStep {
            function: names::source_name(&function.body.symbol),
            line: site.line.clone(),
            frames: site.frames.clone(),
            constant: site.constant.clone(),
            is_caught: function.is_caught(site),
            subject,
            reason,
        }
    }
}

impl<'a> Function<'a> {
    fn new((Linked { module, body, links }, throws): (Linked<'a>, Vec<bool>)) -> Self {
        let goes_on = body.blocks.iter().zip(&throws).any(|(block, &throws)| block.is_catch_block && !throws);
        Self { module, body, links, throws, catches: goes_on || body.has_hidden_catch, witnesses: [None; 2] }
    }

    fn is_caught(&self, site: &Site) -> bool {
        self.catches && site.is_under_handler
    }

    /// Which paths of a site's callee lie on these paths of this function.
    fn asks(&self, site: usize, paths: Paths) -> Option<Paths> {
        let site = &self.body.sites[site];
        if paths == Paths::All || self.is_caught(site) {
            return Some(Paths::All);
        }
        (!self.throws[site.block]).then_some(Paths::Normal)
    }

    /// Whether a site may allocate by other means than the definitions that it calls.
    fn allocates_at(&self, site: usize, paths: Paths) -> bool {
        let (link, site) = (&self.links[site], &self.body.sites[site]);
        let allocates = match &site.effect {
            Effect::Faults => return self.is_caught(site),
            _ if link.is_replaceable => Allocates::Perhaps,
            Effect::Calls(CallTarget::Foreign(symbol, _)) => harmless::symbol(symbol),
            _ if !link.targets.is_empty() => Allocates::Never,
            Effect::Calls(CallTarget::Declared(symbol)) => harmless::symbol(symbol),
            _ => Allocates::Perhaps,
        };
        allocates == Allocates::Perhaps || allocates == Allocates::OnlyToThrow && paths == Paths::All
    }
}

/// What an [`AllocationAnalysis`] says of one function.
#[derive(Clone, Copy)]
pub struct FunctionAllocations<'a> {
    analysis: &'a AllocationAnalysis<'a>,
    index: usize,
}

impl<'a> FunctionAllocations<'a> {
    /// The position of its module's summary.
    pub fn module(self) -> usize {
        self.function().module
    }

    /// Its symbol, such as `julia_stepNOT._12`.
    pub fn symbol(self) -> &'a str {
        &self.function().body.symbol
    }

    /// If this is only the part of that symbol's code which is inlined from a Julia function, the name of that.
    pub fn inlined_method(self) -> Option<&'a str> {
        self.function().body.inlined.as_deref()
    }

    /// The Julia function that it is a method of, such as `step!`; else its symbol.
    pub fn name(self) -> String {
        self.inlined_method().map_or_else(|| names::source_name(self.symbol()), str::to_owned)
    }

    /// All that a user may call it: its symbol, its Julia name, the function that it is the body of if that takes
    /// keywords, and its symbol as `code_llvm` spells it for the usual calling convention.
    pub fn aliases(self) -> Vec<String> {
        self.inlined_method().map_or_else(|| names::aliases(self.symbol()), names::inlined_aliases)
    }

    /// The number of slots in its GC frame.
    pub fn frame_slots(self) -> u32 {
        self.function().body.frame_slots
    }

    /// Whether it may allocate on a path that does not end in a throw out of it.
    pub fn may_allocate(self) -> bool {
        self.function().witnesses[self.normal_paths() as usize].is_some()
    }

    /// Whether it may allocate on any path.
    pub fn may_allocate_or_throw(self) -> bool {
        self.function().witnesses[Paths::All as usize].is_some()
    }

    /// Each of its allocations, and each of its calls that may allocate, in the order of their lines.
    pub fn findings(self) -> Vec<AllocationFinding> {
        let Self { analysis, index } = self;
        let finding = |site| match analysis.witness(index, site, self.normal_paths()) {
            Some(witness) => Some(analysis.finding(index, witness, false)),
            None => Some(analysis.finding(index, analysis.witness(index, site, Paths::All)?, true)),
        };
        let mut findings = Vec::new();
        for (index, site) in self.function().body.sites.iter().enumerate() {
            // Nearly any `try` may catch a signal, which is worth saying only if nothing else counts.
            if !matches!(site.effect, Effect::Faults) || findings.iter().all(AllocationFinding::is_on_error_path) {
                findings.extend(finding(index));
            }
        }
        findings
    }

    /// Each allocation of the function and of all that it calls, and each call there that cannot be followed, once and
    /// with a shortest chain of calls. Those that are only on the way to an error come last.
    pub fn findings_with_callees(self) -> Vec<AllocationFinding> {
        reach::findings(self.analysis, self.index, self.normal_paths())
    }

    /// A function that never returns may be a program's main loop, whose callee is not at hand. To take that for a
    /// throw would leave nothing to check.
    fn normal_paths(self) -> Paths {
        let function = self.function();
        if function.throws[0] && !function.body.throws_by_runtime { Paths::All } else { Paths::Normal }
    }

    fn function(self) -> &'a Function<'a> {
        &self.analysis.functions[self.index]
    }
}
