//! Keeping later optimisers from learning of a callee what its lowered calls no longer say.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Function, Place};

use crate::contract::calls::may_collect_when_called;
use crate::contract::references::is_gc_pointer;

/// A call that is indirect here, or to another module, may become a direct one, and then has the callee's attributes. And
/// LLVM gives attributes to a declaration that has the name of one of C's functions.
pub(super) fn withdraw<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) {
    if !may_collect_when_called(function) {
        return;
    }
    let (module, reloads) = (cx.module(), cx.runtime().reloads_roots());
    if function.is_declaration() {
        function.add_attributes(Place::Function, &[module.attribute(Attr::NoBuiltin)]);
    }
    if function.is_declaration() && function.uses().len() == function.calls().count() {
        return;
    }
    let parameters = (0..function.parameter_count()).map(Place::Parameter).filter(|_| reloads);
    let of_parameters = parameters.flat_map(|place| [(place, Attr::Returned), (place, Attr::NoAlias)]);
    let of_result = function.signature().result().is_some_and(is_gc_pointer).then_some((Place::Return, Attr::NoAlias));
    for (place, attr) in of_parameters.chain(of_result).chain([(Place::Function, Attr::Memory)]) {
        function.set_attributes(function.attributes().without_kind(module, place, attr));
    }
}
