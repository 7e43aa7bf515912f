//! Reading and verifying modules, with errors where LLVM's own entry points exit.

mod llvm_options;

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use inkwell::module::Module;

pub use self::llvm_options::LlvmOptions;
use crate::ffi::{Output, Sink, Slice};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    fn jlir_parse(
        context: LLVMContextRef,
        contents: Slice<'_, u8>,
        name: Slice<'_, u8>,
        problem: Sink<'_, u8>,
    ) -> LLVMModuleRef;
    fn jlir_verify(module: LLVMModuleRef, drop_bad_debug_info: bool, problem: Sink<'_, u8>);
}

/// Reads and verifies LLVM assembly or bitcode. Typed pointers become opaque ones, and debug
/// information that is broken is dropped. `name` is what messages call the input.
///
/// # Errors
/// [`ErrorKind::Parse`] or [`ErrorKind::InvalidIr`], with LLVM's explanation.
pub fn parse_module<'ctx>(
    context: &'ctx Context,
    contents: impl AsRef<[u8]>,
    name: &str,
) -> Result<Module<'ctx>, Error> {
    let mut problem = String::new();
    // SAFETY: the context is live, and the slices outlive the call.
    let raw = unsafe {
        jlir_parse(context.raw(), Slice::new(contents.as_ref()), Slice::new(name.as_bytes()), problem.sink())
    };
    if raw.is_null() {
        return Err(Error::new(ErrorKind::Parse, problem.trim_end()));
    }
    // SAFETY: the module is new, so nothing else owns it, and it belongs to `context`.
    let module = unsafe { Module::new(raw) };
    // SAFETY: the module is live.
    unsafe { verify_raw(raw, true) }?;
    Ok(module)
}

/// Runs LLVM's verifier.
///
/// # Errors
/// [`ErrorKind::InvalidIr`], with the verifier's explanation.
pub fn verify_module(module: &Module<'_>) -> Result<(), Error> {
    // SAFETY: the module is live while it is borrowed.
    unsafe { verify_raw(module.as_mut_ptr(), false) }
}

/// # Safety
/// `module` must be live.
pub(crate) unsafe fn verify_raw(module: LLVMModuleRef, drop_bad_debug_info: bool) -> Result<(), Error> {
    let mut problem = String::new();
    // SAFETY: the caller's promise.
    unsafe { jlir_verify(module, drop_bad_debug_info, problem.sink()) };
    if problem.is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidIr, format!("LLVM's verifier rejects the module: {}", problem.trim_end())))
}
