//! Keeping LLVM from making an integer of a reference that is stored as a vector of one lane and loaded alone, or the
//! other way round. GVN would pass the value between the two types with `ptrtoint` and `inttoptr`.

use juliair_core::PassContext;
use juliair_core::ir::{Builder, Inst, Kind, Type};

use crate::contract::references::is_gc_pointer;

pub(super) fn is_access(inst: Inst<'_>) -> bool {
    let is_single = |ty: Type<'_>| ty.is_vector() && is_gc_pointer(ty.scalar()) && ty == ty.scalar().vector(1);
    match inst.kind() {
        Kind::Load => is_single(inst.ty()),
        Kind::Store => is_single(inst.operand(0).ty()),
        _ => false,
    }
}

pub(super) fn make_scalar<'ir>(access: Inst<'ir>, cx: &PassContext<'ir>) {
    let (here, lane) = (Builder::before(access), cx.module().int(32, 0));
    if access.kind() == Kind::Store {
        access.set_operand(0, here.extract_element(access.operand(0), lane));
    } else {
        let load = here.copy_as(access, access.ty().scalar());
        access.replace_uses_with(here.insert_element(access.ty().poison(), load.value(), lane));
        cx.erase(access);
    }
}
