//! Runs that hold passes to their contract: the module is valid after a success, and unchanged after a failure.

use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{Error, PassManager, Registry, Report, Runtime, parse_module, verify_module};

/// The module of `ir`, which must be valid.
#[track_caller]
pub fn parse<'ctx>(context: &'ctx Context, ir: &str) -> Module<'ctx> {
    parse_module(context, ir, "test").unwrap()
}

/// A pipeline of LLVM's passes and those that a crate's `register` adds.
pub fn manager(runtime: &Runtime, register: fn(&mut Registry), passes: &str) -> PassManager {
    let mut registry = Registry::default();
    register(&mut registry);
    PassManager::new(runtime).with_registry(registry).add_text(passes)
}

#[track_caller]
fn run_on(manager: &PassManager, module: &Module<'_>) -> Result<Report, Error> {
    let before = module.to_string();
    let outcome = manager.run(module);
    match &outcome {
        Ok(_) => verify_module(module).unwrap(),
        Err(error) => assert_eq!(module.to_string(), before, "the module changed before: {error}"),
    }
    outcome
}

/// The module after the passes.
#[track_caller]
pub fn transform<'ctx>(context: &'ctx Context, manager: &PassManager, ir: &str) -> Result<Module<'ctx>, Error> {
    let module = parse(context, ir);
    run_on(manager, &module).map(|_| module)
}

/// The module's text after the passes, and their report.
#[track_caller]
pub fn run_reporting(manager: &PassManager, ir: &str) -> Result<(String, Report), Error> {
    let context = Context::create();
    let module = parse(&context, ir);
    run_on(manager, &module).map(|report| (module.to_string(), report))
}

/// The module's text after the passes.
#[track_caller]
pub fn run(manager: &PassManager, ir: &str) -> Result<String, Error> {
    run_reporting(manager, ir).map(|(text, _)| text)
}

/// The error that the passes must give, with a remedy.
#[track_caller]
pub fn refusal(manager: &PassManager, ir: &str) -> Error {
    let error = run(manager, ir).expect_err("the module was accepted");
    assert!(error.remedy().is_some(), "no remedy: {error}");
    error
}

/// The passes must change nothing, and report so.
#[track_caller]
pub fn assert_unchanged(manager: &PassManager, ir: &str) {
    let (after, report) = run_reporting(manager, ir).unwrap();
    assert_eq!(after, parse(&Context::create(), ir).to_string());
    assert!(!report.changed(), "a change is reported, and none was made to\n{after}");
}
