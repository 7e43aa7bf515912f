//! Adding preserve regions.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Builder, Module, Value};
use juliair_core::julia::Declaration;

pub(crate) struct Regions<'ir> {
    begin: Declaration<'ir>,
    end: Declaration<'ir>,
}

impl<'ir> Regions<'ir> {
    /// `None` if the module declares one of the intrinsics wrongly, which lowering reports.
    pub(crate) fn new(module: Module<'ir>) -> Option<Self> {
        let (token, void) = (module.token_type(), module.void_type());
        let declare =
            |intrinsic: Intrinsic, signature| Declaration::new(module, intrinsic.name(), signature, |_| {}).ok();
        Some(Self {
            begin: declare(Intrinsic::GcPreserveBegin, token.function(&[], true))?,
            end: declare(Intrinsic::GcPreserveEnd, void.function(&[token], false))?,
        })
    }

    /// Returns the region's token.
    pub(crate) fn begin(&self, at: Builder<'ir>, objects: &[Value<'ir>]) -> Value<'ir> {
        at.call(self.begin.get(), objects).value()
    }

    pub(crate) fn end(&self, at: Builder<'ir>, token: Value<'ir>) {
        at.call(self.end.get(), &[token]);
    }
}
