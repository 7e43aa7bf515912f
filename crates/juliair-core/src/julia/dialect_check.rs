//! Noticing IR of another Julia version than the one named.
//!
//! Lowering it would leave intrinsics behind or use wrong offsets. Only calls count as evidence,
//! since modules carry unused declarations.

use juliair_dialect::{Behaviour, Dialect, Fact, Intrinsic, Runtime, Version};

use crate::ir::{Call, Function, Kind, Module, Value};
use crate::{Error, ErrorKind};

/// Fails if the module has something that no IR of the runtime's version has.
pub(crate) fn check_dialect(module: Module<'_>, runtime: &Runtime) -> Result<(), Error> {
    // A front end of one's own follows no version of Julia.
    if runtime.collector().is_some() {
        return Ok(());
    }
    let (named, functions) = (runtime.dialect(), module.functions());
    for &function in functions.iter().filter(|function| function.name_starts_with("julia.")) {
        let Some(has_it) = dialects_with(function) else { continue };
        if !has_it(named)
            && let Some(call) = function.calls().next_back()
        {
            return Err(wrong(named, &format!("this form of `{}`", function.name()), call.value(), has_it));
        }
    }
    check_address_spaces(module, &functions)?;
    // IR that is written by hand, such as Julia's own tests, often has any offset for the task.
    let is_generated = module.flag("julia.debug_level").is_some()
        || functions.iter().any(|function| function.string_attribute("julia.fsig").is_some());
    if is_generated { check_task_offset(module, runtime) } else { Ok(()) }
}

/// Without `raw=true`, `code_llvm` strips the address spaces that tell objects from other pointers.
fn check_address_spaces(module: Module<'_>, functions: &[Function<'_>]) -> Result<(), Error> {
    let is_stripped = |function: &&Function<'_>| {
        (function.name_starts_with("jfptr_") || function.name_starts_with("japi"))
            && function.signature().result().and_then(|result| result.address_space()) == Some(0)
    };
    let is_unlowered = || {
        module.intrinsic(Intrinsic::GetPgcstack).is_some_and(|getter| getter.is_used())
            && module.data_layout().contains("ni:10")
    };
    let Some(&wrapper) = functions.iter().find(is_stripped).filter(|_| is_unlowered()) else { return Ok(()) };
    Err(Error::new(
        ErrorKind::UnsupportedInput,
        "Julia's objects have lost their address space, and would get no roots",
    )
    .in_function(wrapper)
    .with_remedy("save the module with `code_llvm(…; raw=true, dump_module=true, optimize=false)`"))
}

/// Which dialects have this intrinsic, with this signature, unless all do.
fn dialects_with(function: Function<'_>) -> Option<Box<dyn Fn(Dialect) -> bool>> {
    let (parameters, result) = (function.parameter_count(), function.signature().result()?);
    let (behaviour, holds) = match function.intrinsic() {
        Some(Intrinsic::ExceptEnter) => {
            let (takes_task, returns_buffer) = (parameters > 0, result.int_width().is_none());
            // No version returns a buffer without taking the task; the lowering explains that.
            return (takes_task || !returns_buffer).then_some(Box::new(move |dialect| {
                dialect.has(Behaviour::HAS_EXCEPT_ENTER)
                    && dialect.has(Behaviour::HANDLERS_TAKE_TASK) == takes_task
                    && dialect.has(Behaviour::EXCEPT_ENTER_RETURNS_BUFFER) == returns_buffer
            }));
        }
        Some(Intrinsic::GcLoaded | Intrinsic::Call3) => (Behaviour::HAS_GC_LOADED, true),
        Some(Intrinsic::GcAllocBytes) if parameters > 2 => (Behaviour::ALLOC_BYTES_TAKES_TAG, true),
        Some(Intrinsic::GcAllocMemory) => (Behaviour::OPTIMISES_MEMORY_ALLOCATIONS, true),
        Some(Intrinsic::CancellationPoint) => (Behaviour::HAS_RESET_REGIONS, true),
        Some(Intrinsic::WriteBarrier) => (Behaviour::BARRIERS_LOWERED_FINALLY, false),
        Some(barrier) if barrier.is_write_barrier() => (Behaviour::BARRIERS_LOWERED_FINALLY, true),
        None if function.name_starts_with("julia.atomicmodify.") => (Behaviour::HAS_ATOMIC_MODIFY, true),
        None if function.name_starts_with("julia.cpu.supports.") => (Behaviour::CPU_QUERIES_USE_TABLES, true),
        _ => return None,
    };
    Some(Box::new(move |dialect| dialect.has(behaviour) == holds))
}

/// Generated code finds the task at a fixed distance before the GC stack, which differs by version.
fn check_task_offset(module: Module<'_>, runtime: &Runtime) -> Result<(), Error> {
    let Ok(expected) = runtime.integer(Fact::TaskGcstack, module.triple()) else { return Ok(()) };
    let getters = [Intrinsic::GetPgcstack, Intrinsic::GetPgcstackOrNew].map(|getter| module.intrinsic(getter));
    // One code generator made the whole module, so one function is evidence enough.
    let first = getters.into_iter().flatten().flat_map(Function::calls).find_map(|call| task_of(call, module));
    let Some((task, distance)) = first.filter(|&(_, distance)| distance != expected) else { return Ok(()) };
    let has_it = |dialect| Runtime::new(dialect).integer(Fact::TaskGcstack, module.triple()) == Ok(distance);
    let what = format!("a task {distance} bytes before its GC stack, instead of {expected}");
    Err(wrong(runtime.dialect(), &what, task, has_it))
}

fn task_of<'ir>(stack: Call<'ir>, module: Module<'ir>) -> Option<(Value<'ir>, i64)> {
    // Typed pointers leave a cast between the two.
    let casts = stack.users().filter(|user| user.kind() == Kind::BitCast);
    stack.users().chain(casts.flat_map(Value::users)).find_map(|user| {
        let distance = user.gep_constant_offset(module)?.checked_neg()?;
        (distance > 0 && is_task(user)).then_some((user, distance))
    })
}

/// Optimisation folds the offsets of the task's fields into the task's own, so most are no evidence.
fn is_task(address: Value<'_>) -> bool {
    let allocates = |user: Value<'_>| user.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GcAllocObj);
    address.name_starts_with("current_task") || address.users().any(allocates)
}

fn wrong(named: Dialect, what: &str, culprit: Value<'_>, has_it: impl Fn(Dialect) -> bool) -> Error {
    let others: Vec<_> = Version::ALL.iter().filter(|&&version| has_it(Dialect::new(version))).collect();
    let remedy = match others.as_slice() {
        [] => "no known version has it; `jlopt --probe-julia` saves the profile of the Julia that emitted it".into(),
        [only] => format!("it looks like IR of Julia {only}; name that version"),
        [first, .., last] => format!("it looks like IR of Julia {first} to {last}; name the version that emitted it"),
    };
    let message = format!("the IR is not of the dialect of Julia {}: it has {what}", named.version());
    Error::new(ErrorKind::WrongDialect, message).at(culprit).with_remedy(remedy)
}
