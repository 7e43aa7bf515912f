//! Final GC lowering, the lowering of the GC stack's getters, and lowering without a runtime.

mod barriers;
mod device;
mod final_lowering;
mod ptls;

use juliair_core::dialect::{PoolClass, Profile};
use juliair_core::{parse_module, verify_module};
use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::Module;
use juliair_gc::inkwell::targets::{InitializationConfig, Target};
use juliair_gc::{Error, PassManager, Runtime};

const LINUX: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n";

fn manager(julia: &str, passes: &str) -> PassManager {
    let mut registry = juliair_core::Registry::default();
    juliair_gc::register(&mut registry);
    let pools = Profile::default().with_pools([PoolClass::new(8, 100, 16), PoolClass::new(24, 200, 32)]);
    PassManager::new(&Runtime::julia(julia).unwrap().with_profile(pools)).with_registry(registry).add_text(passes)
}

/// The module after some passes, which must leave it valid, or unchanged if they fail.
fn lowered<'ctx>(context: &'ctx Context, julia: &str, passes: &str, source: &str) -> Result<Module<'ctx>, Error> {
    let module = parse_module(context, source, "test").unwrap();
    let before = module.to_string();
    manager(julia, passes).run(&module).inspect_err(|_| assert_eq!(module.to_string(), before))?;
    verify_module(&module).unwrap();
    Ok(module)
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

#[track_caller]
fn assert_in_order(output: &str, expected: &[&str]) {
    expected.iter().fold(output, |rest, text| {
        rest.split_once(text).unwrap_or_else(|| panic!("`{text}` is missing or misplaced in\n{output}")).1
    });
}
