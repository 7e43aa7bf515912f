//! Reading, verifying and writing modules, with errors where LLVM's own entry points exit.

mod codegen;
mod layout;
mod nesting;
mod process;
mod read;
mod target;

use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::module::Module;

#[doc(hidden)]
pub use self::codegen::CodeGenerator;
pub(crate) use self::layout::LayoutLoan;
pub use self::nesting::{MOST_METADATA_NESTING, MOST_NESTING};
pub(crate) use self::process::LlvmInUse;
#[doc(hidden)]
pub use self::process::{LlvmOptions, exit_on_fatal_llvm_error, stream_was_closed};
pub use self::read::{parse_module, parse_module_for};
pub(crate) use self::target::TARGETS;
pub use self::target::TargetChoice;
use crate::ffi::{Output, Sink};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    fn jlir_verify(module: LLVMModuleRef, explanation: Sink<'_, u8>) -> Problem;
    fn jlir_write(module: LLVMModuleRef, as_text: bool, out: Sink<'_, u8>);
}

/// `Problem` in `bridge/verify.h`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
#[expect(dead_code, reason = "C++ makes most of them")]
enum Problem {
    None,
    Syntax,
    Invalid,
    DeepType,
    DeepConstant,
    DeepMetadata,
}

/// Runs LLVM's verifier, after the checks that it leaves out or would crash on.
///
/// # Errors
/// [`ErrorKind::InvalidIr`], with the verifier's explanation, or [`ErrorKind::UnsupportedInput`] past
/// [`MOST_NESTING`] or [`MOST_METADATA_NESTING`].
pub fn verify_module(module: &Module<'_>) -> Result<(), Error> {
    // SAFETY: the module is live while it is borrowed.
    unsafe { verify_raw(module.as_mut_ptr()) }
}

/// # Safety
/// `module` must be live.
pub(crate) unsafe fn verify_raw(module: LLVMModuleRef) -> Result<(), Error> {
    let _in_use = LlvmInUse::begin();
    let mut explanation = String::new();
    // SAFETY: the caller's promise.
    match unsafe { jlir_verify(module, explanation.sink()) } {
        Problem::None => Ok(()),
        problem => Err(rejection(problem, &explanation)),
    }
}

fn rejection(problem: Problem, explanation: &str) -> Error {
    let too_deep = |limit: usize, remedy: &str| {
        Error::new(ErrorKind::UnsupportedInput, format!("{explanation}; the limit is {limit} levels"))
            .with_remedy(remedy)
    };
    match problem {
        Problem::DeepType => too_deep(MOST_NESTING, "flatten it, or keep an inner part behind a pointer"),
        Problem::DeepConstant => {
            too_deep(MOST_NESTING, "compute it with instructions, or put a part in a variable of its own")
        }
        Problem::DeepMetadata => {
            too_deep(MOST_METADATA_NESTING, "list the nodes in one, or leave the debug information out")
        }
        _ => {
            Error::new(ErrorKind::InvalidIr, format!("LLVM's verifier rejects the module: {}", explanation.trim_end()))
        }
    }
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

/// The contents of a file that holds `module`. Text may be of invalid IR.
///
/// # Panics
/// If the module nests too deep, or is not valid and is to be bitcode; see [`try_write_module`].
#[track_caller]
pub fn write_module(module: &Module<'_>, format: Format) -> Vec<u8> {
    match verify_module(module) {
        Err(error) if format == Format::Bitcode || error.kind() != ErrorKind::InvalidIr => {
            panic!("the module cannot be written: {error}")
        }
        _ => write(module, format),
    }
}

/// Verifies `module`, and gives the contents of a file that holds it.
///
/// # Errors
/// As [`verify_module`].
pub fn try_write_module(module: &Module<'_>, format: Format) -> Result<Vec<u8>, Error> {
    verify_module(module)?;
    Ok(write(module, format))
}

fn write(module: &Module<'_>, format: Format) -> Vec<u8> {
    let _in_use = LlvmInUse::begin();
    let mut contents = Vec::new();
    // SAFETY: the module is live while it is borrowed.
    unsafe { jlir_write(module.as_mut_ptr(), format == Format::Text, contents.sink()) };
    contents
}
