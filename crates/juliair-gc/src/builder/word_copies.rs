//! Keeping LLVM from making an integer of a reference that is copied alone.
//!
//! LLVM turns a `memcpy` of one word into an integer's load and store, and may then keep that integer in a register
//! across a safepoint, where it keeps nothing alive. Until the optimisers have run, a call stands for such a copy,
//! unless the type of an `alloca` on one side says what the word is.

use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Attr, Builder, Call, Function, Kind, MemoryEffects, Module, Place};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};

use crate::contract::calls::COPY_WORD;
use crate::contract::copies::is_word_copy;
use crate::runtime::custom::declarations::accesses;

/// The copies of a module that may be of one reference.
pub(super) struct WordCopies<'ir> {
    copies: Vec<Call<'ir>>,
    stand_in: Declaration<'ir>,
}

impl<'ir> WordCopies<'ir> {
    /// # Errors
    /// If the module has something else of the name that stands for them.
    pub(super) fn find(module: Module<'ir>, functions: &[Function<'ir>]) -> Result<Self, Error> {
        let is_untyped = |copy: &Call<'ir>| {
            copy.arguments().take(2).all(|side| {
                let origin = side.underlying_object();
                origin.kind() != Kind::Alloca
                    && !origin.as_global().is_some_and(|global| global.is_constant_variable())
                    && matches!(side.ty().address_space(), Some(0 | TRACKED | DERIVED))
            })
        };
        let intrinsics = functions.iter().filter(|function| function.name_starts_with("llvm.mem"));
        let calls = intrinsics.flat_map(|intrinsic| intrinsic.calls());
        let copies = calls.filter(|call| is_word_copy(call.inst(), module)).filter(is_untyped).collect();
        let signature = module.void_type().function(&[module.pointer_type(DERIVED); 2], false);
        let decorate = |function: Function<'_>| {
            accesses(function, MemoryEffects::ARGUMENTS);
            function.add_attributes(Place::Parameter(0), &[function.module().attribute(Attr::WriteOnly)]);
            function.add_attributes(Place::Parameter(1), &[function.module().attribute(Attr::ReadOnly)]);
        };
        Ok(Self { copies, stand_in: Declaration::new(module, COPY_WORD, signature, decorate)? })
    }

    pub(super) fn hide(&self, cx: &PassContext<'ir>) {
        for &copy in &self.copies {
            let at = Builder::before(copy.inst());
            at.call(self.stand_in.get(), &[0, 1].map(|side| at.to_address_space(copy.operand(side), DERIVED)));
            cx.erase(copy.inst());
        }
    }
}
