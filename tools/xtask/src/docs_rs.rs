//! Builds each publishable crate's documentation as docs.rs does: alone, with the features that it asks for, and with
//! no LLVM.

use anyhow::{Context, Result};
use juliair_harness::system::Run;
use juliair_harness::tools::{DEFAULT_LLVM, prefix_variable};
use juliair_harness::workspace::{Workspace, cargo};
use serde_json::Value;

pub fn run(workspace: &Workspace) -> Result<()> {
    let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().context("cargo lists no packages")?;
    for package in packages.iter().filter(|package| package["publish"].is_null()) {
        let name = package["name"].as_str().context("a package has no name")?;
        let mut doc = cargo();
        doc.args(["doc", "--no-deps", "--lib", "--quiet", "--package", name]);
        let features = package["metadata"]["docs"]["rs"]["features"].as_array();
        for feature in features.into_iter().flatten().filter_map(Value::as_str) {
            doc.args(["--features", feature]);
        }
        // With a prefix given, llvm-sys looks nowhere else.
        doc.env(prefix_variable(DEFAULT_LLVM), workspace.target.join("no-llvm"));
        doc.env("DOCS_RS", "1").env("RUSTDOCFLAGS", "--deny warnings");
        doc.arg("--target-dir").arg(workspace.target.join("docs-rs")).run()?;
        println!("{name}");
    }
    Ok(())
}
