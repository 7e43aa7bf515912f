//! Final GC lowering, the lowering of the GC stack's getters, and lowering without a runtime.

mod barriers;
mod device;
mod final_lowering;
mod ptls;

use juliair_core::dialect::{PoolClass, Profile};
use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::Module;
use juliair_gc::inkwell::targets::{InitializationConfig, Target};
use juliair_gc::{Error, Runtime};
use test_support::{manager, transform};

const LINUX: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n";

fn lowered<'ctx>(context: &'ctx Context, julia: &str, passes: &str, source: &str) -> Result<Module<'ctx>, Error> {
    let pools = Profile::default().with_pools([PoolClass::new(8, 100, 16), PoolClass::new(24, 200, 32)]);
    let runtime = Runtime::julia(julia).unwrap().with_profile(pools);
    transform(context, &manager(&runtime, juliair_gc::register, passes), source)
}

fn run(julia: &str, passes: &str, source: &str) -> Result<String, Error> {
    lowered(&Context::create(), julia, passes, source).map(|module| module.to_string())
}

/// Compiles a module for this host, and gives `body` its function `i64 @test(i64, i64, i64)`.
fn execute(module: &Module<'_>, body: impl FnOnce(&dyn Fn(u64, u64, u64) -> u64)) {
    Target::initialize_native(&InitializationConfig::default()).unwrap();
    let engine = module.create_jit_execution_engine(OptimizationLevel::None).unwrap();
    // SAFETY: each test defines the function with this signature, and keeps it within its own memory.
    let test = unsafe { engine.get_function::<unsafe extern "C" fn(u64, u64, u64) -> u64>("test") }.unwrap();
    // SAFETY: as above.
    body(&|first, second, third| unsafe { test.call(first, second, third) });
}
