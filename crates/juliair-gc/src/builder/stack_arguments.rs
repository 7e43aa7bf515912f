//! Steering tail calls round a fault of LLVM 22's x86 back end.
//!
//! Under `tailcc` and `swifttailcc` it compiles a `musttail` call as if no argument were on the stack (LLVM's bug 199224).
//! It compiles a `tail` call rightly, and that is a jump too. Any LLVM may get the module, so this does not ask which is ours.

use juliair_core::ir::{Attr, Attributes, Call, Function, Place, TailKind, Type, TypeKind};
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, Options, Pass, PassContext, PassInfo};

use crate::contract::calls::{JUMP, TAIL_CONVENTIONS};

pub(super) struct RelaxTailCalls;

impl Pass for RelaxTailCalls {
    const INFO: PassInfo =
        PassInfo::new("jl-relax-tail-calls", "Make `tail` of the `musttail` calls that x86's back end gets wrong")
            .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl FunctionPass for RelaxTailCalls {
    fn run<'ir>(&self, function: Function<'ir>, _: &PassContext<'ir>) -> Result<Changed, Error> {
        let registers = x86_argument_registers(function.module().triple());
        let Some(registers) = registers.filter(|_| TAIL_CONVENTIONS.contains(&function.calling_convention())) else {
            return Ok(Changed::Nothing);
        };
        // The callee pops its arguments, so the caller's own count too.
        let has_own = may_use_stack(function.signature(), function.attributes(), registers);
        let calls = function
            .instructions()
            .filter_map(|inst| inst.as_call())
            .filter(|call| call.tail_kind() == TailKind::MustTail);
        let spoilt = calls.filter(|call| has_own || may_use_stack(call.signature(), call.attributes(), registers));
        let spoilt: Vec<_> = spoilt.collect();
        if !spoilt.is_empty() {
            check_exit(function)?;
        }
        Ok(Changed::instructions_if(spoilt.into_iter().map(relax).count() > 0))
    }
}

/// Code generation would put its call between a [relaxed](relax) tail call and the return.
pub(super) fn check_exit(function: Function<'_>) -> Result<(), Error> {
    const HOOK: &str = "instrument-function-exit-inlined";
    function.string_attribute(HOOK).map_or(Ok(()), |_| {
        let problem = format!("a function with `\"{HOOK}\"` cannot make a guaranteed tail call");
        Err(Error::new(ErrorKind::UnsupportedInput, problem)
            .in_function(function)
            .with_remedy("leave the attribute out, and call the hook yourself before each exit"))
    })
}

pub(super) fn relax(call: Call<'_>) {
    let (function, module) = (call.function(), call.function().module());
    call.set_tail_kind(TailKind::Tail);
    call.add_attributes(Place::Function, &[module.string_attribute(JUMP, "")]);
    // It would not have stopped `musttail`.
    if let Some(disabled) = function.attributes().get_string(Place::Function, "disable-tail-calls") {
        function.set_attributes(function.attributes().without(module, Place::Function, disabled));
    }
}

/// None for another architecture. A module without a triple is for the host, which may be x86-64.
fn x86_argument_registers(triple: &str) -> Option<usize> {
    match triple.split('-').next().unwrap_or_default() {
        "" | "x86_64" | "x86_64h" | "amd64" => {
            Some(if triple.contains("win") && !triple.contains("darwin") { 4 } else { 6 })
        }
        "i386" | "i486" | "i586" | "i686" => Some(0),
        _ => None,
    }
}

fn may_use_stack<'ir>(signature: Type<'ir>, attributes: Attributes<'ir>, registers: usize) -> bool {
    let parameters = signature.parameters();
    let fits = |ty: Type<'_>| {
        matches!(ty.kind(), TypeKind::Pointer | TypeKind::Float | TypeKind::Double)
            || ty.int_width().is_some_and(|bits| bits <= 64)
    };
    let is_copied = |index| attributes.get(Place::Parameter(index), Attr::ByVal).is_some();
    // A large result is returned through a hidden argument.
    let hidden = usize::from(signature.result().is_some_and(|result| !fits(result) && !result.is_void()));
    parameters.len() + hidden > registers || (0..).zip(parameters).any(|(index, ty)| !fits(ty) || is_copied(index))
}
