//! Why an allocation is still there.

use juliair_core::PassContext;
use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Inst, Kind};

use super::allocators::Allocator;
use super::names::{callee_name, source_name};
use crate::optimize::Obstacles;
use crate::{EscapeAnalysis, EscapeReason};

pub(super) struct Reasons<'a, 'ir> {
    cfg: &'a Cfg<'ir>,
    can_return: Vec<bool>,
    obstacles: Obstacles<'a, 'ir>,
}

impl<'a, 'ir> Reasons<'a, 'ir> {
    pub(super) fn new(cfg: &'a Cfg<'ir>, cx: &'a PassContext<'ir>) -> Self {
        // A loop without an exit is no error, so this spreads from the errors backwards.
        let ends_in_error = |&id: &BlockId| cfg.block(id).terminator().kind() == Kind::Unreachable;
        let mut pending: Vec<_> = cfg.ids().filter(ends_in_error).collect();
        let mut open_edges: Vec<_> = cfg.ids().map(|id| cfg.successors(id).len()).collect();
        let mut can_return = vec![true; cfg.len()];
        while let Some(id) = pending.pop() {
            can_return[id.index()] = false;
            for &predecessor in cfg.predecessors(id) {
                open_edges[predecessor.index()] -= 1;
                pending.extend((open_edges[predecessor.index()] == 0).then_some(predecessor));
            }
        }
        let obstacles = Obstacles::new(cfg.block(BlockId::ENTRY).function(), cx);
        Self { cfg, can_return, obstacles }
    }

    /// Whether some path from a block does not end in an error.
    pub(super) fn can_return(&self, block: BlockId) -> bool {
        self.can_return[block.index()]
    }

    /// The reason in words, and the use to blame, if there is one.
    pub(super) fn of(&mut self, call: Call<'ir>, allocator: &Allocator) -> (String, Option<Inst<'ir>>) {
        match allocator {
            Allocator::Runtime { symbol, .. } => (format!("the runtime makes it, in `{symbol}`"), None),
            Allocator::Nameless => {
                ("a C function that is called by its address returns it, and may make it".to_owned(), None)
            }
            Allocator::Box { .. } => self.escape(call).unwrap_or_else(|| ("it is used as an object".to_owned(), None)),
            Allocator::Inline { .. } => self.escape(call).unwrap_or_else(|| (self.obstacles.of(call).to_owned(), None)),
        }
    }

    /// The first escape on a path that can return, or else the first of all. Meeting other values
    /// is to blame only if nothing else happens to the result.
    fn escape(&self, call: Call<'ir>) -> Option<(String, Option<Inst<'ir>>)> {
        // Many allocations may flow into one web of phis.
        const MOST_MERGES: usize = 32;
        let (mut values, mut escapes, mut followed) = (vec![call.inst()], Vec::new(), 0);
        while let Some(&value) = values.get(followed) {
            followed += 1;
            for (user, reason) in EscapeAnalysis::of(value).escapes() {
                escapes.extend(self.cfg.id(user.block()).map(|block| (user, reason, block)));
                if reason == EscapeReason::Merged && values.len() <= MOST_MERGES && !values.contains(&user) {
                    values.push(user);
                }
            }
        }
        let rank = |&(_, reason, block): &_| (!self.can_return(block), reason == EscapeReason::Merged, block);
        let (user, reason, _) = escapes.into_iter().min_by_key(rank)?;
        let words = match reason {
            EscapeReason::Passed | EscapeReason::Thrown => user.as_call().and_then(passing),
            EscapeReason::Stored => storing(user),
            _ => None,
        };
        Some((words.unwrap_or_else(|| reason.to_string()), Some(user)))
    }
}

fn passing(call: Call<'_>) -> Option<String> {
    let symbol = callee_name(call)?;
    let in_runtime = symbol.strip_prefix("ijl_").or_else(|| symbol.strip_prefix("jl_"));
    Some(match (in_runtime, Allocator::of(call)) {
        (_, Some(holder)) => format!("it is put in a new {}", holder.object()),
        (Some("throw"), _) => "it is thrown".to_owned(),
        (Some("apply_generic"), _) => "it is an argument of a call whose method is chosen at run time".to_owned(),
        (Some("invoke"), _) => "it is an argument of a method that takes its arguments boxed".to_owned(),
        (Some(name), _) => match name.strip_prefix("f_") {
            Some(builtin) => format!("it is passed to the builtin `{builtin}`"),
            None => format!("it is passed to the runtime's `{symbol}`"),
        },
        (None, _) => format!("it is passed to `{}`, which was not inlined", source_name(&symbol)),
    })
}

fn storing(store: Inst<'_>) -> Option<String> {
    let place = store.operand(u32::from(store.kind() == Kind::Store)).underlying_object();
    Some(match place.as_call() {
        Some(call) if call.intrinsic() == Some(Intrinsic::GcLoaded) => "it is stored in an array".to_owned(),
        Some(call) => format!("it is stored in a new {}, which is on the heap", Allocator::of(call)?.object()),
        None if place.kind() == Kind::Alloca => "it is stored in a struct or argument list on the stack".to_owned(),
        None => return None,
    })
}
