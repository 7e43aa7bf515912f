//! The functions of `include/juliair.h`, which states what their callers promise.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use juliair_core::dialect::{Collector, DialectError, Fact};
use juliair_core::inkwell::llvm_sys::prelude::LLVMModuleRef;
use juliair_core::inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;
use juliair_core::inkwell::support::get_llvm_version;
use juliair_core::ir::llvm_major_version;
use juliair_core::{Error, ErrorKind, PassManager, Runtime, extend_pass_builder};
use juliair_pipeline::JuliaPipeline;

use crate::error::{Failure, Status, attempt};

/// The header's `JuliairRuntime`.
struct Settings {
    runtime: Runtime,
    checks_dialect: bool,
}

type NewRuntime<'a> = Option<&'a mut MaybeUninit<Option<Box<Settings>>>>;

/// A `const char *` argument, which is null or a string that outlives the call.
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn get(&self, name: &str) -> Result<&str, Failure> {
        let start = required((!self.0.is_null()).then_some(self.0), name)?;
        // SAFETY: only C makes a `Text`, and the header asks it for a string.
        let text = unsafe { CStr::from_ptr(start) };
        text.to_str().map_err(|_| Failure::argument(&format!("`{name}` is not UTF-8")))
    }
}

fn required<T>(argument: Option<T>, name: &str) -> Result<T, Failure> {
    argument.ok_or_else(|| Failure::argument(&format!("`{name}` is null")))
}

/// With `link-host`, nothing else ties the library to the LLVM whose classes it was compiled for.
pub(crate) fn check_llvm() -> Result<(), Error> {
    let (built, (loaded, ..)) = (llvm_major_version(), get_llvm_version());
    if built == loaded {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Target, format!("libjuliair was built for LLVM {built}, but this process has {loaded}"))
        .with_remedy(format!("build it with the feature `llvm{loaded}-1`")))
}

#[unsafe(no_mangle)]
extern "C" fn juliair_llvm_major_version() -> c_uint {
    llvm_major_version()
}

#[unsafe(no_mangle)]
extern "C" fn juliair_runtime_new(julia_version: Text, out: NewRuntime<'_>) -> Status {
    new_runtime(julia_version.get("julia_version"), Runtime::julia, out)
}

#[unsafe(no_mangle)]
extern "C" fn juliair_runtime_from_profile(json: Text, out: NewRuntime<'_>) -> Status {
    new_runtime(json.get("json"), Runtime::from_json, out)
}

#[unsafe(no_mangle)]
extern "C" fn juliair_runtime_from_collector(json: Text, out: NewRuntime<'_>) -> Status {
    new_runtime(json.get("json"), |json| Runtime::custom(Collector::from_json(json)?), out)
}

fn new_runtime(
    text: Result<&str, Failure>,
    parse: fn(&str) -> Result<Runtime, DialectError>,
    out: NewRuntime<'_>,
) -> Status {
    attempt(|| {
        let out = required(out, "out")?.write(None);
        check_llvm()?;
        *out = Some(Box::new(Settings { runtime: parse(text?)?, checks_dialect: true }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn juliair_runtime_set_fact(runtime: Option<&mut Settings>, name: Text, value: Text) -> Status {
    attempt(|| {
        let (runtime, name) = (&mut required(runtime, "runtime")?.runtime, name.get("name")?);
        let fact = *Fact::ALL.iter().find(|fact| fact.name() == name || fact.option() == name).ok_or_else(|| {
            let names: Vec<_> = Fact::ALL.iter().map(|fact| fact.name()).collect();
            Error::new(ErrorKind::Option, format!("there is no fact `{name}`"))
                .with_remedy(format!("the facts are {}", names.join(", ")))
        })?;
        *runtime = runtime.clone().with_fact(fact, fact.parse(value.get("value")?)?)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn juliair_runtime_disable_dialect_check(runtime: Option<&mut Settings>) -> Status {
    attempt(|| {
        required(runtime, "runtime")?.checks_dialect = false;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn juliair_runtime_free(_: Option<Box<Settings>>) {}

/// # Safety
/// As [`PassManager::run_raw`], except that `module` may be null.
#[unsafe(no_mangle)]
unsafe extern "C" fn juliair_run(
    runtime: Option<&Settings>,
    passes: Text,
    module: LLVMModuleRef,
    machine: LLVMTargetMachineRef,
) -> Status {
    attempt(|| {
        let settings = required(runtime, "runtime")?;
        let manager = PassManager::new(&settings.runtime).with_registry(juliair_pipeline::registry());
        // SAFETY: the caller's promise.
        unsafe { run(manager.add_text(passes.get("passes")?), settings, module, machine) }
    })
}

/// # Safety
/// As [`juliair_run`].
#[unsafe(no_mangle)]
unsafe extern "C" fn juliair_optimize(
    runtime: Option<&Settings>,
    options: Text,
    module: LLVMModuleRef,
    machine: LLVMTargetMachineRef,
) -> Status {
    attempt(|| {
        let settings = required(runtime, "runtime")?;
        let manager = JuliaPipeline::parse(options.get("options")?)?.manager(&settings.runtime)?;
        // SAFETY: the caller's promise.
        unsafe { run(manager, settings, module, machine) }
    })
}

/// # Safety
/// As [`extend_pass_builder`], except that `pass_builder` may be null.
#[unsafe(no_mangle)]
unsafe extern "C" fn juliair_register_passes(
    runtime: Option<&Settings>,
    pass_builder: Option<NonNull<c_void>>,
) -> Status {
    attempt(|| {
        let Settings { runtime, checks_dialect } = required(runtime, "runtime")?;
        let builder = required(pass_builder, "pass_builder")?;
        // SAFETY: the caller's promise; and `check_llvm` accepted the host's LLVM when the runtime was made.
        unsafe { extend_pass_builder(builder, juliair_pipeline::registry(), Ok(runtime.clone()), "", *checks_dialect) };
        Ok(())
    })
}

/// # Safety
/// As [`juliair_run`].
unsafe fn run(
    manager: PassManager,
    settings: &Settings,
    module: LLVMModuleRef,
    machine: LLVMTargetMachineRef,
) -> Result<(), Failure> {
    let module = required((!module.is_null()).then_some(module), "module")?;
    let manager = if settings.checks_dialect { manager.checking_dialect() } else { manager };
    // SAFETY: the caller's promise.
    unsafe { manager.run_raw(module, machine) }?;
    Ok(())
}
