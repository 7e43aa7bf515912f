//! What is known to take nothing from the collector, although its code is not at hand. All else may allocate.
//!
//! A function of Julia's runtime is listed only if, in both 1.10 and 1.12, nothing that it calls on a path that returns
//! reaches an allocator. That leaves out some that look harmless: `jl_subtype` and `jl_isa` instantiate types,
//! `jl_get_binding_value_seqcst` resolves the binding, and 1.10's `jl_array_del_end` may unshare the array. A finaliser
//! that runs at a safepoint or on leaving a handler is not the function's own work.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Function, Place};

use crate::contract::symbols::runtime_name;

/// When something may allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Allocates {
    Never,
    OnlyToThrow,
    Perhaps,
}

/// The runtime's functions, without `jl_` or `ijl_`.
#[rustfmt::skip]
const RUNTIME: &[&str] = &[
    // The task and its handlers.
    "get_pgcstack", "get_pgcstack_resolved", "get_ptls_states", "get_current_task", "get_task_tid",
    "get_task_threadpoolid", "get_world_counter", "enter_handler", "pop_handler", "pop_handler_noexcept",
    "excstack_state", "restore_excstack",
    // The remembered set grows with `realloc`.
    "gc_queue_root", "gc_queue_multiroot", "gc_safepoint", "gc_enable", "gc_is_enabled", "gc_collect",
    "gc_run_pending_finalizers",
    // Every such value has a box already.
    "box_bool", "box_int8", "box_uint8",
    // Identity.
    "egal", "egal__bits", "egal__bitstag", "egal__unboxed", "object_id", "object_id_", "type_hash", "eqtable_get",
    "eqtable_nextind",
    // Objects that exist.
    "lock_value", "unlock_value", "lock_field", "unlock_field", "array_isassigned", "array_ptr_copy",
    "genericmemory_owner", "string_ptr", "symbol_name", "value_ptr",
    "f_donotdelete", "clock_now", "hrtime", "errno", "set_errno", "try_substrtod", "try_substrtof",
];

const RUNTIME_UNLESS_IT_THROWS: &[&str] =
    &["arrayunset", "genericmemory_copyto", "load_and_lookup", "f_ifelse", "f_is", "f_typeof", "f__svec_ref"];

/// Even an object that exists is not thrown for free, as the task's stack of exceptions grows on the heap.
#[rustfmt::skip]
const RUNTIME_THROWS: &[&str] = &[
    "throw", "rethrow", "rethrow_other", "f_throw", "f_throw_methoderror", "error", "errorf", "exceptionf",
    "argument_error", "atomic_error", "type_error", "undefined_var_error", "has_no_field_error", "too_few_args",
    "too_many_args", "bounds_error", "bounds_error_v", "bounds_error_int", "bounds_error_ints",
    "bounds_error_tuple_int", "bounds_error_unboxed_int",
];

/// Functions of C's library that call nothing of the program's, and the like that come with Julia.
#[rustfmt::skip]
const C_LIBRARY: &[&str] = &[
    "bcmp", "memchr", "memcmp", "memcpy", "memmove", "memrchr", "memset", "strcmp", "strlen", "strncmp",
    "calloc", "free", "getenv", "malloc", "realloc",
    "setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp",
    "memhash", "memhash_seed", "u8_isvalid",
    "utf8proc_category", "utf8proc_charwidth", "utf8proc_islower", "utf8proc_isupper", "utf8proc_tolower",
    "utf8proc_totitle", "utf8proc_toupper",
    "julia__gnu_h2f_ieee", "julia__gnu_f2h_ieee", "julia__truncdfhf2", "julia__truncsfbf2", "julia__truncdfbf2",
    "julia_half_to_float", "julia_float_to_half", "julia_double_to_half",
];

/// Each also with `f` at its end.
#[rustfmt::skip]
const C_MATHEMATICS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "cos", "cosh", "erf", "erfc", "exp",
    "exp2", "expm1", "fabs", "floor", "fma", "fmax", "fmin", "fmod", "hypot", "ldexp", "log", "log10", "log1p", "log2",
    "modf", "pow", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc",
];

/// How the names start of LLVM's intrinsics that call nothing, although they lack `nocallback` in some version.
const LLVM_INSTRUCTIONS: &[&str] =
    &["llvm.trap", "llvm.debugtrap", "llvm.readcyclecounter", "llvm.x86.", "llvm.aarch64.", "llvm.arm.", "llvm.riscv."];

/// The statements that read the thread pointer, and those that wait in a spin lock.
#[rustfmt::skip]
const ASSEMBLY: &[&str] = &[
    "movq %fs:0, $0", "addq $1, $0", "movl %gs:0, $0", "addl $1, $0", "mrs $0, tpidr_el0", "mrs $0, tpidrro_el0",
    "and $0, $0, #-8", "mrc p15, 0, $0, c13, c0, 3", "mv $0, tp",
    "", "nop", "pause", "yield", "wfe", "sev",
];

pub(super) fn symbol(symbol: &str) -> Allocates {
    match runtime_name(symbol) {
        Some(name) if RUNTIME.contains(&name) => Allocates::Never,
        Some(name) if RUNTIME_UNLESS_IT_THROWS.contains(&name) || RUNTIME_THROWS.contains(&name) => {
            Allocates::OnlyToThrow
        }
        None if C_LIBRARY.contains(&symbol) || is_mathematics(symbol) || is_blas(symbol) => Allocates::Never,
        _ => Allocates::Perhaps,
    }
}

fn is_mathematics(symbol: &str) -> bool {
    C_MATHEMATICS.contains(&symbol) || symbol.strip_suffix('f').is_some_and(|name| C_MATHEMATICS.contains(&name))
}

/// A routine of BLAS or LAPACK as Julia names it for 64-bit indices, such as `dgemm_64_` or `cblas_ddot64_`.
fn is_blas(symbol: &str) -> bool {
    symbol.starts_with("cblas_") && symbol.ends_with("64_")
        || symbol.starts_with(['s', 'd', 'c', 'z', 'i']) && symbol.ends_with("_64_")
}

pub(super) fn always_throws(symbol: &str) -> bool {
    runtime_name(symbol).is_some_and(|name| RUNTIME_THROWS.contains(&name))
}

/// Whether a function is an intrinsic, of Julia's or LLVM's, that neither allocates nor runs other code.
pub(super) fn is_intrinsic(function: Function<'_>) -> bool {
    use Intrinsic::*;
    match function.intrinsic() {
        Some(GetPgcstack | Typeof | PointerFromObjref | GcLoaded | Blackbox | Safepoint | ExceptEnter) => true,
        Some(GcPreserveBegin | GcPreserveEnd | GcRootFlush | QueueGcRoot) => true,
        Some(NewGcFrame | PushGcFrame | PopGcFrame | GetGcFrameSlot) => true,
        Some(other) => other.is_write_barrier(),
        // LLVM sets its intrinsics' attributes itself.
        None if function.llvm_intrinsic().is_some() => {
            function.attributes().get(Place::Function, Attr::NoCallback).is_some()
                || function.has_attribute(Attr::Speculatable)
                || LLVM_INSTRUCTIONS.iter().any(|start| function.name_starts_with(start))
        }
        None => false,
    }
}

/// The functions of C's library that the back end may call for one of LLVM's intrinsics.
pub(super) fn library_calls(intrinsic: &str) -> impl Iterator<Item = String> + use<> {
    let name = intrinsic.split('.').nth(1).unwrap_or_default();
    [name.to_owned(), format!("{name}f")]
        .into_iter()
        .filter(|name| C_LIBRARY.contains(&&**name) || is_mathematics(name))
}

pub(super) fn is_assembly(code: &str) -> bool {
    let adds_number = |statement: &str| {
        let operands = statement.strip_prefix("addq $$").or_else(|| statement.strip_prefix("addl $$"));
        operands.and_then(|operands| operands.strip_suffix(", $0")).is_some_and(|it| it.parse::<i32>().is_ok())
    };
    let mut statements = code.split([';', '\n']).map(|statement| statement.trim_matches([' ', '\t']));
    statements.all(|statement| ASSEMBLY.contains(&statement) || adds_number(statement))
}
