//! The functions that no frame can make right.

use juliair_core::dialect::address_space::CALLEE_ROOTED;
use juliair_core::ir::{Call, HandleSet, Kind, Value};
use juliair_core::{Error, ErrorKind};

use super::extent::FrameExtent;
use super::gc_stack::GcStack;
use crate::contract::calls::{has_tail_convention, is_leaf, is_required_tail_call};
use crate::contract::coroutines::check_suspension;
use crate::contract::lanes::is_scalable;
use crate::contract::references::is_gc_pointer;
use crate::roots::analysis::demand::Demand;
use crate::roots::analysis::scan::Scan;

fn unsupported(message: &str, culprit: Call<'_>, remedy: &str) -> Error {
    Error::new(ErrorKind::UnsupportedInput, message).at(culprit.value()).with_remedy(remedy)
}

/// Checks the promises between the function and its callers.
pub(crate) fn check_function(scan: &Scan<'_>) -> Result<(), Error> {
    if let Some(safepoint) = scan.safepoints.iter().find(|safepoint| !safepoint.returns_twice)
        && is_leaf(scan.function)
    {
        return Err(Error::new(ErrorKind::GcInvariant, "a function that is said never to collect has a call that may")
            .at(safepoint.call.value())
            .with_remedy(
                "take `\"gc-leaf-function\"` off the function, or give it to this call too if that never collects",
            ));
    }
    if let Some(suspension) = scan.sites.suspension {
        check_suspension(suspension)?;
    }
    let is_unrooted =
        |parameter: &Value<'_>| parameter.ty().address_space() == Some(CALLEE_ROOTED) && parameter.is_used();
    for parameter in scan.function.parameters().filter(is_unrooted) {
        let mut calls = scan.safepoints.iter().map(|safepoint| safepoint.call);
        if let Some(call) = calls.find(|call| call.arguments().all(|argument| argument != parameter)) {
            let remedy = "take the parameter in address space 10, which the caller roots";
            return Err(unsupported("a callee-rooted parameter may be freed at a safepoint", call, remedy));
        }
    }
    Ok(())
}

/// Checks that no reference is kept as an integer, where a safepoint would not see it. GVN does that to a value that
/// is stored and loaded as two types, once the data layout no longer calls the collector's pointers non-integral.
pub(crate) fn check_no_round_trip(scan: &Scan<'_>) -> Result<(), Error> {
    use Kind::*;
    let mut seen = HandleSet::default();
    for cast in scan.sites.from_integers.iter().filter(|_| !scan.safepoints.is_empty()) {
        let mut pending = vec![cast.operand(0)];
        while let Some(bits) = pending.pop() {
            let Some(inst) = bits.as_inst().filter(|_| seen.insert(bits)) else { continue };
            match inst.kind() {
                PtrToInt if is_gc_pointer(inst.operand(0).ty()) => {
                    return Err(Error::new(ErrorKind::GcInvariant, "a GC pointer is made of another one's bits")
                        .at(cast.value())
                        .with_remedy("keep it a pointer, and run no optimiser between `jl-remove-ni` and this pass"));
                }
                Select => pending.extend(inst.operands().skip(1)),
                BitCast | Trunc | ZExt | SExt | Freeze | Phi | Add | Sub | And | Or | Xor | Shl | LShr | AShr
                | InsertValue | ExtractValue | InsertElement | ExtractElement | ShuffleVector => {
                    pending.extend(inst.operands());
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Checks that the frame can be on the chain wherever it must hold a value.
pub(crate) fn check_demands<'ir>(scan: &Scan<'ir>, demand: &Demand, gc_stack: &GcStack<'ir>) -> Result<(), Error> {
    for (safepoint, _) in std::iter::zip(&scan.safepoints, &demand.at_safepoint).filter(|pair| !pair.1.is_empty()) {
        if safepoint.block.index() == 0 {
            gc_stack.check_precedes(safepoint.call)?;
        }
        if is_required_tail_call(safepoint.call.inst()) {
            return Err(unsupported(
                "a `musttail` call, or a tail call under `tailcc`, needs a root, and the frame is gone by then",
                safepoint.call,
                "use a plain call, or pass only objects that are rooted elsewhere, such as the function's own arguments, \
                 and not through a variable",
            ));
        }
    }
    Ok(())
}

/// Checks that no pop comes between a guaranteed tail call and a return in another block, which LLVM would join to it.
pub(crate) fn check_tail_calls<'ir>(scan: &Scan<'ir>, extent: &FrameExtent<'ir>) -> Result<(), Error> {
    for block in scan.cfg.ids().filter(|block| extent.has_frame[block.index()]) {
        let &[next] = scan.cfg.successors(block) else { continue };
        let only_returns = || scan.cfg.block(next).insertion_point().is_some_and(|first| first.kind() == Kind::Ret);
        let last = scan.cfg.block(block).terminator().previous().and_then(|inst| inst.as_call());
        if let Some(call) = last.filter(|&call| has_tail_convention(call) && only_returns()) {
            let message = "a tail call under `tailcc` is followed by a branch to a return, where the frame is popped";
            return Err(unsupported(message, call, "make it a `musttail` call, with a return of its own"));
        }
    }
    Ok(())
}

/// The error for a pointer that is live at a safepoint, and whose object has no address to store.
pub(crate) fn unknown_object(pointer: Value<'_>) -> Error {
    if is_scalable(pointer.ty()) {
        let message = "a scalable vector of pointers to different objects is live at a safepoint";
        return Error::new(ErrorKind::UnsupportedInput, message)
            .at(pointer)
            .with_remedy("use a vector of a fixed length, or load this one again after the safepoint");
    }
    Error::new(ErrorKind::GcInvariant, "a derived pointer is live at a safepoint, and its object is unknown")
        .at(pointer)
        .with_remedy("load or return a tracked pointer, and derive this one from it")
}
