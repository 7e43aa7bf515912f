//! Coroutines that LLVM has yet to split.
//!
//! While one is suspended, its variables lie in memory that no frame shows, and its caller roots nothing for it.

use juliair_core::ir::{Call, Value};
use juliair_core::{Error, ErrorKind};

use super::references::holds_gc_pointer;

pub(crate) fn is_suspension(call: Call<'_>) -> bool {
    call.target().name_starts_with("llvm.coro.suspend")
}

/// # Errors
/// If the coroutine that has `suspension` has any object.
pub(crate) fn check_suspension(suspension: Call<'_>) -> Result<(), Error> {
    let function = suspension.function();
    let is_object = |value: &Value<'_>| {
        value.is_used() && holds_gc_pointer(value.as_inst().and_then(|it| it.allocated_type()).unwrap_or(value.ty()))
    };
    let mut values = function.parameters().chain(function.instructions().map(|inst| inst.value()));
    let Some(object) = values.find(is_object) else { return Ok(()) };
    Err(Error::new(ErrorKind::UnsupportedInput, "a coroutine has objects, which nothing roots while it is suspended")
        .with_findings([
            (object, "it has this object".to_owned()),
            (suspension.value(), "and suspends here".to_owned()),
        ])
        .with_remedy(
            "work on objects only in functions that the coroutine calls, or write it as a function that keeps its \
             state in an object",
        ))
}
