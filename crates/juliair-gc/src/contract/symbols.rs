//! Which function of Julia's runtime a call goes to, however Julia's code generator names it.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Kind, Value};

/// What a call runs, also through `julia.call`.
pub(crate) fn call_target(call: Call<'_>) -> Value<'_> {
    let is_generic = matches!(call.intrinsic(), Some(Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3));
    call.arguments().next().filter(|_| is_generic).unwrap_or_else(|| call.target())
}

/// The symbol that a call goes to, also through the stub by which an image finds a C function.
pub(crate) fn callee_name(call: Call<'_>) -> Option<String> {
    let target = call_target(call);
    // The cache of a `ccall` comes first in the phi that joins it with the lookup.
    let target = if target.kind() == Kind::Phi { target.try_operand(0)? } else { target };
    let name = global_behind(target)?;
    match c_function_of_stub(&name) {
        Some(function) => Some(function.to_owned()),
        None => (target == call_target(call)).then_some(name),
    }
}

/// The C function whose address `jlplt_NAME_12_got` or `ccall_NAME_12` holds.
pub(crate) fn c_function_of_stub(symbol: &str) -> Option<&str> {
    let plt = symbol.strip_prefix("jlplt_").and_then(|stub| Some(stub.rsplit_once("_got")?.0));
    without_number(plt.or_else(|| symbol.strip_prefix("ccall_"))?)
}

/// The name of one of the runtime's functions, without `jl_` or `ijl_`.
pub(crate) fn runtime_name(symbol: &str) -> Option<&str> {
    symbol.strip_prefix("ijl_").or_else(|| symbol.strip_prefix("jl_"))
}

/// The name of the global that a value is, or is loaded from.
pub(crate) fn global_behind(mut value: Value<'_>) -> Option<String> {
    // Code that cannot be reached may use its own result.
    const MOST_STEPS: usize = 8;
    for _ in 0..MOST_STEPS {
        match value.operator() {
            Kind::Load | Kind::BitCast | Kind::AddrSpaceCast | Kind::IntToPtr | Kind::PtrToInt => {
                value = value.operand(0)
            }
            _ => break,
        }
    }
    value.as_global().map(|global| global.name())
}

/// `name` in `name_123`, or in its clone `name_123.2`.
pub(crate) fn without_number(symbol: &str) -> Option<&str> {
    let (name, number) = symbol.rsplit_once('_')?;
    (!number.is_empty() && number.chars().all(|it| it.is_ascii_digit() || it == '.')).then_some(name)
}

/// Whether `call` is a plain call of the runtime's function `name`, which has no `jl_` or `ijl_`.
pub(crate) fn calls_runtime(call: Call<'_>, name: &str) -> bool {
    call.kind() == Kind::Call
        && call_target(call).as_function().is_none_or(|callee| callee.is_declaration())
        && callee_name(call).is_some_and(|symbol| runtime_name(&symbol) == Some(name))
}
