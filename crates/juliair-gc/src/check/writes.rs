//! Showing that lowering has added no write that could undo the frame, which the other checks would not see.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Function, HandleSet, Inst, Kind, LlvmIntrinsic, Ordering, Value};
use juliair_core::{Error, ErrorKind};

use super::layout::{or_copy_in_frame, slot_call};
use crate::contract::pointers::split_offset;
use crate::contract::references::is_gc_pointer;

/// A function's writes through plain pointers, any of which may reach the frame or the chain.
#[derive(Clone, Copy, Default)]
pub(super) struct PlainWrites {
    count: usize,
    to_chain: bool,
}

impl PlainWrites {
    pub(super) fn before_lowering<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Self {
        let mut writes = Self::default();
        for address in function.instructions().filter_map(plain_address) {
            writes.count += 1;
            writes.to_chain |= is_chain(address, function, cx);
        }
        writes
    }

    /// `own_memory` is what the `alloca`s of the function before lowering have become.
    pub(super) fn check<'ir>(
        self,
        lowered: Function<'ir>,
        own_memory: &HandleSet<Value<'ir>>,
        cx: &PassContext<'ir>,
    ) -> Result<(), Error> {
        let mut count = 0;
        for inst in lowered.instructions() {
            let Some(address) = plain_address(inst) else { continue };
            let base = split_offset(address, cx.module()).0;
            let is_added_memory =
                !own_memory.contains(&base) && (base.kind() == Kind::Alloca || slot_call(base).is_some());
            let is_zeroing = inst.as_call().is_some_and(|call| call.operand(1).is_null())
                && (matches!(base.kind(), Kind::Alloca | Kind::Load) || is_gc_pointer(base.ty()));
            let is_state_switch = inst.ordering() != Ordering::NotAtomic && inst.operand(0).ty().int_width() == Some(8);
            let stored = inst.operand(0);
            let copies_parameter = stored.kind() == Kind::Load
                && stored.operand(0).kind() == Kind::Argument
                && or_copy_in_frame(stored.operand(0)) == address
                && own_memory.contains(&address);
            count += usize::from(!(is_added_memory || is_zeroing || is_state_switch || copies_parameter));
            let message = if !self.to_chain && is_chain(address, lowered, cx) {
                "the root checker cannot follow a write to the GC stack"
            } else if count > self.count {
                "the root checker cannot judge the writes that lowering has added, at or before this one"
            } else {
                continue;
            };
            return Err(Error::new(ErrorKind::UnsupportedInput, message)
                .at(inst.value())
                .with_remedy("keep the frame with the intrinsics that push and pop it and give its slots"));
        }
        Ok(())
    }
}

fn plain_address(inst: Inst<'_>) -> Option<Value<'_>> {
    use LlvmIntrinsic::*;
    let address = match inst.kind() {
        Kind::Store => inst.operand(1),
        Kind::AtomicRmw | Kind::CmpXchg => inst.operand(0),
        Kind::Call => match inst.as_call()?.llvm_intrinsic()? {
            Memset | MemsetInline | Memcpy | MemcpyInline | Memmove => inst.operand(0),
            MaskedStore | MaskedScatter => inst.operand(1),
            _ => return None,
        },
        _ => return None,
    };
    Some(address).filter(|address| !is_gc_pointer(address.ty()))
}

fn is_chain<'ir>(address: Value<'ir>, function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    let (base, offset) = split_offset(address, cx.module());
    let getter = base.as_call().and_then(|call| call.intrinsic());
    (0..cx.module().pointer_size(0).into()).contains(&offset)
        && (matches!(getter, Some(Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew))
            || base.kind() == Kind::Argument && function.gc_stack_parameter(cx) == Some(base))
}
