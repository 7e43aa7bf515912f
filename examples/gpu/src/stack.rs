//! A pass of the example's own. Julia wrote the IR for its host, whose stack is in address space 0.

use juliair_core::ir::{Builder, Function, Kind, LlvmIntrinsic, Value};
use juliair_core::{Changed, Error, FunctionPass, Pass, PassContext, PassInfo};

/// Moves each `alloca` to the address space that the data layout gives the stack, as AMDGPU needs.
pub struct MoveAllocasToStackSpace;

impl Pass for MoveAllocasToStackSpace {
    const INFO: PassInfo = PassInfo::new("move-allocas", "Move allocas to the stack's address space").required();
}

impl FunctionPass for MoveAllocasToStackSpace {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let stack = Some(cx.module().alloca_address_space());
        let misplaced = function.instructions().filter(|inst| inst.ty().address_space() != stack);
        let allocas: Vec<_> = misplaced.filter_map(|inst| Some((inst, inst.allocated_type()?))).collect();
        for &(old, ty) in &allocas {
            // A lifetime marker may not be given a cast.
            for call in old.users().filter_map(Value::as_call) {
                if matches!(call.llvm_intrinsic(), Some(LlvmIntrinsic::LifetimeStart | LlvmIntrinsic::LifetimeEnd)) {
                    cx.erase(call.inst());
                }
            }
            let at = Builder::before(old);
            let new = at.alloca(ty, Some(old.operand(0)));
            new.set_alignment(old.alignment());
            old.replace_uses_with(at.cast(Kind::AddrSpaceCast, new.value(), old.ty()));
            cx.erase(old);
        }
        Ok(Changed::instructions_if(!allocas.is_empty()))
    }
}
