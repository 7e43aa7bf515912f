//! Dropping `dereferenceable`, by which LLVM would [load a reference early](crate::contract::speculation).

use juliair_core::ir::{Attr, Attributes, Function, Kind, Module, Place};

pub(super) fn forget_dereferenceable(function: Function<'_>) {
    let module = function.module();
    function.set_attributes(without_promises(function.attributes(), function.parameter_count(), module));
    let kinds = ["dereferenceable", "dereferenceable_or_null"].map(|name| module.metadata_kind(name));
    for inst in function.instructions() {
        if let Some(call) = inst.as_call().filter(|call| call.ty().is_pointer()) {
            call.set_attributes(without_promises(call.attributes(), 0, module));
        } else if matches!(inst.kind(), Kind::Load | Kind::IntToPtr) && inst.has_metadata() {
            kinds.into_iter().for_each(|kind| inst.set_metadata(kind, None));
        }
    }
}

fn without_promises<'ir>(mut attributes: Attributes<'ir>, parameters: u32, module: Module<'ir>) -> Attributes<'ir> {
    for place in (0..parameters).map(Place::Parameter).chain([Place::Return]) {
        for attr in [Attr::Dereferenceable, Attr::DereferenceableOrNull] {
            attributes = attributes.without_kind(module, place, attr);
        }
    }
    attributes
}
