//! References that travel where no frame can show them.

use juliair_core::ir::{Attr, Call, Inst, Kind, Place, Value};
use juliair_core::{Error, ErrorKind};

use super::flow::Flow;
use crate::contract::references::holds_reference;

pub(super) fn check(flow: &Flow<'_>, callee_roots: bool) -> Result<(), Error> {
    let refuse = |inst: Inst<'_>, message, remedy| {
        Err(Error::new(ErrorKind::UnsupportedInput, message).at(inst.value()).with_remedy(remedy))
    };
    let may_collect = flow.steps.iter().any(|step| step.is_safepoint);
    for step in &flow.steps {
        let call = step.inst.as_call().filter(|_| step.intrinsic.is_none());
        let passes = step.is_safepoint && call.is_some_and(has_variadic_reference);
        let takes = may_collect && step.inst.kind() == Kind::VaArg && holds_reference(step.inst.ty());
        if callee_roots && (passes || takes) {
            let message = "a reference is a variadic argument, which a callee cannot root";
            return refuse(step.inst, message, "pass the address and the length of an `alloca` of references");
        }
        if accesses_swift_error(step.inst) || call.is_some_and(passes_swift_error) {
            let message = "a reference is kept in `swifterror` memory, which is a register that no frame shows";
            return refuse(step.inst, message, "take the attribute off, or return the error in a struct");
        }
    }
    Ok(())
}

fn has_variadic_reference(call: Call<'_>) -> bool {
    let fixed = call.signature().is_variadic().then(|| call.signature().parameters().len());
    fixed.is_some_and(|fixed| {
        call.arguments().skip(fixed).any(|it| holds_reference(it.ty()) && !it.kind().is_constant())
    })
}

fn accesses_swift_error(inst: Inst<'_>) -> bool {
    let (address, ty) = match inst.kind() {
        Kind::Load => (inst.operand(0), inst.ty()),
        Kind::Store => (inst.operand(1), inst.operand(0).ty()),
        _ => return false,
    };
    let is_marked = |index| inst.function().attributes().get(Place::Parameter(index), Attr::SwiftError).is_some();
    holds_reference(ty) && address.parameter_index().is_some_and(is_marked)
}

fn passes_swift_error(call: Call<'_>) -> bool {
    let is_typed = |address: Value<'_>| address.as_inst().and_then(Inst::allocated_type).is_some_and(holds_reference);
    let is_marked = |index| call.attribute(Place::Parameter(index), Attr::SwiftError).is_some();
    (0..).zip(call.arguments()).any(|(index, argument)| is_typed(argument) && is_marked(index))
}
