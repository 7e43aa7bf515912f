//! The passes of this crate, on LLVM alone.

mod cpu_features;
mod float16;
mod loader;
mod multiversioning;
mod simd;

use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{Error, PassManager, Registry, Runtime, parse_module, verify_module};

fn runtime(version: &str) -> Runtime {
    Runtime::julia(version).unwrap()
}

/// A pipeline of this crate's passes for a Julia version.
fn pipeline(version: &str, text: &str) -> PassManager {
    pipeline_for(&runtime(version), text)
}

fn pipeline_for(runtime: &Runtime, text: &str) -> PassManager {
    let mut registry = Registry::default();
    juliair_multiversion::register(&mut registry);
    PassManager::new(runtime).with_registry(registry).add_text(text)
}

/// Runs the passes, and checks that their result is valid.
#[track_caller]
fn transform<'ctx>(context: &'ctx Context, passes: &PassManager, ir: &str) -> Module<'ctx> {
    let module = parse_module(context, ir, "test").unwrap();
    passes.run(&module).unwrap();
    verify_module(&module).unwrap();
    module
}

#[track_caller]
fn output(passes: &PassManager, ir: &str) -> String {
    transform(&Context::create(), passes, ir).to_string()
}

/// The error that the passes give, having left the module as it was.
#[track_caller]
fn failure(passes: &PassManager, ir: &str) -> Error {
    let context = Context::create();
    let module = parse_module(&context, ir, "test").unwrap();
    let before = module.to_string();
    let error = passes.run(&module).unwrap_err();
    assert_eq!(module.to_string(), before, "changed before: {error}");
    assert!(error.remedy().is_some(), "no remedy: {error}");
    error
}

/// The text of one function's definition.
#[track_caller]
fn body<'a>(module: &'a str, name: &str) -> &'a str {
    let header = module.lines().find(|line| line.starts_with("define") && line.contains(&format!("@{name}(")));
    let rest = &module[module.find(header.unwrap_or_else(|| panic!("no `{name}` in\n{module}"))).unwrap()..];
    &rest[..rest.find("\n}").unwrap()]
}

#[track_caller]
fn assert_contains(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}
