//! Moving allocas into the frame.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Builder, HandleSet, Inst, Kind, List, LlvmIntrinsic, Value};

use crate::contract::calls::is_safepoint;
use crate::roots::analysis::origins::Origins;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::stack::RootArray;

/// Replaces the array's memory by `slot`, and returns the replacement.
pub(crate) fn move_into_frame<'ir>(
    array: &RootArray<'ir>,
    at: Builder<'ir>,
    slot: Value<'ir>,
    cx: &PassContext<'ir>,
) -> Value<'ir> {
    // The collector reads a slot for as long as the frame is pushed.
    let users = array.base.uses().into_iter().filter_map(|site| site.user().as_inst());
    let with_unreachable: List<Inst<'ir>> = users.filter(|user| is_lifetime_marker(user.value())).collect();
    for &marker in array.lifetime_markers.iter().chain(&with_unreachable).filter(|marker| !marker.is_erased()) {
        cx.erase(marker);
    }
    let address = at.to_address_space(slot, array.base.ty().address_space().unwrap_or(0));
    if let Some(alloca) = array.base.as_inst() {
        address.take_name(array.base);
        alloca.replace_uses_with(address);
        cx.erase(alloca);
    } else {
        for site in array.base.uses() {
            site.user().as_inst().expect("only instructions use a parameter").set_operand(site.index(), address);
        }
        at.store(at.load(array.ty, array.base, array.alignment).value(), address, array.alignment);
    }
    address
}

fn is_lifetime_marker(value: Value<'_>) -> bool {
    matches!(llvm_intrinsic(value), Some(LlvmIntrinsic::LifetimeStart | LlvmIntrinsic::LifetimeEnd))
}

fn llvm_intrinsic(value: Value<'_>) -> Option<LlvmIntrinsic> {
    value.as_call()?.llvm_intrinsic()
}

/// The writes of zero with which the function starts its root arrays. A new frame is zeroed anyway.
pub(crate) fn initial_zeroing<'ir>(scan: &Scan<'ir>, arrays: &[RootArray<'ir>]) -> Vec<Inst<'ir>> {
    let Some(entry) = scan.function.entry().filter(|_| !arrays.is_empty()) else { return Vec::new() };
    let mut untouched: HandleSet<Value<'ir>> = arrays.iter().map(|array| array.base).collect();
    let mut origins = Origins::default();
    let mut redundant = Vec::new();
    for inst in entry.instructions().filter(|inst| inst.may_write_memory() && !is_lifetime_marker(inst.value())) {
        let (address, value, is_plain) = match inst.kind() {
            Kind::Store => (inst.operand(1), inst.operand(0), !inst.is_volatile()),
            _ if llvm_intrinsic(inst.value()) == Some(LlvmIntrinsic::Memset) && !is_safepoint(inst) => {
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
