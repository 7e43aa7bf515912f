//! Safe code gets a panic or an error for a misuse, never undefined behaviour. `cargo xtask test` runs these under
//! valgrind too, since a read of freed memory seldom shows by itself.
#![forbid(unsafe_code)]

mod handles;
mod pipelines;
mod random;
mod scopes;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use juliair_core::analysis::Loop;
use juliair_core::inkwell::context::Context;
use juliair_core::ir::{Function, Inst, Module};
use juliair_core::{
    Changed, Error, FunctionPass, LoopPass, ModulePass, Options, Pass, PassContext, PassInfo, PassManager, Registry,
    Runtime, inspect, parse_module,
};

fn runtime() -> Runtime {
    Runtime::julia("1.12").unwrap()
}

fn inspecting<T: Send>(ir: &str, body: impl for<'ir> FnOnce(&PassContext<'ir>) -> T + Send) -> (T, String) {
    let context = Context::create();
    let module = parse_module(&context, ir, "test").unwrap();
    (inspect(&module, &runtime(), body), module.to_string())
}

fn named<'ir>(function: Function<'ir>, name: &str) -> Inst<'ir> {
    function.instructions().find(|inst| inst.is_named(name)).unwrap()
}

/// The message that `action` panics with, which is not printed.
fn panic_of<T>(action: impl FnOnce() -> T) -> Option<String> {
    // Under valgrind, a backtrace for each of thousands of refusals would take minutes.
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let is_refusal =
                info.location().is_some_and(|at| at.file().contains("src") || at.file().ends_with("edits.rs"));
            if !is_refusal {
                report(info);
            }
        }));
    });
    let payload = panic::catch_unwind(AssertUnwindSafe(action)).err()?;
    payload.downcast_ref::<String>().cloned().or_else(|| payload.downcast_ref::<&str>().map(|text| (*text).to_owned()))
}

#[track_caller]
fn assert_refused<T>(expected: &str, action: impl FnOnce() -> T) {
    let message = panic_of(action).expect("the misuse was accepted");
    assert!(message.contains(expected), "{message}");
}

/// Defines a pass that pipeline text can name.
macro_rules! pass {
    ($name:ident = $text:literal: $level:ident($unit:tt: $ty:ident, $cx:tt) => $body:expr) => {
        struct $name;

        impl crate::Pass for $name {
            const INFO: crate::PassInfo = crate::PassInfo::new($text, "For tests").preserving_memory_ssa();

            fn from_options(_: &crate::Options) -> Result<Self, crate::Error> {
                Ok(Self)
            }
        }

        impl crate::$level for $name {
            fn run<'ir>(
                &self,
                $unit: crate::$ty<'ir>,
                $cx: &crate::PassContext<'ir>,
            ) -> Result<crate::Changed, crate::Error> {
                $body
            }
        }
    };
}
use pass;

fn pipeline(registry: &Registry, text: &str) -> PassManager {
    PassManager::new(&runtime()).add_text_from(registry, text)
}
