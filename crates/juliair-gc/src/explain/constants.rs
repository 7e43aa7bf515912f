//! The constants of Julia's that a lowered call is about. Their symbols lead a running Julia to the values.

use juliair_core::ir::{Call, Kind, Value};

use super::allocators::Allocator;
use super::names::plain_type_name;
use crate::contract::symbols::{callee_name, global_behind, runtime_name};

/// How the names start of the runtime's allocators that are given their object's type.
#[rustfmt::skip]
const TYPED_ALLOCATORS: &[&str] = &[
    "alloc_genericmemory", "ptr_to_genericmemory", "alloc_array", "new_array", "reshape_array", "ptr_to_array",
    "new_struct", "new_bits",
];

/// The symbol of the type of what an allocator makes.
pub(super) fn allocated_type(call: Call<'_>, allocator: &Allocator) -> Option<String> {
    let type_in = |value| global_behind(value).filter(|symbol| plain_type_name(symbol).is_some());
    match allocator {
        Allocator::Inline { .. } => type_in(call.arguments().nth(2)?),
        _ if allocator.is_of_code_generator() => type_in(stored_tag(call)?),
        Allocator::Runtime { symbol, .. } => {
            let name = runtime_name(symbol).filter(|name| TYPED_ALLOCATORS.iter().any(|it| name.starts_with(it)))?;
            type_in(call.arguments().nth(if name == "alloc_genericmemory_unchecked" { 2 } else { 0 })?)
        }
        Allocator::Box { .. } | Allocator::Nameless => None,
    }
}

/// The symbol of the function that the runtime is asked to call, or of the binding that it is asked to read.
pub(super) fn looked_up(call: Call<'_>) -> Option<String> {
    matches!(runtime_name(&callee_name(call)?), Some("apply_generic" | "invoke" | "get_binding_value_seqcst"))
        .then(|| global_behind(call.arguments().next()?))?
}

/// What is stored in the word before a new object.
fn stored_tag(allocation: Call<'_>) -> Option<Value<'_>> {
    let module = allocation.inst().function().module();
    let mut addresses = vec![(allocation.value(), 0)];
    while let Some((address, offset)) = addresses.pop() {
        for (user, operand) in address.uses().into_iter().map(|it| (it.user(), it.index())) {
            match (user.kind(), operand) {
                (Kind::Store, 1) if offset < 0 => return Some(user.operand(0)),
                (Kind::BitCast | Kind::AddrSpaceCast, _) => addresses.push((user, offset)),
                (Kind::Gep, 0) if offset == 0 => {
                    addresses.extend(user.gep_constant_offset(module).map(|it| (user, it)))
                }
                _ => {}
            }
        }
    }
    None
}
