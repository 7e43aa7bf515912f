//! Moving allocas into the frame.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Builder, HandleSet, Inst, Kind, LlvmIntrinsic, Value};

use super::origins::Origins;
use super::scan::Scan;
use super::stack_roots::RootArray;

/// Replaces `alloca` by `slot`, and returns the replacement.
pub(super) fn move_into_frame<'ir>(
    alloca: Inst<'ir>,
    at: Builder<'ir>,
    slot: Value<'ir>,
    cx: &PassContext<'ir>,
) -> Value<'ir> {
    // The collector reads a slot for as long as the frame is pushed.
    final_users(alloca).into_iter().filter(|user| is_lifetime_marker(user.value())).for_each(|marker| cx.erase(marker));
    let address = at.to_address_space(slot, alloca.ty().address_space().unwrap_or(0));
    address.take_name(alloca.value());
    alloca.replace_uses_with(address);
    cx.erase(alloca);
    address
}

/// The instructions that use the address of `alloca`, other than to compute an address.
pub(super) fn final_users(alloca: Inst<'_>) -> Vec<Inst<'_>> {
    let mut users = Vec::new();
    let mut seen = HandleSet::default();
    let mut pending = vec![alloca.value()];
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match user.kind() {
                Kind::Gep | Kind::BitCast | Kind::AddrSpaceCast | Kind::Phi | Kind::Select => {
                    pending.extend(seen.insert(user).then_some(user));
                }
                _ => users.extend(user.as_inst()),
            }
        }
    }
    users
}

pub(super) fn is_lifetime_marker(value: Value<'_>) -> bool {
    matches!(llvm_intrinsic(value), Some(LlvmIntrinsic::LifetimeStart | LlvmIntrinsic::LifetimeEnd))
}

fn llvm_intrinsic(value: Value<'_>) -> Option<LlvmIntrinsic> {
    value.as_call()?.llvm_intrinsic()
}

/// The writes of zero with which the function starts its root arrays. A new frame is zeroed anyway.
pub(super) fn initial_zeroing<'ir>(scan: &Scan<'ir>, arrays: &[RootArray<'ir>]) -> Vec<Inst<'ir>> {
    let Some(entry) = scan.function.entry().filter(|_| !arrays.is_empty()) else { return Vec::new() };
    let mut untouched: HandleSet<Value<'ir>> = arrays.iter().map(|array| array.alloca.value()).collect();
    let mut origins = Origins::default();
    let mut redundant = Vec::new();
    for inst in entry.instructions().filter(|inst| inst.may_write_memory() && !is_lifetime_marker(inst.value())) {
        let (address, value, is_plain) = match inst.kind() {
            Kind::Store => (inst.operand(1), inst.operand(0), !inst.is_volatile()),
            _ if llvm_intrinsic(inst.value()) == Some(LlvmIntrinsic::Memset) => {
                (inst.operand(0), inst.operand(1), inst.operand(3).is_null())
            }
            _ if inst.as_call().and_then(|call| call.intrinsic()) == Some(Intrinsic::GetPgcstack) => continue,
            _ => break,
        };
        let origin = origins.of(address).pointer;
        if origin.kind() != Kind::Alloca {
            break;
        } else if !(is_plain && value.is_null()) {
            untouched.remove(&origin);
        } else if untouched.contains(&origin) {
            redundant.push(inst);
        }
    }
    redundant
}
