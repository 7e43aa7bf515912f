//! The code for the collector's value representation.
//!
//! `uses` refuses what cannot be lowered. `addresses` is part of expansion: it makes an object's address an offset from
//! its word, which root placement can trace. `lower` comes after root placement, and makes arithmetic of the rest.

mod addresses;
mod lower;
mod uses;

use juliair_core::Error;
use juliair_core::ir::{Attr, Attributes, Function, MemoryEffects, Module, Place};
use juliair_core::julia::Declaration;

pub(crate) use self::addresses::{Words, is_undecoded};
pub(crate) use self::lower::LowerWords;
pub(crate) use self::uses::{WrittenBy, check_function, check_module, check_operation, check_tag, check_target};
use super::declarations::{accesses, depends_on_collections};
use crate::contract::words::WordOp;

/// # Errors
/// If the module has something else of the operation's name.
pub(crate) fn declare(module: Module<'_>, operation: WordOp) -> Result<Declaration<'_>, Error> {
    Declaration::new(module, operation.name(), operation.signature(module), decoration(operation))
        .map_err(|error| error.with_remedy("correct that declaration, or give your own function another name"))
}

/// Gives an operation whose calls have been checked the builder's attributes, whatever a front end has written.
pub(crate) fn restate_attributes(function: Function<'_>) {
    if let Some(operation) = WordOp::named(function) {
        function.set_attributes(Attributes::default());
        decoration(operation)(function);
        function.calls().for_each(|call| call.set_attributes(Attributes::default()));
    }
}

fn decoration(operation: WordOp) -> fn(Function<'_>) {
    match operation {
        WordOp::BitsOf | WordOp::WordOf => depends_on_collections,
        _ => is_arithmetic,
    }
}

/// No collection changes a tag or an immediate. The inliner counts such a call as the one instruction that it becomes.
fn is_arithmetic(function: Function<'_>) {
    let module = function.module();
    accesses(function, MemoryEffects::empty());
    let attributes = [module.attribute(Attr::Speculatable), module.string_attribute("call-inline-cost", "5")];
    function.add_attributes(Place::Function, &attributes);
}
