//! How far a custom runtime's function is on its way to having roots.
//!
//! Pipeline text can leave out any pass, and what is left may link and run. So each pass notes itself in an attribute,
//! which late lowering removes.

use juliair_core::ir::{Call, Function, Place};
use juliair_core::{Error, ErrorKind};

const KEY: &str = "gc-stage";

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Expanded,
    Split,
    Placed,
}

impl Stage {
    fn pass(self) -> &'static str {
        match self {
            Self::Expanded => "jl-expand-runtime",
            Self::Split => "jl-split-references",
            Self::Placed => "jl-reload-roots",
        }
    }

    pub(crate) fn note(self, function: Function<'_>) {
        function.add_attributes(Place::Function, &[function.module().string_attribute(KEY, self.pass())]);
    }

    /// # Errors
    /// Unless this is the last stage that the function of `safepoint` has been through.
    pub(crate) fn require(self, safepoint: Call<'_>) -> Result<(), Error> {
        if safepoint.function().string_attribute(KEY) == Some(self.pass()) {
            return Ok(());
        }
        Err(out_of_order(format!("this collector needs `{}` just before this pass", self.pass())).at(safepoint.value()))
    }

    /// Whether `function` has been through the first stage, and not yet through late lowering.
    pub(crate) fn has_begun(function: Function<'_>) -> bool {
        function.string_attribute(KEY).is_some()
    }

    /// Notes that `function` has its roots, and returns whether that is a change.
    pub(crate) fn finish(function: Function<'_>) -> bool {
        let attributes = function.attributes();
        let Some(stage) = attributes.get_string(Place::Function, KEY) else { return false };
        function.set_attributes(attributes.without(function.module(), Place::Function, stage));
        true
    }

    /// # Errors
    /// If `function` is still on its way.
    pub(crate) fn require_finished(function: Function<'_>) -> Result<(), Error> {
        if !Self::has_begun(function) {
            return Ok(());
        }
        Err(out_of_order("the function has not been through `jl-late-lower-gc-frame`".to_owned()).in_function(function))
    }
}

fn out_of_order(message: String) -> Error {
    Error::new(ErrorKind::Pipeline, message)
        .with_remedy("use `jl-lower-gc`, or run once and in order the passes that `--print-pipeline` shows for it")
}
