//! Calling the runtime's `setjmp` on a stack buffer.

use juliair_core::dialect::{Fact, FactValue};
use juliair_core::ir::{Attr, Builder, Function, Inst, Place, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};

/// The runtime's `setjmp`, checked against the module.
pub(crate) struct Setjmp<'ir> {
    declaration: Declaration<'ir>,
    takes_savemask: bool,
}

impl<'ir> Setjmp<'ir> {
    /// Unless `takes_savemask` says otherwise, it takes that argument everywhere but on Windows.
    pub(crate) fn new(cx: &PassContext<'ir>, takes_savemask: Option<bool>) -> Result<Self, Error> {
        fn decorate(function: Function<'_>) {
            function.add_attributes(Place::Function, &[function.module().attribute(Attr::ReturnsTwice)]);
        }
        let module = cx.module();
        let takes_savemask = takes_savemask.unwrap_or_else(|| !is_windows(module.triple()));
        let parameters = [module.pointer_type(0), module.int_type(32)];
        let signature = module.int_type(32).function(&parameters[..=usize::from(takes_savemask)], false);
        let name = FactValue::to_string(cx.fact(Fact::Setjmp)?);
        Ok(Self { declaration: Declaration::new(module, name, signature, decorate)?, takes_savemask })
    }

    /// Emits the call, which leaves the signal mask alone, and returns its `i32` result.
    pub(crate) fn emit(&self, at: Builder<'ir>, buffer: Value<'ir>) -> Value<'ir> {
        let module = at.module();
        let arguments = [buffer, module.int(32, 0)];
        let call = at.call(self.declaration.get(), &arguments[..=usize::from(self.takes_savemask)]);
        call.add_attributes(Place::Function, &[module.attribute(Attr::ReturnsTwice)]);
        call.value()
    }
}

fn is_windows(triple: &str) -> bool {
    const SYSTEMS: [&str; 3] = ["windows", "win32", "mingw"];
    triple.split('-').any(|part| SYSTEMS.iter().any(|system| part.starts_with(system)))
}

/// A stack buffer, and its address in address space 0.
#[derive(Clone, Copy)]
pub(crate) struct Buffer<'ir> {
    pub(crate) alloca: Inst<'ir>,
    pub(crate) address: Value<'ir>,
}

impl<'ir> Buffer<'ir> {
    /// `at` must be in the entry block.
    pub(crate) fn new(at: Builder<'ir>, bytes: i64, alignment: i64) -> Self {
        let module = at.module();
        let alloca = at.alloca(module.int_type(8), Some(module.int(32, bytes)));
        alloca.set_alignment(alignment.cast_unsigned());
        Self { alloca, address: at.to_address_space(alloca.value(), 0) }
    }
}
