//! LLVM's own command-line options.

use std::ffi::CString;

use crate::{Error, ErrorKind};

/// LLVM's own command-line options, such as `-pass-remarks`.
pub struct LlvmOptions(());

impl LlvmOptions {
    /// Hands `arguments` to LLVM's parser.
    ///
    /// # Errors
    /// If an argument holds a null character.
    pub fn set(arguments: &[String]) -> Result<Self, Error> {
        let owned = std::iter::once("jlopt").chain(arguments.iter().map(String::as_str)).map(CString::new);
        let owned: Vec<_> =
            owned.collect::<Result<_, _>>().map_err(|error| Error::new(ErrorKind::Option, error.to_string()))?;
        let pointers: Vec<_> = owned.iter().map(|argument| argument.as_ptr()).collect();
        // SAFETY: the strings outlive the call.
        unsafe {
            inkwell::llvm_sys::support::LLVMParseCommandLineOptions(
                pointers.len() as i32,
                pointers.as_ptr(),
                c"".as_ptr(),
            );
        }
        Ok(Self(()))
    }
}
