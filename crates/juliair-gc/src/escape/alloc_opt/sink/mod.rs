//! Partial escape analysis: keeping an object in registers until a path needs it on the heap.
//!
//! A *name* is an allocation, or a phi or select of names, and a *web* is the names that flow into
//! one another. Each name gets its own slots for the object's fields, which a merge copies. Where
//! a name escapes, a new allocation is filled from its slots. That point dominates every use that
//! can follow it, so a use sees either the slots or the one new object, and identity is kept.

mod identity;
mod placement;
mod rebuild;
mod safe_point;
mod web;

use juliair_core::ir::{Block, Function, HandleMap, HandleSet, Inst};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo, RemarkKind};

use self::placement::{Paths, Placer};
use self::rebuild::Rebuilder;
pub(in crate::escape) use self::rebuild::merged_type;
pub(in crate::escape) use self::safe_point::SafePoints;
use self::web::Web;
use super::rewrite::Rewriter;
use super::{REMARKS, optimise};
use crate::contract::barriers::may_start_old;
use crate::escape::allocation::Allocation;

/// Does what [`AllocOpt`](super::AllocOpt) does with exact fields, and also allocates an object
/// only on the paths where it escapes (`jl-sink-allocs`). Objects that meet in a phi or select,
/// in loops too, become phis of their fields. Julia has no such pass.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{PassManager, Runtime, SinkAllocs};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "
///     declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
///     declare void @throw(ptr addrspace(10)) noreturn
///     define void @check(ptr %task, ptr addrspace(10) %type, i64 %index, i1 %valid) {
///       %error = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
///       store i64 %index, ptr addrspace(10) %error
///       br i1 %valid, label %pass, label %fail
///     pass:
///       ret void
///     fail:
///       call void @throw(ptr addrspace(10) %error)
///       unreachable
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(SinkAllocs::default()).run(&module)?;
/// let output = module.to_string();
/// assert!(output.find("fail:") < output.find("call ptr addrspace(10) @julia.gc_alloc_obj"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SinkAllocs {}

impl Pass for SinkAllocs {
    const INFO: PassInfo = PassInfo::new("jl-sink-allocs", "Allocate objects only on the paths where they escape");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for SinkAllocs {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        sink_all(function, cx)
    }
}

pub(in crate::escape) fn sink_all<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
    optimise(function, true, Some(Sinker::default()), cx)
}

/// What sinking remembers about one function.
#[derive(Default)]
pub(super) struct Sinker<'ir> {
    /// The allocations that sinking made, which are as late as they can be.
    settled: HandleSet<Inst<'ir>>,
    /// The last phi of each block that has been given some. LLVM would pass all the others to find it.
    last_phis: HandleMap<Block<'ir>, Inst<'ir>>,
    paths: Paths<'ir>,
}

impl<'ir> Sinker<'ir> {
    /// Replaces the allocation, with its web if that works, or makes it worth another try. Says whether it did either.
    pub(super) fn sink(&mut self, allocation: Allocation<'ir>, rewriter: &mut Rewriter<'_, 'ir>) -> bool {
        let call = allocation.call.inst();
        if allocation.is_memory || self.settled.contains(&call) {
            return false;
        }
        let Some(alone) = Web::alone(allocation, &mut rewriter.facts) else { return false };
        if identity::answer_tests(allocation, &alone.names[0].uses, rewriter) {
            rewriter.worklist.add(allocation);
            return true;
        }
        let tried = &mut rewriter.worklist.tried_webs;
        let is_new_web = alone.has_merges() && tried.insert(call);
        let whole = if is_new_web { Web::around(allocation, tried, &mut rewriter.facts) } else { None };
        // A rebuilt object is filled without barriers.
        let needs_barriers = rewriter.cx.runtime().collector().is_some_and(|it| may_start_old(allocation.call, it));
        for mut web in whole.into_iter().chain([alone]) {
            if let Some(layout) = (Placer { facts: &mut rewriter.facts, paths: &self.paths }).place(&mut web)
                && !(needs_barriers && web.needs_object())
            {
                report(&web, rewriter.cx);
                rewriter.facts.room.take(layout.slot_bytes() * web.names.len() as u64);
                Rebuilder { rewriter, sinker: self }.rebuild(&web, &layout);
                return true;
            }
        }
        false
    }
}

fn report<'ir>(web: &Web<'ir>, cx: &PassContext<'ir>) {
    let places = web.names.iter().map(|name| name.places.len()).sum::<usize>();
    for allocation in web.allocations() {
        cx.count(if places == 0 { "allocations dissolved" } else { "allocations sunk" }, 1);
        cx.remark(RemarkKind::Passed, REMARKS, "Sunk Allocation", allocation.call.inst(), |remark| {
            remark
                .text("GC allocation replaced by its fields, and rebuilt in ")
                .field("Places", places.to_string())
                .text(" places")
        });
    }
}
