//! Keeping LLVM from losing an object that a front end makes of a plain address, or the tag of a word.
//!
//! LLVM folds a cast to a reference into the casts that follow, so that fields are reached straight from the plain
//! pointer and no reference is left to root. Until the optimisers have run, a call stands for the cast.

use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Function, Inst, Kind, Module};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

use crate::contract::calls::OBJECT_AT;
use crate::contract::references::{holds_reference, is_gc_pointer, is_immediate};
use crate::contract::words::{WordOp, representation};
use crate::runtime::custom::declarations::depends_on_collections;
use crate::runtime::custom::hooks::mark_leaf;
use crate::runtime::custom::words::{self, WrittenBy};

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

/// The same for the other direction, where objects have tags. LLVM takes the cast of a word to space 11 for its address,
/// and would fold it into a constant word, or strip it from an access.
pub(super) struct WordCasts<'ir> {
    stand_in: Option<Declaration<'ir>>,
}

impl<'ir> WordCasts<'ir> {
    /// # Errors
    /// If the representation does not fit the target, or one of `functions` uses a word wrongly.
    pub(super) fn check(functions: &[Function<'ir>], cx: &PassContext<'ir>) -> Result<Self, Error> {
        words::check_module(cx.module(), cx.runtime().collector())?;
        functions
            .iter()
            .try_for_each(|&function| words::check_function(function, cx.runtime(), WrittenBy::FrontEnd))?;
        let has_tags = representation(cx.runtime()).tags_objects();
        Ok(Self { stand_in: has_tags.then(|| words::declare(cx.module(), WordOp::FieldsOf)).transpose()? })
    }

    /// Also gives the operations on words their attributes.
    pub(super) fn hide(&self, functions: &[Function<'ir>], cx: &PassContext<'ir>) {
        functions.iter().copied().for_each(words::restate_attributes);
        let Some(stand_in) = &self.stand_in else { return };
        let instructions = functions.iter().flat_map(|function| function.instructions());
        for cast in instructions.filter(|&inst| words::is_undecoded(inst, cx.module())).collect::<Vec<_>>() {
            let fields = Builder::before(cast).call(stand_in.get(), &[cast.operand(0)]);
            fields.take_name(cast.value());
            cast.replace_uses_with(fields.value());
            cx.erase(cast);
        }
    }
}
