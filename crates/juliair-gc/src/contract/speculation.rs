//! Keeping LLVM from loading a reference that the program would not have loaded, until the optimisers have run.
//!
//! Where the word is a number, as in a tagged union, or a reference that is no longer a root, it would get a slot.

use juliair_core::ir::{Attr, Function, Inst, Kind, Place};

/// The attribute of a function whose `sanitize_thread` is ours. LLVM moves no load above a branch in such a function.
const UNSPECULATED: &str = "gc-unspeculated";
/// The metadata of a load whose `volatile` is ours.
const CHOOSES_ADDRESS: &str = "gc.chooses_address";

/// Returns whether that is a change.
pub(crate) fn forbid_speculation(function: Function<'_>) -> bool {
    let is_new = !function.has_attribute(Attr::SanitizeThread);
    if is_new {
        let module = function.module();
        let marks = [module.attribute(Attr::SanitizeThread), module.string_attribute(UNSPECULATED, "")];
        function.add_attributes(Place::Function, &marks);
    }
    is_new
}

/// Keeps LLVM from making two loads and a `select` of a load through a `select` of addresses.
pub(crate) fn keep_whole(load: Inst<'_>) {
    let module = load.function().module();
    load.set_volatile(true);
    load.set_metadata(module.metadata_kind(CHOOSES_ADDRESS), Some(module.metadata_node(&[])));
}

/// Undoes both.
pub(crate) fn allow_speculation(function: Function<'_>) {
    let (module, attributes) = (function.module(), function.attributes());
    if let Some(mark) = attributes.get_string(Place::Function, UNSPECULATED) {
        let marks = [mark, module.attribute(Attr::SanitizeThread)];
        function.set_attributes(
            marks.into_iter().fold(attributes, |left, mark| left.without(module, Place::Function, mark)),
        );
    }
    let kind = module.metadata_kind(CHOOSES_ADDRESS);
    for load in function.instructions().filter(|inst| inst.kind() == Kind::Load && inst.metadata(kind).is_some()) {
        load.set_volatile(false);
        load.set_metadata(kind, None);
    }
}
