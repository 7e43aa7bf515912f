//! Compiling a lowered module to machine code, as `llc` does.

use std::sync::{Once, PoisonError};

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;
use inkwell::module::Module;
use inkwell::targets::{InitializationConfig, RelocMode, Target};
use inkwell::values::BasicValue;

use super::{LlvmInUse, TARGETS, TargetChoice, verify_module};
use crate::ffi::{Output, Sink};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    fn jlir_machine_shares_layout(machine: LLVMTargetMachineRef, module: LLVMModuleRef) -> bool;
    fn jlir_machine_compile(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        as_assembly: bool,
        code: Sink<'_, u8>,
        problem: Sink<'_, u8>,
    );
}

/// How a driver such as `jlopt` has machine code made.
#[derive(Clone, Copy, Debug)]
pub struct CodeGenerator {
    /// Whether it writes assembly, and not an object file.
    pub writes_assembly: bool,
    /// How hard the back end works.
    pub level: OptimizationLevel,
    /// Whether the code is position-independent.
    pub relocation: RelocMode,
}

impl CodeGenerator {
    /// The file for a module that has been through a [`PassManager`](crate::PassManager), whose run makes it mean the
    /// same under the back end's data layout. What a back end cannot select is one of LLVM's fatal errors.
    ///
    /// # Errors
    /// If the module is not valid or not lowered, if its layout is not its target's, or if the back end objects.
    pub fn compile(self, module: Module<'_>, target: &TargetChoice) -> Result<Vec<u8>, Error> {
        let _in_use = LlvmInUse::begin();
        static INITIALIZE: Once = Once::new();
        INITIALIZE.call_once(|| {
            let _alone = TARGETS.write().unwrap_or_else(PoisonError::into_inner);
            Target::initialize_all(&InitializationConfig::default());
        });
        verify_module(&module)?;
        check_lowered(&module)?;
        let triple = module.get_triple().as_str().to_string_lossy().into_owned();
        let machine = target.machine_with(&triple, self.level, self.relocation)?.ok_or_else(|| {
            Error::new(ErrorKind::Target, format!("this LLVM has no back end for `{triple}`"))
                .with_remedy("choose another with -mtriple; `llc --version` lists them")
        })?;
        // SAFETY: both are live.
        if !unsafe { jlir_machine_shares_layout(machine.as_mut_ptr(), module.as_mut_ptr()) } {
            return Err(Error::new(ErrorKind::Target, format!("the module's data layout is not one for {triple}"))
                .with_remedy("compile it for the target that it was made for"));
        }
        let (mut code, mut problem) = (Vec::new(), String::new());
        // SAFETY: both are owned here, and the module is valid.
        unsafe {
            let (machine, module) = (machine.as_mut_ptr(), module.as_mut_ptr());
            jlir_machine_compile(machine, module, self.writes_assembly, code.sink(), problem.sink());
        }
        match problem.trim_end() {
            "" => Ok(code),
            problem => Err(Error::new(ErrorKind::Target, format!("the back end for {triple} fails: {problem}"))),
        }
    }
}

/// A back end would take the intrinsics for functions, and only the linker would miss them.
fn check_lowered(module: &Module<'_>) -> Result<(), Error> {
    for function in module.get_functions().filter(|function| function.get_first_basic_block().is_none()) {
        let name = function.get_name().to_string_lossy();
        let is_used = || function.as_global_value().as_pointer_value().get_first_use().is_some();
        if name.trim_start_matches("llvm.").starts_with("julia.") && is_used() {
            return Err(Error::new(ErrorKind::UnsupportedInput, format!("`{name}` has not been lowered"))
                .with_remedy("run the pipeline `julia`, or `jl-lower-gc` for a collector of your own"));
        }
    }
    Ok(())
}
