//! Our own lowering, checked as it runs and from its output.

use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{LateLowerGcFrame, PassManager, Runtime, check_roots};

use crate::support::before_lowering;

/// Has no names, and two calls that lowering puts tests around.
const FUNCTION: &str = r#"
    define void @f(T %0, ptr %1) {
      call ptr @julia.get_pgcstack()
      %4 = call T @make()
      store T %4, T %0
      call void (T, ...) @julia.write_barrier(T %0, T %4)
      %5 = call token (...) @llvm.julia.gc_preserve_begin(T %4)
      call void @collect() [ "gc-transition"() ]
      call void @llvm.julia.gc_preserve_end(token %5)
      call void @julia.safepoint(ptr %1)
      ret void
    }
    declare ptr @julia.get_pgcstack()
    "#;

#[test]
fn both_ways_accept_it_and_checking_changes_nothing() {
    let (context, runtime) = (Context::create(), Runtime::julia("1.12").unwrap());
    let text = format!("target triple = \"x86_64-unknown-linux-gnu\"\n{}", before_lowering(FUNCTION));
    let [before, plain, checked] = [(); 3].map(|()| parse_module(&context, &text, "test").unwrap());
    let run = |pass, module| PassManager::new(&runtime).add(pass).run(module).unwrap();
    let count = |report: juliair_core::Report| {
        report.passes().iter().map(|pass| pass.counter("functions checked")).sum::<u64>()
    };
    assert_eq!(count(run(LateLowerGcFrame::default(), &plain)), 0);
    assert_eq!(count(run(LateLowerGcFrame::default().checked(), &checked)), 1);
    assert_eq!(plain.to_string(), checked.to_string());
    assert_eq!(check_roots(&before, &plain, &runtime).errors(), []);
}
