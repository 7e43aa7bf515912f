//! Which calls lowering keeps, and which of those may collect.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Call, MemoryEffects, Place, Value};

/// The runtime's functions that never collect though their attributes allow it, without the
/// `jl_` or `ijl_` that they start with.
const NEVER_COLLECT: [&str; 6] =
    ["egal__unboxed", "lock_value", "unlock_value", "lock_field", "unlock_field", "pop_handler_noexcept"];

/// Whether `call` is one that lowering turns into exactly one such call. These line a block up
/// with its lowered form, where most instructions have no name to match by.
pub(super) fn is_anchor(call: Call<'_>) -> bool {
    use Intrinsic::*;
    let Some(callee) = call.callee() else { return true };
    match callee.intrinsic() {
        Some(Call | Call2 | Call3 | GcAllocObj | GcAllocMemory | GcAllocBytes) => true,
        Some(Safepoint | ExceptEnter | CancellationPoint | GetPgcstackOrNew | Blackbox) => true,
        Some(_) => false,
        None => !callee.name_starts_with("llvm."),
    }
}

/// What an anchor calls after lowering, where lowering has no choice.
pub(super) fn lowered_target(call: Call<'_>) -> Option<Value<'_>> {
    let target = match call.intrinsic() {
        Some(Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3) => call.arguments().next()?,
        Some(_) => return None,
        None => call.target(),
    };
    target.as_function().map(|_| target)
}

pub(super) fn returns_twice(call: Call<'_>) -> bool {
    call.attribute(Place::Function, Attr::ReturnsTwice).is_some()
}

/// Whether the collector may run during an anchor. Running it writes memory that the module
/// cannot reach, so a call that only reads, or touches only its arguments, does not.
pub(super) fn may_collect(call: Call<'_>) -> bool {
    if returns_twice(call) || call.string_attribute(Place::Function, "julia.safepoint").is_some() {
        return true;
    }
    let mut effects = call.attributes().memory_effects();
    if let Some(callee) = call.callee() {
        use Intrinsic::*;
        if matches!(callee.intrinsic(), Some(GcAllocObj | GcAllocMemory | GcAllocBytes | Safepoint)) {
            return true;
        }
        let is_leaf = callee.is_named("memcmp") || callee.string_attribute(crate::own::LEAF).is_some();
        if is_leaf || callee.intrinsic() == Some(Blackbox) {
            return false;
        }
        if callee.name_starts_with("jl_") || callee.name_starts_with("ijl_") {
            let name = callee.name();
            if name.split_once('_').is_some_and(|(_, rest)| NEVER_COLLECT.contains(&rest)) {
                return false;
            }
        }
        effects &= callee.attributes().memory_effects();
    }
    !MemoryEffects::READ.contains(effects) && !MemoryEffects::ARGUMENTS.contains(effects)
}
