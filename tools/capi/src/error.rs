//! Errors as C sees them.

use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use juliair_core::Error;
use juliair_core::dialect::DialectError;

/// `JuliairError`.
pub(crate) struct Failure {
    kind: CString,
    message: CString,
}

/// What a function of the API returns: null, or an error that the caller owns.
pub(crate) type Status = Option<Box<Failure>>;

impl Failure {
    fn new(kind: &str, message: &str) -> Self {
        // A name in the IR may hold a null byte.
        let text = |text: &str| CString::new(text.replace('\0', "\\00")).unwrap_or_default();
        Self { kind: text(kind), message: text(message) }
    }

    pub(crate) fn argument(message: &str) -> Self {
        Self::new("Argument", message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(&format!("{:?}", error.kind()), &error.to_string())
    }
}

impl From<DialectError> for Failure {
    fn from(error: DialectError) -> Self {
        Error::from(error).into()
    }
}

/// Runs the body of one of the API's functions. A panic must not end the host's process.
pub(crate) fn attempt(body: impl FnOnce() -> Result<(), Failure>) -> Status {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let panicked = |_| Err(Failure::new("Panic", "juliair has a bug, described on standard error; discard the module"));
    outcome.unwrap_or_else(panicked).err().map(Box::new)
}

#[unsafe(no_mangle)]
extern "C" fn juliair_error_message(error: Option<&Failure>) -> *const c_char {
    error.map_or(ptr::null(), |error| error.message.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn juliair_error_kind(error: Option<&Failure>) -> *const c_char {
    error.map_or(ptr::null(), |error| error.kind.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn juliair_error_free(_: Status) {}
