//! Answering whether a new object is some other one. Until it has escaped, nothing else can name it.

use juliair_core::ir::{IntPredicate, List};

use crate::escape::alloc_opt::rewrite::Rewriter;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, Role, Site};
use crate::escape::paths::Aftermath;

/// Replaces each test that no escape can precede, and says whether there was one.
pub(super) fn answer_tests<'ir>(
    allocation: Allocation<'ir>,
    uses: &EscapeAnalysis<'ir>,
    rewriter: &mut Rewriter<'_, 'ir>,
) -> bool {
    let tests: List<_> = uses.sites.iter().filter_map(|site| Some((site.inst, site.compared_with()?))).collect();
    if tests.is_empty() {
        return false;
    }
    let facts = &mut rewriter.facts;
    let escapes =
        |site: &&Site<'ir>| matches!(site.role, Role::Escapes(_) | Role::Address) && site.compared_with().is_none();
    let mut points = uses.sites.iter().filter(escapes).map(Site::point).peekable();
    let may_jump_back = points.peek().is_some() && facts.limits().returns_twice();
    let after = Aftermath::of(points, Some(allocation.call.block()), &mut facts.order, &mut facts.budget);
    let mut answered = 0;
    for (test, other) in tests {
        let is_same = other == allocation.call.value();
        let is_known = |order| {
            is_same
                || other.kind().is_constant()
                || !may_jump_back && after.as_ref().is_some_and(|it| !it.contains(test, order))
        };
        if !test.is_erased() && is_known(&mut facts.order) {
            let holds = is_same != (test.int_predicate() == Some(IntPredicate::Ne));
            test.replace_uses_with(test.ty().constant(holds.into()));
            rewriter.cx.erase(test);
            answered += 1;
        }
    }
    rewriter.cx.count("identity tests answered", answered);
    rewriter.has_folded |= answered > 0;
    answered > 0
}
