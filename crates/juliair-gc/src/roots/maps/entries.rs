//! Stopping a module whose constructor has not run, as that of one which is added to a JIT late: the walk would end at its
//! first frame, and lose the roots from there on.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Builder, Function, HandleSet, IntPredicate, Kind, Place, Value};

use super::anchor::nullary_intrinsic;
use crate::contract::calls::is_thunk;
use crate::contract::conventions::is_llvms_own;

/// The functions by which code without maps can reach `mapped` from another module.
pub(super) fn find<'ir>(mapped: impl Iterator<Item = Function<'ir>>) -> Vec<Function<'ir>> {
    let mut reaching: Vec<_> = mapped.collect();
    let (mut seen, mut next): (HandleSet<_>, _) = (reaching.iter().copied().collect(), 0);
    while let Some(&function) = reaching.get(next) {
        reaching.extend(function.calls().map(|call| call.function()).filter(|&caller| seen.insert(caller)));
        next += 1;
    }
    reaching.retain(|&function| {
        !function.has_local_linkage()
            && !is_llvms_own(function.calling_convention())
            && !is_thunk(function)
            && !function.has_attribute(Attr::Naked)
    });
    reaching
}

/// Has `function` test the byte at `is_added`. While that is 0 it is the table that says so, and goes to `hook`.
pub(super) fn guard<'ir>(function: Function<'ir>, is_added: Value<'ir>, hook: Function<'ir>, cx: &PassContext<'ir>) {
    let (module, entry) = (function.module(), function.entry().expect("the function has a body"));
    let first = entry.instructions().find(|inst| inst.kind() != Kind::Alloca).expect("a block has a terminator");
    first.hoist_static_allocas();
    let (body, stop) = (first.split_block("has_maps"), function.add_block("lacks_maps", None));
    let (jump, byte) = (entry.terminator(), module.int_type(8));
    let at = Builder::before(jump).with_location(None);
    at.branch_if(at.icmp(IntPredicate::Eq, at.load(byte, is_added, 1).value(), byte.null()), stop, body);
    cx.erase(jump);

    let at = Builder::at_end(stop);
    at.call(hook, &[is_added]).add_attributes(Place::Function, &[module.attribute(Attr::Cold)]);
    at.call(nullary_intrinsic(module, "llvm.trap", module.void_type()), &[]);
    at.unreachable();
}
