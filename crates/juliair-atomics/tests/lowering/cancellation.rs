use juliair_atomics::ErrorKind;
use juliair_atomics::inkwell::context::Context;
use test_support::IrText;

use crate::{execute, lowered, run};

/// A task of four words: its GC stack, thread, handler and reset context.
const PASS: &str = "jl-cancellation-lowering<task-gcstack=0;task-ptls=8;task-eh=16;task-reset-ctx=24;tls-safepoint=0;\
                    reset-ctx-size=1024;reset-ctx-align=16;reset-ctx-gcstack=8;reset-ctx-eh=16;reset-ctx-mctx=32;\
                    setjmp=__sigsetjmp>";
const POINT: &str = "call i32 @julia.cancellation_point()\n";
const CLOSE: &str = "store atomic volatile ptr null, ptr %reset_ctx_ptr";

/// `@cancel` stands for the runtime's signal handler: it delivers only into an open region.
const RUNTIME: &str = "
    declare i32 @julia.cancellation_point()
    declare void @siglongjmp(ptr, i32) noreturn
    @thread = global ptr null
    @task = global [4 x ptr] [ptr inttoptr (i64 11 to ptr), ptr @thread, ptr inttoptr (i64 22 to ptr), ptr null]
    @cell = global i64 0
    define void @julia.safepoint(ptr %page) { ret void }
    define void @opaque() { ret void }
    define void @not_setjmp() { ret void }
    define ptr @julia.get_pgcstack() { ret ptr @task }
    define void @inheriting_without_stack() \"julia.ipo_reset_safe\" {
      call void @opaque()
      ret void
    }
    define void @cancel() {
      %context = load volatile ptr, ptr getelementptr (ptr, ptr @task, i64 3)
      %is_open = icmp ne ptr %context, null
      br i1 %is_open, label %deliver, label %pend
    deliver:
      %stack_field = getelementptr i8, ptr %context, i64 8
      %stack = load i64, ptr %stack_field
      %handler_field = getelementptr i8, ptr %context, i64 16
      %handler = load i64, ptr %handler_field
      %saved = add i64 %stack, %handler
      %status = trunc i64 %saved to i32
      %machine = getelementptr i8, ptr %context, i64 32
      call void @siglongjmp(ptr %machine, i32 %status)
      unreachable
    pend:
      ret void
    }
    define void @inheriting(ptr \"gcstack\" %stack) \"julia.ipo_reset_safe\" {
      store i64 1, ptr @cell
      call void @cancel(), !julia.reset_safe !{}
      ret void
    }
    define void @inheriting_and_calling(ptr \"gcstack\" %stack) \"julia.ipo_reset_safe\" {
      call void @opaque()
      ret void
    }
";

/// Whether a cancellation that arrives after `before` is delivered, with the task's state saved.
fn is_delivered(julia: &str, before: &str) -> bool {
    let source = format!(
        "{RUNTIME} define i32 @work(ptr \"gcstack\" %stack) {{
          %status = {POINT}
          switch i32 %status, label %cancelled [ i32 0, label %body ]
        body:
          {before}
          call void @cancel(), !julia.reset_safe !{{}}
          ret i32 0
        cancelled:
          ret i32 %status
        }}
        define i64 @test(i64 %unused) {{
          %status = call i32 @work(ptr @task)
          %left_open = load volatile i64, ptr getelementptr (ptr, ptr @task, i64 3)
          %wide = zext i32 %status to i64
          %result = add i64 %wide, %left_open
          ret i64 %result
        }}"
    );
    let context = Context::create();
    let mut status = 0;
    execute(&lowered(&context, julia, PASS, &source).unwrap(), |test| status = test(0));
    assert!(status == 0 || status == 11 + 22, "`{before}` gave {status}");
    status != 0
}

#[test]
fn a_cancellation_is_delivered_inside_a_region() {
    let harmless = [
        "",
        "load i64, ptr @cell",
        "store i64 1, ptr @cell, !julia.reset_safe !{}",
        "call void @opaque(), !julia.reset_safe !{}",
        "call void @inheriting(ptr %stack), !julia.reset_safe !{}  store i64 2, ptr @cell",
        POINT,
    ];
    for before in harmless {
        assert!(is_delivered("1.14", before) && is_delivered("1.15", before), "{before}");
    }
}

#[test]
fn a_cancellation_waits_outside_a_region() {
    let tearing = [
        "store i64 1, ptr @cell",
        "load volatile i64, ptr @cell",
        "atomicrmw add ptr @cell, i64 1 seq_cst",
        "cmpxchg ptr @cell, i64 0, i64 1 seq_cst seq_cst",
        "call void @opaque()",
        "call void @not_setjmp()",
        "call void @inheriting_without_stack(), !julia.reset_safe !{}",
        "call void @inheriting_and_calling(ptr %stack), !julia.reset_safe !{}",
    ];
    for before in tearing {
        assert!(!is_delivered("1.14", before) && !is_delivered("1.15", before), "{before}");
    }
}

fn lower(attributes: &str, body: &str) -> Result<String, juliair_atomics::Error> {
    let source = format!(
        "declare i32 @julia.cancellation_point()
        declare ptr @julia.get_pgcstack()
        declare ptr @julia.gc_alloc_obj(ptr, i64, ptr)
        declare ptr @julia.gc_alloc_memory(ptr, i64, ptr, i64, i1)
        declare void @ijl_runtime()
        define void @f(i1 %c) {attributes} {{ {body} ret void }}"
    );
    run("1.15", PASS, &source)
}

const STACK: &str = "%stack = call ptr @julia.get_pgcstack()\n";

#[test]
fn only_allocations_that_may_run_in_a_region_are_marked() {
    let allocate = |name: &str| format!("%{name} = call ptr @julia.gc_alloc_obj(ptr null, i64 8, ptr null)\n");
    let memory = |name: &str, bytes| {
        format!("%{name} = call ptr @julia.gc_alloc_memory(ptr null, i64 {bytes}, ptr null, i64 1, i1 0)\n")
    };
    let body = [
        STACK,
        &allocate("early"),
        "br label %loop  loop:",
        &allocate("around"),
        "call void @ijl_runtime(), !julia.reset_safe !{}\n",
        &allocate("closed"),
        POINT,
        &memory("inline", 40),
        "br i1 %c, label %loop, label %done  done:",
        &memory("separate", 41),
        &allocate("late"),
    ];
    let output = lower("", &body.concat()).unwrap();
    let marked = output.lines().filter(|line| line.contains("!julia.reset_region"));
    assert_eq!(marked.filter_map(|line| line.split_whitespace().next()).collect::<Vec<_>>(), ["%around", "%inline"]);
}

#[test]
fn a_memory_has_a_header_of_16_bytes_on_a_32_bit_target_too() {
    let closes_before = |bytes: u32| {
        let source = format!(
            "target datalayout = \"p:32:32\"
            declare i32 @julia.cancellation_point()
            declare ptr @julia.gc_alloc_memory(ptr, i32, ptr, i32, i1)
            define void @f(ptr \"gcstack\" %stack) {{
              {POINT} call ptr @julia.gc_alloc_memory(ptr null, i32 {bytes}, ptr null, i32 1, i1 0)
              ret void
            }}"
        );
        let output = run("1.15", PASS, &source).unwrap();
        output.split_once("cancel_pt_cont:").unwrap().1.split_once("call ptr").unwrap().0.contains(CLOSE)
    };
    // The largest pool holds 56 bytes.
    assert_eq!([40, 41, 48].map(closes_before), [false, true, true]);
}

#[test]
fn a_point_may_come_before_the_getter_and_allocas_stay_static() {
    let output = lower("", &format!("{POINT}{STACK} %late = alloca i8")).unwrap();
    output.has_in_order(&["%stack = call", "%late = alloca", "cancel_establish:", "@__sigsetjmp", CLOSE, "ret void"]);
}

#[test]
fn under_the_thread_sanitizer_a_point_only_polls() {
    let output = lower("sanitize_thread", &format!("{STACK}{POINT} call void @ijl_runtime()")).unwrap();
    assert!(output.contains("call void @julia.safepoint") && !output.contains("setjmp") && !output.contains(CLOSE));
}

#[test]
fn what_cannot_be_lowered_is_refused_before_anything_changes() {
    assert_eq!(lower("", POINT).unwrap_err().kind(), ErrorKind::Cancellation);
    let invoked = "invoke i32 @julia.cancellation_point() to label %on unwind label %pad
                   pad: landingpad i8 cleanup  unreachable  on:";
    assert_eq!(
        lower("personality ptr null", &format!("{STACK}{invoked}")).unwrap_err().kind(),
        ErrorKind::Cancellation
    );
    let source = format!("{RUNTIME} define void @f(ptr \"gcstack\" %stack) {{ {POINT} ret void }}");
    assert_eq!(run("1.15", "jl-cancellation-lowering", &source).unwrap_err().kind(), ErrorKind::Runtime);
    assert!(run("1.13", PASS, &source).unwrap().contains(POINT.trim()));
}
