//! Records where LLVM is, so that jlstress finds libLLVM and llvm-stress with no variables set.

use std::env;

fn main() -> Result<(), env::VarError> {
    let folder = env::var("DEP_JULIAIR_BRIDGE_LLVM_LIBDIR")?;
    println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    println!("cargo::rustc-env=LLVM_LIBDIR={folder}");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
