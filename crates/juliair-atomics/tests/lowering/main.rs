//! Exception handlers, atomic modifications and cancellation points, checked as text and by running them.

mod cancellation;
mod handlers;
mod modify;

use juliair_atomics::inkwell::OptimizationLevel;
use juliair_atomics::inkwell::context::Context;
use juliair_atomics::inkwell::module::Module;
use juliair_atomics::inkwell::targets::{InitializationConfig, Target};
use juliair_atomics::{Error, PassManager, Runtime};
use juliair_core::dialect::{PoolClass, Profile};
use juliair_core::{Registry, parse_module, verify_module};

/// The module after some passes, which must leave it valid, or unchanged if they fail.
fn lowered<'ctx>(context: &'ctx Context, julia: &str, passes: &str, source: &str) -> Result<Module<'ctx>, Error> {
    let mut registry = Registry::default();
    juliair_atomics::register(&mut registry);
    let runtime = Runtime::julia(julia)?.with_profile(Profile::default().with_pools([PoolClass::new(56, 100, 64)]));
    let module = parse_module(context, source, "test").unwrap();
    let before = module.to_string();
    let manager = PassManager::new(&runtime).with_registry(registry).add_text(passes);
    manager.run(&module).inspect_err(|_| assert_eq!(module.to_string(), before))?;
    verify_module(&module).unwrap();
    Ok(module)
}

fn run(julia: &str, passes: &str, source: &str) -> Result<String, Error> {
    lowered(&Context::create(), julia, passes, source).map(|module| module.to_string())
}

/// Compiles a module for this host, and gives `body` its function `i64 @test(i64)`.
fn execute(module: &Module<'_>, body: impl FnOnce(&(dyn Fn(u64) -> u64 + Sync))) {
    Target::initialize_native(&InitializationConfig::default()).unwrap();
    let engine = module.create_jit_execution_engine(OptimizationLevel::Default).unwrap();
    // SAFETY: each test defines the function with this signature, and the engine outlives the calls.
    let test = unsafe { engine.get_function::<unsafe extern "C" fn(u64) -> u64>("test").unwrap().as_raw() };
    // SAFETY: the tests' functions keep within their module's memory.
    body(&|argument| unsafe { test(argument) });
}

#[track_caller]
fn assert_in_order(output: &str, expected: &[&str]) {
    expected.iter().fold(output, |rest, text| {
        rest.split_once(text).unwrap_or_else(|| panic!("`{text}` is missing or misplaced in\n{output}")).1
    });
}
