//! The entry point that `opt -load-pass-plugin` and `clang -fpass-plugin` look for.

use std::ffi::{OsStr, c_char, c_void};
use std::fmt::Display;
use std::ptr::NonNull;
use std::{env, fs};

use juliair_core::dialect::{Collector, DialectError};
use juliair_core::{Error, ErrorKind, Runtime};

use crate::api::check_llvm;

const JULIA: &str = "JLOPT_JULIA";
const PROFILE: &str = "JULIAIR_RUNTIME";
const COLLECTOR: &str = "JULIAIR_COLLECTOR";
const PASSES: &str = "JULIAIR_PASSES";
const UNCHECKED: &str = "JULIAIR_DISABLE_DIALECT_CHECK";

/// `llvm::PassPluginLibraryInfo`.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(NonNull<c_void>),
    #[cfg(feature = "llvm22-1")]
    before_code_generation: *const c_void,
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    // A host of another LLVM may expect a smaller result, and no call into it is safe.
    if let Err(error) = check_llvm() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
    PluginInfo {
        api_version: if cfg!(feature = "llvm22-1") { 2 } else { 1 },
        name: c"juliair".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register,
        #[cfg(feature = "llvm22-1")]
        before_code_generation: std::ptr::null(),
    }
}

/// # Safety
/// `builder` must be the host's `llvm::PassBuilder`.
unsafe extern "C" fn register(builder: NonNull<c_void>) {
    let at_start = env::var_os(PASSES).unwrap_or_default();
    // SAFETY: the caller's promise; and LLVM's tools use a builder on one thread.
    unsafe {
        juliair_core::extend_pass_builder(
            builder,
            juliair_pipeline::registry(),
            runtime(),
            &at_start.to_string_lossy(),
            env::var_os(UNCHECKED).is_none_or(|value| value != "1"),
        );
    }
}

fn runtime() -> Result<Runtime, Error> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    if let Some(path) = variable(COLLECTOR) {
        if let Some(other) = [JULIA, PROFILE].into_iter().find(|name| variable(name).is_some()) {
            let message = format!("{COLLECTOR} is for a runtime that is not Julia's, but {other} is set too");
            return Err(Error::new(ErrorKind::Option, message).with_remedy("unset one of them"));
        }
        return load(COLLECTOR, &path, |json| Runtime::custom(Collector::from_json(json)?));
    }
    let named = variable(JULIA).map(|version| Runtime::julia(&version.to_string_lossy())).transpose()?;
    let Some(path) = variable(PROFILE) else {
        return named.ok_or_else(|| {
            Error::new(ErrorKind::Option, "the Julia version of the IR is not known, and is never guessed").with_remedy(
                format!("set {JULIA}=1.12, {PROFILE} to the file of a profile, or {COLLECTOR} to that of a collector"),
            )
        });
    };
    let runtime = load(PROFILE, &path, Runtime::from_json)?;
    let saved = runtime.dialect().version();
    match named.map(|named| named.dialect().version()).filter(|&named| named != saved) {
        Some(named) => {
            Err(bad_file(PROFILE, &path, format!("it is a profile of Julia {saved}, but {JULIA} says {named}")))
        }
        None => Ok(runtime),
    }
}

fn load(variable: &str, path: &OsStr, parse: fn(&str) -> Result<Runtime, DialectError>) -> Result<Runtime, Error> {
    let json = fs::read_to_string(path).map_err(|cause| bad_file(variable, path, cause))?;
    parse(&json).map_err(|cause| bad_file(variable, path, cause))
}

fn bad_file(variable: &str, path: &OsStr, cause: impl Display) -> Error {
    Error::new(ErrorKind::Runtime, format!("{variable}={}: {cause}", path.display()))
}
