//! Keeping LLVM from losing an object that a front end makes of a plain address.
//!
//! LLVM folds a cast to a reference into the casts that follow, so that fields are reached straight from the plain
//! pointer and no reference is left to root. Until the optimisers have run, a call stands for the cast.

use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Function, Inst, Kind, Module};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

use crate::contract::calls::OBJECT_AT;
use crate::contract::references::{holds_reference, is_gc_pointer, is_immediate};
use crate::runtime::custom::declarations::depends_on_collections;
use crate::runtime::custom::hooks::mark_leaf;

/// The casts of a module that may make an object of an address.
pub(super) struct ObjectCasts<'ir> {
    casts: Vec<Inst<'ir>>,
    stand_in: Declaration<'ir>,
}

impl<'ir> ObjectCasts<'ir> {
    /// # Errors
    /// If one is of a vector, or the module has something else of the name that stands for them.
    pub(super) fn find(module: Module<'ir>, functions: &[Function<'ir>]) -> Result<Self, Error> {
        let may_make_object = |inst: &Inst<'ir>| {
            inst.kind() == Kind::AddrSpaceCast
                && holds_reference(inst.ty())
                && !is_gc_pointer(inst.operand(0).ty())
                && !inst.operand(0).kind().is_constant()
                && !is_immediate(inst.value())
        };
        let casts: Vec<_> =
            functions.iter().flat_map(|function| function.instructions()).filter(may_make_object).collect();
        if let Some(cast) = casts.iter().find(|cast| !cast.ty().is_pointer()) {
            return Err(Error::new(ErrorKind::UnsupportedInput, "a vector of plain pointers is cast to references")
                .at(cast.value())
                .with_remedy("cast each lane on its own"));
        }
        let signature = module.pointer_type(TRACKED).function(&[module.pointer_type(0)], false);
        let decorate = |function| {
            depends_on_collections(function);
            mark_leaf(function);
        };
        Ok(Self { casts, stand_in: Declaration::new(module, OBJECT_AT, signature, decorate)? })
    }

    pub(super) fn hide(&self, cx: &PassContext<'ir>) {
        for &cast in &self.casts {
            let at = Builder::before(cast);
            let object = at.call(self.stand_in.get(), &[at.to_address_space(cast.operand(0), 0)]);
            object.take_name(cast.value());
            cast.replace_uses_with(object.value());
            cx.erase(cast);
        }
    }
}
