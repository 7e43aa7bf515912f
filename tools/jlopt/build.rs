//! Records where libLLVM is, so that jlopt runs with no variables set.

use std::env;

fn main() {
    if let (Ok(folder), Some(_)) = (env::var("DEP_JULIAIR_BRIDGE_LLVM_LIBDIR"), env::var_os("CARGO_CFG_UNIX")) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
