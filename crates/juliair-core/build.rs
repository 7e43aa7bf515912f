//! Compiles the C++ bridge against the headers of the LLVM that llvm-sys found.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

fn main() {
    if env::var_os("CARGO_FEATURE_DOCS_ONLY").is_some() {
        println!("cargo::metadata=llvm_libdir=");
    } else if let Err(error) = build_bridge() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build_bridge() -> Result<(), Box<dyn Error>> {
    let major = chosen_llvm()?;
    let llvm_config = llvm_config(major);
    let missing = |problem: String| {
        format!(
            "{problem}\n\
             Install LLVM {major} with its headers: on Debian, `apt-get install llvm-{major}-dev libffi-dev libzstd-dev`.\n\
             If it is elsewhere, set LLVM_SYS_{major}1_PREFIX to the directory that has bin/llvm-config.\n\
             For another LLVM, set `default-features = false`, and enable `link-dynamic` and one of llvm18-1 to llvm22-1."
        )
    };
    let ask = |flag: &str| -> Result<String, Box<dyn Error>> {
        let output = Command::new(&llvm_config).arg(flag).output();
        let output = output.map_err(|error| missing(format!("cannot run {}: {error}", llvm_config.display())))?;
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    };
    let (version, headers) = (ask("--version")?, PathBuf::from(ask("--includedir")?));
    if !version.starts_with(&format!("{major}.")) {
        return Err(missing(format!("{} is of LLVM {version}", llvm_config.display())).into());
    }
    if !headers.join("llvm/Pass.h").exists() {
        return Err(missing(format!("LLVM's headers are not in {}", headers.display())).into());
    }

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").debug(false).force_frame_pointer(false).file("bridge/all.cpp");
    let cache = env::var_os("JULIAIR_BRIDGE_CACHE").filter(|path| !path.is_empty());
    // -Og is quicker to compile than even -O0. An object that is kept serves release builds too.
    let is_for_debug_only = cache.is_none() && env::var("OPT_LEVEL")? == "0";
    build.opt_level_str(if is_for_debug_only { "g" } else { "2" });
    // Only a checkout keeps the object, and only there can anyone act on a warning.
    build.warnings(cache.is_some());
    // g++ would spend 8% of its time on collecting garbage, to lower its peak from 1.35 GB to 1.1.
    if build.try_get_compiler().map_err(needs_compiler)?.is_like_gnu() {
        build.flag("--param=ggc-min-heapsize=2097152");
    }
    // Nothing throws, but a guard's panic unwinds through the bridge.
    build.flag("-isystem").flag(headers).flags(["-fno-rtti", "-fexceptions"]);
    // LLVM's classes have other members in a build with assertions.
    if ask("--assertion-mode")? != "ON" {
        build.define("NDEBUG", None);
    }
    let object = match cache {
        Some(cache) => compile_once(&build, Path::new(&cache))?,
        None => compile(&build)?,
    };
    cc::Build::new().cpp(true).object(object).try_compile("juliair-bridge")?;
    println!("cargo::rerun-if-changed=bridge");
    // Direct dependents read this as DEP_JULIAIR_BRIDGE_LLVM_LIBDIR, to set an rpath.
    println!("cargo::metadata=llvm_libdir={}", ask("--libdir")?);
    Ok(())
}

fn compile(build: &cc::Build) -> Result<PathBuf, String> {
    Ok(build.try_compile_intermediates().map_err(needs_compiler)?.remove(0))
}

/// Cargo runs this script anew for each profile, set of features and target directory, though the object is the same.
fn compile_once(build: &cc::Build, cache: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let source = build.try_expand().map_err(needs_compiler)?;
    let compiler = build.try_get_compiler()?;
    let version = compiler.to_command().arg("--version").output()?.stdout;
    let mut key = DefaultHasher::new();
    (source, compiler.path(), compiler.args(), version).hash(&mut key);
    let cached = cache.join(format!("{:016x}.o", key.finish()));
    if cached.exists() {
        return Ok(cached);
    }
    let object = compile(build)?;
    // Another build must never see half of the file.
    let partial = cached.with_extension(process::id().to_string());
    let stored = fs::create_dir_all(cache).and_then(|()| fs::copy(&object, &partial));
    if let Err(error) = stored.and_then(|_| fs::rename(&partial, &cached)) {
        println!("cargo::warning=cannot keep the compiled bridge in {}: {error}", cache.display());
    }
    Ok(object)
}

fn needs_compiler(error: cc::Error) -> String {
    format!("{error}\nThis needs a C++17 compiler, such as g++.")
}

fn chosen_llvm() -> Result<u32, &'static str> {
    let is_chosen = |major: &u32| env::var_os(format!("CARGO_FEATURE_LLVM{major}_1")).is_some();
    match (18..=22).filter(is_chosen).collect::<Vec<_>>()[..] {
        [major] => Ok(major),
        _ => Err("enable exactly one of the features llvm18-1 to llvm22-1; \
                  any but llvm22-1 needs `default-features = false` on each juliair crate"),
    }
}

fn llvm_config(major: u32) -> PathBuf {
    let prefix_variable = format!("LLVM_SYS_{major}1_PREFIX");
    println!("cargo::rerun-if-env-changed={prefix_variable}");
    // llvm-sys reports no path under `no-llvm-linking`.
    env::var_os(format!("DEP_LLVM_{major}_CONFIG_PATH"))
        .map(PathBuf::from)
        .or_else(|| env::var_os(prefix_variable).map(|prefix| PathBuf::from(prefix).join("bin/llvm-config")))
        .unwrap_or_else(|| format!("llvm-config-{major}").into())
}
