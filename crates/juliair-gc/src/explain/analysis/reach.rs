//! All that one call may allocate: a breadth-first walk that enters only the callees which may.

use rustc_hash::FxHashSet;

use super::{AllocationAnalysis, MOST_CALLS, Paths};
use crate::explain::finding::{AllocationCause, AllocationFinding};

/// A function, as one chain of calls reaches it.
#[derive(Clone)]
struct Visit {
    function: usize,
    paths: Paths,
    /// The chain's first calls: each caller, its site and the callee.
    chain: Vec<(usize, usize, usize)>,
    omitted_calls: usize,
}

struct Walk<'a> {
    analysis: &'a AllocationAnalysis<'a>,
    /// Each function's sites that have a finding.
    listed: FxHashSet<(usize, usize)>,
}

pub(super) fn findings(analysis: &AllocationAnalysis<'_>, root: usize, normal: Paths) -> Vec<AllocationFinding> {
    let mut walk = Walk { analysis, listed: FxHashSet::default() };
    let mut findings = walk.from(root, normal);
    // Nearly any `try` may catch a signal, which is worth saying only if nothing else counts.
    if findings.iter().any(|it| !matches!(it.cause, AllocationCause::Signal | AllocationCause::RepeatedCall)) {
        findings.retain(|finding| finding.cause != AllocationCause::Signal);
    }
    let rest = walk.from(root, Paths::All).into_iter().filter(|it| it.cause != AllocationCause::RepeatedCall);
    findings.extend(rest.map(|finding| AllocationFinding { is_on_error_path: true, ..finding }));
    // An unrolled loop repeats its calls.
    let mut seen = FxHashSet::default();
    findings.retain(|finding| seen.insert(finding.clone()));
    findings
}

impl Walk<'_> {
    /// What is not yet listed on these paths, in the order of the source.
    fn from(&mut self, root: usize, paths: Paths) -> Vec<AllocationFinding> {
        let functions = &self.analysis.functions;
        let mut visits = vec![Visit { function: root, paths, chain: Vec::new(), omitted_calls: 0 }];
        let (mut entered, mut found, mut next) = (FxHashSet::from_iter([(root, paths)]), Vec::new(), 0);
        while let Some(visit) = visits.get(next).cloned() {
            next += 1;
            let function = &functions[visit.function];
            for site in 0..function.links.len() {
                let Some(asked) = function.asks(site, visit.paths) else { continue };
                if function.allocates_at(site, asked) && self.listed.insert((visit.function, site)) {
                    found.push((visit.position(site), self.finding(&visit, site, None)));
                }
                let callees = function.links[site].targets.iter().copied();
                for callee in callees.filter(|&callee| functions[callee].witnesses[asked as usize].is_some()) {
                    if entered.insert((callee, asked)) {
                        visits.push(visit.then(site, callee, asked));
                    } else if !visit.is_within(callee) {
                        found.push((visit.position(site), self.finding(&visit, site, Some(callee))));
                    }
                }
            }
        }
        found.sort_by(|one, other| one.0.cmp(&other.0));
        found.into_iter().map(|(_, finding)| finding).collect()
    }

    fn finding(&self, visit: &Visit, site: usize, repeated: Option<usize>) -> AllocationFinding {
        let steps = visit.chain.iter().map(|&(caller, site, callee)| self.analysis.step(caller, site, Some(callee)));
        let mut finding = self.analysis.ending_at(steps.collect(), (visit.function, site));
        finding.omitted_calls = visit.omitted_calls;
        if let Some(last) = finding.steps.last_mut().filter(|_| repeated.is_some()) {
            *last = self.analysis.step(visit.function, site, repeated);
            last.reason = "its allocations are listed under another call".to_owned();
            (finding.cause, finding.lacks_code) = (AllocationCause::RepeatedCall, false);
        }
        finding
    }
}

impl Visit {
    fn then(&self, site: usize, callee: usize, paths: Paths) -> Self {
        let mut next = Self { function: callee, paths, ..self.clone() };
        if next.chain.len() < MOST_CALLS {
            next.chain.push((self.function, site, callee));
        } else {
            next.omitted_calls += 1;
        }
        next
    }

    /// Whether a call of `function` would be a recursion.
    fn is_within(&self, function: usize) -> bool {
        self.function == function || self.chain.iter().any(|&(caller, ..)| caller == function)
    }

    /// A function's sites are in the order of their lines.
    fn position(&self, site: usize) -> Vec<usize> {
        self.chain.iter().map(|&(_, site, _)| site).chain([site]).collect()
    }
}
