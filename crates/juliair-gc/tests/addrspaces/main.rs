//! The passes that check, propagate and remove address spaces.

mod propagate;
mod remove;
mod verify;

use juliair_core::{parse_module, verify_module};
use juliair_gc::inkwell::context::Context;
use juliair_gc::{Error, PassManager, Runtime};

/// The module after some passes, which must leave it valid, or unchanged if they fail.
fn run_with(manager: &PassManager, source: &str) -> Result<String, Error> {
    let context = Context::create();
    let module = parse_module(&context, source, "test").unwrap();
    let before = module.to_string();
    manager.run(&module).inspect_err(|_| assert_eq!(module.to_string(), before))?;
    verify_module(&module).unwrap();
    Ok(module.to_string())
}

fn manager(julia: &str) -> PassManager {
    PassManager::new(&Runtime::julia(julia).unwrap())
}

#[track_caller]
fn assert_contains(output: &str, expected: &[&str]) {
    for text in expected {
        assert!(output.contains(text), "`{text}` is missing from\n{output}");
    }
}
