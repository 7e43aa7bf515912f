//! Keeping the lanes that a masked load leaves out away from the collector.
//!
//! Where the memory is known to be there, LLVM loads all lanes and selects. It may then move the load out of a loop or
//! the select past a safepoint, and a lane that holds a number would get a root. It does none of this to a gather.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Builder, Call, Kind, List, LlvmIntrinsic, Place, TypeKind};

use crate::contract::immutability::is_typed_by_julia;
use crate::contract::pointers::split_offset;
use crate::contract::references::holds_reference;

/// Makes gathers of the masked loads of references among `calls`, and returns whether there was any.
pub(super) fn make_gathers<'ir>(calls: &[Call<'ir>], cx: &PassContext<'ir>) -> bool {
    // Each lane of one of Julia's arrays is a reference, so a vectorised loop keeps its loads.
    let reads_array = |load: Call<'ir>| {
        is_typed_by_julia(load.inst()) && split_offset(load.operand(0), cx.module()).0.kind() == Kind::Gep
    };
    let mut has_changed = false;
    for &load in calls.iter().filter(|call| call.llvm_intrinsic() == Some(LlvmIntrinsic::MaskedLoad)) {
        let is_fixed_vector = load.ty().kind() == TypeKind::Vector;
        if is_fixed_vector && holds_reference(load.ty()) && load.kind() == Kind::Call && !reads_array(load) {
            make_gather(load, cx);
            has_changed = true;
        }
    }
    has_changed
}

fn make_gather<'ir>(load: Call<'ir>, cx: &PassContext<'ir>) {
    let (at, module, lanes) = (Builder::before(load.inst()), cx.module(), load.ty().element_count());
    let indices: Vec<_> = (0..lanes).map(|lane| module.int(32, lane.cast_signed())).collect();
    let indices = module.int_type(32).vector(lanes as u32).constant_aggregate(&indices).expect("they are constants");
    let mut arguments: List<_> = load.arguments().collect();
    arguments[0] = at.gep(load.ty().scalar(), arguments[0], &[indices]);

    // Until LLVM 22 the alignment is the second of four arguments.
    let attribute = load.attribute(Place::Parameter(0), Attr::Align);
    let argument = arguments[1].as_u64().filter(|_| arguments.len() == 4);
    let whole = argument.or(attribute.map(|align| align.number())).unwrap_or(1);
    let alignment = whole.min(module.alignment_of(load.ty().scalar()));
    if argument.is_some() {
        arguments[1] = module.int(32, alignment.cast_signed());
    }
    let intrinsic = module.llvm_intrinsic(LlvmIntrinsic::MaskedGather, &[load.ty(), arguments[0].ty()]);
    let gather = at.call(intrinsic.expect("a gather is overloaded on its result and its addresses"), &arguments);
    if argument.is_none() {
        gather.add_attributes(Place::Parameter(0), &[module.number_attribute(Attr::Align, alignment)]);
    }
    gather.take_name(load.value());
    load.replace_uses_with(gather.value());
    cx.erase(load.inst());
}
