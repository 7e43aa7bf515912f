//! Exception handlers, atomic modifications and cancellation points, checked as text and by running them.

mod cancellation;
mod handlers;
mod modify;

use juliair_atomics::inkwell::OptimizationLevel;
use juliair_atomics::inkwell::context::Context;
use juliair_atomics::inkwell::module::Module;
use juliair_atomics::inkwell::targets::{InitializationConfig, Target};
use juliair_atomics::{Error, Runtime};
use juliair_core::dialect::{PoolClass, Profile};
use test_support::{manager, transform};

fn lowered<'ctx>(context: &'ctx Context, julia: &str, passes: &str, source: &str) -> Result<Module<'ctx>, Error> {
    let runtime = Runtime::julia(julia)?.with_profile(Profile::default().with_pools([PoolClass::new(56, 100, 64)]));
    transform(context, &manager(&runtime, juliair_atomics::register, passes), source)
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
