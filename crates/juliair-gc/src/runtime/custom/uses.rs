//! The uses of intrinsics that can be lowered. Pipeline text can run each pass alone, so each checks its own.

use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::dialect::{Collector, Intrinsic};
use juliair_core::ir::{Call, Function, Kind, TailKind, Value};
use juliair_core::{Error, ErrorKind};

use crate::contract::calls::OBJECT_AT;

/// Checks one user of an intrinsic.
pub(crate) fn check_use<'ir>(
    function: Function<'ir>,
    user: Value<'ir>,
    collector: Option<&Collector>,
) -> Result<(), Error> {
    let refuse = |kind, problem: &str, remedy: &str| {
        Err(Error::new(kind, format!("`{}` {problem}", function.name())).at(user).with_remedy(remedy))
    };
    let other_crate = |name: &str| {
        let remedy = format!("run the pass of `{name}` that lowers it, or the whole pipeline of `juliair-pipeline`");
        refuse(ErrorKind::UnsupportedInput, "is not lowered by `juliair-gc`", &remedy)
    };
    let intrinsic = match function.intrinsic() {
        Some(Intrinsic::ExceptEnter | Intrinsic::CancellationPoint) => return other_crate("juliair-atomics"),
        Some(intrinsic) => intrinsic,
        None if function.name_starts_with("julia.atomicmodify.") => return other_crate("juliair-atomics"),
        None if function.name_starts_with("julia.cpu.") => return other_crate("juliair-multiversion"),
        None => return Ok(()),
    };
    let is_direct =
        |call: &Call<'ir>| call.callee() == Some(function) && call.arguments().all(|it| it != call.target());
    let Some(call) = user.as_call().filter(is_direct) else {
        return refuse(
            ErrorKind::Intrinsic,
            "is used as a value",
            "only call it, with the type that it is declared with",
        );
    };
    match collector {
        Some(collector) => check_call(call, intrinsic, collector),
        None => call.check_intrinsic(intrinsic),
    }
}

pub(super) fn check_call(call: Call<'_>, intrinsic: Intrinsic, collector: &Collector) -> Result<(), Error> {
    call.check_intrinsic(intrinsic)?;
    let refuse = |kind, problem: &str, remedy: &str| {
        Err(Error::new(kind, format!("`{}` {problem}", intrinsic.name())).at(call.value()).with_remedy(remedy))
    };
    let needs_slot = collector.barrier().needs_slot();
    let has_tag = collector.header_words() > 0;
    let space = call.ty().address_space();
    match intrinsic {
        Intrinsic::GcAllocMemory | Intrinsic::GcAllocBytes | Intrinsic::QueueGcRoot | Intrinsic::GetPgcstackOrNew => {
            refuse(ErrorKind::UnsupportedInput, "needs Julia's runtime", "emit what `GcBuilder` does")
        }
        Intrinsic::WriteBarrier | Intrinsic::ObjectWriteBarrier if needs_slot => {
            refuse(ErrorKind::Intrinsic, "does not name the slot", "call `julia.field_write_barrier.p11`")
        }
        _ if intrinsic.is_field_barrier() && call.argument_count().is_multiple_of(2) => {
            refuse(ErrorKind::Intrinsic, "has a slot without a child", "give the parent, then each slot and its child")
        }
        Intrinsic::Typeof if !has_tag => {
            refuse(ErrorKind::Intrinsic, "reads a tag, and objects have none", "give the collector a header")
        }
        Intrinsic::GcAllocObj if space != Some(TRACKED) => {
            refuse(ErrorKind::Intrinsic, "yields no tracked pointer", "declare it to return `ptr addrspace(10)`")
        }
        Intrinsic::GetPgcstack if space != Some(0) => {
            refuse(ErrorKind::Intrinsic, "yields no plain pointer", "return `ptr`")
        }
        _ => Ok(()),
    }
}

/// Checks that a call of a function that `jl-prepare-gc` puts in an instruction's place is as that pass makes it.
pub(super) fn check_stand_in(call: Call<'_>) -> Result<(), Error> {
    let module = call.function().module();
    let signature = if call.target().is_named(OBJECT_AT) {
        module.pointer_type(TRACKED).function(&[module.pointer_type(0)], false)
    } else {
        module.void_type().function(&[module.pointer_type(DERIVED); 2], false)
    };
    if call.signature() == signature && call.kind() == Kind::Call && call.tail_kind() != TailKind::MustTail {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Declaration, format!("the name `{}` is juliair's own", call.target().name()))
        .at(call.value())
        .with_remedy("give the function another name"))
}
