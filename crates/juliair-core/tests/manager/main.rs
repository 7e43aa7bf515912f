//! Defining passes, composing and running them, and reading their input.

mod dialects;
mod files;
mod fuzzing;
mod layouts;
mod library;
mod nesting;
mod options;
mod passes;
mod printing;
mod running;
mod text;

use juliair_core::inkwell::context::Context;
use juliair_core::{Error, PassManager, Report, Runtime, parse_module, verify_module};

/// `@nested` has a loop in a loop and a foldable addition; `@unoptimised` is the same with one loop.
const MODULE: &str = "
declare void @use(i64)

define void @nested(i1 %again) {
entry:
  %three = add i64 1, 2
  br label %outer
outer:
  br label %inner
inner:
  call void @use(i64 %three)
  br i1 %again, label %inner, label %latch
latch:
  br i1 %again, label %outer, label %exit
exit:
  ret void
}

define void @straight() {
  fence seq_cst
  ret void
}

define void @unoptimised(i1 %again) noinline optnone {
entry:
  br label %spin
spin:
  br i1 %again, label %spin, label %exit
exit:
  ret void
}
";

fn runtime() -> Runtime {
    Runtime::julia("1.12").unwrap()
}

fn pipeline(text: &str) -> PassManager {
    PassManager::new(&runtime()).with_registry(passes::registry()).add_text(text)
}

/// The outcome of a run on `ir`, and the module afterwards, which must be valid.
#[track_caller]
fn run_on(manager: &PassManager, ir: &str) -> (Result<Report, Error>, String) {
    let context = Context::create();
    let module = parse_module(&context, ir, "test").unwrap();
    let outcome = manager.run(&module);
    verify_module(&module).unwrap();
    (outcome, module.to_string())
}

#[track_caller]
fn report(text: &str) -> Report {
    run_on(&pipeline(text), MODULE).0.unwrap()
}

/// The error of a pipeline that is not valid, which must leave the module as it was.
#[track_caller]
fn mistake(text: &str) -> Error {
    test_support::run(&pipeline(text), MODULE).unwrap_err()
}

fn runs(report: &Report, pass: &str) -> u64 {
    report.pass(pass).map_or(0, |pass| pass.runs())
}
