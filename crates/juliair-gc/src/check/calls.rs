//! Which calls lowering keeps.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Value};

use crate::contract::calls::is_safepoint;

/// Whether `call` is one that lowering turns into exactly one such call. These line a block up
/// with its lowered form, where most instructions have no name to match by.
pub(super) fn is_anchor(call: Call<'_>) -> bool {
    use Intrinsic::*;
    let Some(callee) = call.callee() else { return true };
    match callee.intrinsic() {
        Some(Call | Call2 | Call3 | GcAllocObj | GcAllocMemory | GcAllocBytes) => true,
        Some(Safepoint | ExceptEnter | CancellationPoint | GetPgcstackOrNew | Blackbox) => true,
        Some(_) => false,
        None => !callee.name_starts_with("llvm.") || is_safepoint(call.inst()),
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
