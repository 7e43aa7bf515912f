//! Reading, verifying and writing modules, with errors where LLVM's own entry points exit.

mod layout;
mod process;
mod read;
mod target;

use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::module::Module;

pub(crate) use self::layout::LayoutLoan;
pub(crate) use self::process::LlvmInUse;
pub use self::process::{LlvmOptions, exit_on_fatal_llvm_error};
pub use self::read::{parse_module, parse_module_for};
pub use self::target::TargetChoice;
use crate::ffi::{Output, Sink};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    fn jlir_verify(module: LLVMModuleRef, problem: Sink<'_, u8>);
    fn jlir_write(module: LLVMModuleRef, as_text: bool, out: Sink<'_, u8>);
}

/// Runs LLVM's verifier.
///
/// # Errors
/// [`ErrorKind::InvalidIr`], with the verifier's explanation.
pub fn verify_module(module: &Module<'_>) -> Result<(), Error> {
    // SAFETY: the module is live while it is borrowed.
    unsafe { verify_raw(module.as_mut_ptr()) }
}

/// # Safety
/// `module` must be live.
pub(crate) unsafe fn verify_raw(module: LLVMModuleRef) -> Result<(), Error> {
    let _in_use = LlvmInUse::begin();
    let mut problem = String::new();
    // SAFETY: the caller's promise.
    unsafe { jlir_verify(module, problem.sink()) };
    if problem.is_empty() { Ok(()) } else { Err(rejection(&problem)) }
}

fn rejection(explanation: &str) -> Error {
    Error::new(ErrorKind::InvalidIr, format!("LLVM's verifier rejects the module: {}", explanation.trim_end()))
}

/// The two forms of LLVM IR in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Assembly, as in a `.ll` file.
    Text,
    /// Bitcode, as in a `.bc` file.
    Bitcode,
}

/// The contents of a file that holds `module`.
pub fn write_module(module: &Module<'_>, format: Format) -> Vec<u8> {
    let _in_use = LlvmInUse::begin();
    let mut contents = Vec::new();
    // SAFETY: the module is live while it is borrowed.
    unsafe { jlir_write(module.as_mut_ptr(), format == Format::Text, contents.sink()) };
    contents
}
