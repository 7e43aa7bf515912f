//! Records where libLLVM is, so that the library loads with no variables set.

use std::env;

fn main() {
    let folder = env::var("DEP_JULIAIR_BRIDGE_LLVM_LIBDIR").expect("juliair-core reports LLVM's directory");
    if env::var_os("CARGO_CFG_UNIX").is_some() && env::var_os("CARGO_FEATURE_LINK_HOST").is_none() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
    // The tests take `opt` and the headers from beside it.
    println!("cargo::rustc-env=LLVM_LIBDIR={folder}");
    println!("cargo::rerun-if-changed=build.rs");
}
