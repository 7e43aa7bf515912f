//! What runs, in which order, and what happens when a pass fails.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use juliair_core::inkwell::context::Context;
use juliair_core::{ErrorKind, PassManager, parse_module};

use crate::passes::{CountAdds, OnLoop, OnModule};
use crate::{MODULE, pipeline, report, run_on, runs, runtime};

#[test]
fn typed_passes_of_every_level_mix_with_llvm_s() {
    let manager = PassManager::new(&runtime()).add(CountAdds).add_llvm("instcombine").add(OnLoop).add(OnModule);
    let report = run_on(&manager.add(CountAdds), MODULE).0.unwrap();
    // Only the first count sees the addition.
    assert_eq!(report.pass("count-adds").unwrap().counter("adds"), 1);
    assert_eq!(["count-adds", "on-loop", "on-module"].map(|pass| runs(&report, pass)), [4, 2, 1]);
    assert!(report.changed());
    assert_eq!(report.pass("count-adds").unwrap().changes(), 0);
    assert!(report.passes().iter().all(|pass| !pass.name().contains("PassManager")), "{report}");
}

#[test]
fn only_required_passes_run_on_optnone_functions() {
    let report = report("required,count-adds");
    assert_eq!((runs(&report, "required"), runs(&report, "count-adds")), (3, 2));
}

#[test]
fn a_failure_keeps_what_ran_before_and_skips_the_rest() {
    let (outcome, after) =
        run_on(&pipeline("function(instcombine),function(reject-fences,remove-fences),globalopt"), MODULE);
    let error = outcome.unwrap_err();
    assert_eq!(
        (error.kind(), error.pass(), error.function()),
        (ErrorKind::Custom, Some("reject-fences"), Some("straight"))
    );
    assert_eq!(error.findings()[0].instruction().map(str::trim), Some("fence seq_cst"));
    assert!(error.to_string().ends_with("help: remove it"));
    assert!(
        after.contains("@use(i64 3)") && after.contains("fence") && !after.contains("local_unnamed_addr"),
        "{after}"
    );
}

#[test]
fn a_panic_reaches_the_caller_and_leaves_the_module_usable() {
    let context = Context::create();
    let module = parse_module(&context, MODULE, "test").unwrap();
    let payload = catch_unwind(AssertUnwindSafe(|| pipeline("panics").run(&module))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"on purpose"));
    assert!(pipeline("remove-fences").run(&module).unwrap().changed());
}

#[test]
fn a_loop_pass_may_not_change_control_flow() {
    assert!(run_on(&pipeline("breaks-loops"), MODULE).0.unwrap_err().message().contains("control flow"));
}

#[test]
fn a_broken_module_is_refused() {
    let context = Context::create();
    let module = context.create_module("broken");
    context.append_basic_block(module.add_function("f", context.void_type().fn_type(&[], false), None), "empty");
    assert_eq!(pipeline("instcombine").run(&module).unwrap_err().kind(), ErrorKind::InvalidIr);
}

#[test]
fn conditional_managers_run_only_where_their_condition_holds() {
    assert_eq!(runs(&report("if-changed(remove-fences,required,count-adds)"), "required"), 1);
    assert_eq!(runs(&report("if-changed(count-adds,required)"), "required"), 0);
    assert_eq!(runs(&report("on-module,if-loops(required)"), "required"), 2);
    assert_eq!(runs(&report("function(if-loops(if-changed(instcombine,on-loop)))"), "on-loop"), 2);
}

#[test]
fn alias_analyses_decide_what_passes_can_prove() {
    let ir = "define i8 @f(ptr noalias %a, ptr %b) { store i8 1, ptr %a  store i8 2, ptr %b  %x = load i8, ptr %a  ret i8 %x }";
    let forwards = |names| run_on(&pipeline("gvn").with_alias_analyses(names), ir).1.contains("ret i8 1");
    assert!(forwards("basic-aa") && !forwards(""));
    assert_eq!(run_on(&pipeline("gvn").with_alias_analyses("psychic"), ir).0.unwrap_err().kind(), ErrorKind::Pipeline);
}

#[test]
fn remarks_are_recorded_on_request_and_filtered() {
    let context = Context::create();
    let remarks = |manager: PassManager| {
        let module = parse_module(&context, MODULE, "test").unwrap();
        manager.run(&module).map(|report| report.remarks().to_owned())
    };
    let recorded = remarks(pipeline("remove-fences").recording_remarks("")).unwrap();
    assert!(recorded.starts_with("--- !Passed") && recorded.contains("removed a fence"), "{recorded}");
    assert!(remarks(pipeline("remove-fences").recording_remarks("(")).is_err());
    assert_eq!(remarks(pipeline("remove-fences").recording_remarks("licm")).unwrap(), "");
    assert_eq!(remarks(pipeline("remove-fences")).unwrap(), "");
}

#[test]
fn one_manager_serves_several_threads_and_reports_add_up() {
    let manager = pipeline("remove-fences,count-adds");
    let [mut first, second] = thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| run_on(&manager, MODULE).0.unwrap())).map(|thread| thread.join().unwrap())
    });
    first.merge(&second);
    assert_eq!(first.pass("remove-fences").unwrap().changes(), 2);
    assert_eq!(first.pass("count-adds").unwrap().counter("adds"), 2);
}
