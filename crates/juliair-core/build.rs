//! Compiles the C++ bridge against the headers of the LLVM that llvm-sys found.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let llvm_config = llvm_config()?;
    let ask = |flag: &str| -> Result<String, Box<dyn Error>> {
        let output = Command::new(&llvm_config).arg(flag).output().map_err(|error| {
            format!("cannot run {}: {error}; install LLVM's development package", llvm_config.display())
        })?;
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    };
    let mut sources: Vec<PathBuf> =
        fs::read_dir("bridge")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();

    let mut build = cc::Build::new();
    // LLVM's accessors are many layers of inline functions, too slow unoptimised even for tests.
    build.cpp(true).std("c++17").opt_level(2).debug(false).force_frame_pointer(false).files(sources);
    build.flag("-isystem").flag(ask("--includedir")?).flags(["-fno-rtti", "-fno-exceptions"]);
    // LLVM's classes have other members in a build with assertions.
    if ask("--assertion-mode")? != "ON" {
        build.define("NDEBUG", None);
    }
    build.try_compile("juliair-bridge")?;
    println!("cargo::rerun-if-changed=bridge");
    // Direct dependents read this as DEP_JULIAIR_BRIDGE_LLVM_LIBDIR, to set an rpath.
    println!("cargo::metadata=llvm_libdir={}", ask("--libdir")?);
    Ok(())
}

fn llvm_config() -> Result<PathBuf, String> {
    let chosen: Vec<u32> =
        (18..=22).filter(|major| env::var_os(format!("CARGO_FEATURE_LLVM{major}_1")).is_some()).collect();
    let &[major] = chosen.as_slice() else {
        return Err("enable exactly one of the features llvm18-1 to llvm22-1; \
                    any but llvm22-1 needs `default-features = false`"
            .to_owned());
    };
    let prefix_variable = format!("LLVM_SYS_{major}1_PREFIX");
    println!("cargo::rerun-if-env-changed={prefix_variable}");
    // llvm-sys reports no path under `no-llvm-linking`.
    Ok(env::var_os(format!("DEP_LLVM_{major}_CONFIG_PATH"))
        .map(PathBuf::from)
        .or_else(|| env::var_os(prefix_variable).map(|prefix| PathBuf::from(prefix).join("bin/llvm-config")))
        .unwrap_or_else(|| format!("llvm-config-{major}").into()))
}
