//! Declaring a function in two steps, so that a pass can fail before it has changed anything.

use std::borrow::Cow;
use std::cell::Cell;

use crate::ir::{Function, Module, Type};
use crate::{Error, ErrorKind};

/// A function that a pass may call, checked against the module but added only when first used.
pub struct Declaration<'ir> {
    module: Module<'ir>,
    name: Cow<'static, str>,
    signature: Type<'ir>,
    function: Cell<Option<Function<'ir>>>,
    decorate: fn(Function<'ir>),
}

impl<'ir> Declaration<'ir> {
    /// Checks that `name` is free, or is a function of this signature. `decorate` gives a new
    /// declaration its attributes.
    ///
    /// # Errors
    /// [`ErrorKind::Declaration`] if the module has something else of that name.
    pub fn new(
        module: Module<'ir>,
        name: impl Into<Cow<'static, str>>,
        signature: Type<'ir>,
        decorate: fn(Function<'ir>),
    ) -> Result<Self, Error> {
        let name = name.into();
        let function = match module.global(&name) {
            None => None,
            Some(global) => {
                Some(global.as_function().filter(|function| function.signature() == signature).ok_or_else(|| {
                    let found = global.contents_type();
                    Error::new(
                        ErrorKind::Declaration,
                        format!(
                            "`{name}` must be a function of type `{signature}`, but the module has it as `{found}`"
                        ),
                    )
                    .with_remedy(
                        "correct or remove that declaration, and check that the IR is of the Julia version named",
                    )
                })?)
            }
        };
        Ok(Self { module, name, signature, function: Cell::new(function), decorate })
    }

    /// The function, which this declares if the module lacks it.
    pub fn get(&self) -> Function<'ir> {
        let function = self.function.get().or_else(|| self.module.function(&self.name)).unwrap_or_else(|| {
            let function = self.module.add_function(&*self.name, self.signature);
            (self.decorate)(function);
            function
        });
        self.function.set(Some(function));
        function
    }
}
