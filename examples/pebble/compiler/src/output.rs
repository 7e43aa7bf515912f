//! What becomes of a lowered module: it runs in this process, or is linked into an executable.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};

const RUNTIME: &str = "libpebble_runtime.a";

pub fn host_machine() -> Result<TargetMachine> {
    Target::initialize_native(&InitializationConfig::default()).map_err(|error| anyhow!(error))?;
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).map_err(|error| anyhow!("{error}"))?;
    let machine =
        target.create_target_machine(&triple, "", "", OptimizationLevel::Default, RelocMode::PIC, CodeModel::Default);
    machine.context("LLVM cannot compile for this machine")
}

/// Returns the program's exit status.
pub fn run(module: &Module<'_>, argument: i64) -> Result<i32> {
    let engine = module.create_jit_execution_engine(OptimizationLevel::Default).map_err(|error| anyhow!("{error}"))?;
    for (name, address) in pebble_runtime::symbols() {
        if let Some(function) = module.get_function(name) {
            engine.add_global_mapping(&function, address);
        }
    }
    engine.run_static_constructors();
    let main = module.get_function("main").expect("every program has one");
    // SAFETY: it has the signature of C's `main`, and runs once.
    let status = unsafe { engine.run_function_as_main(main, &["pebble", &argument.to_string()]) };
    // A thread that was not joined may still be running the code.
    std::mem::forget(engine);
    Ok(status)
}

pub fn link(module: &Module<'_>, machine: &TargetMachine, executable: &Path, needs_boehm: bool) -> Result<()> {
    let runtime = env::current_exe()?.with_file_name(RUNTIME);
    ensure!(runtime.exists(), "{} is missing: run `cargo build` in Pebble's directory", runtime.display());
    let object = tempfile::Builder::new().suffix(".o").tempfile()?;
    machine.write_to_file(module, FileType::Object, object.path()).map_err(|error| anyhow!("{error}"))?;
    // C++'s driver, because errors use its library's personality function.
    let mut linker = Command::new("c++");
    linker.arg(object.path()).arg(runtime).args(["-pthread", "-ldl", "-Wl,--gc-sections,-S", "-o"]).arg(executable);
    linker.args(needs_boehm.then_some("-lgc"));
    ensure!(linker.status().context("cannot start `c++`, which links executables")?.success(), "linking failed");
    Ok(())
}
