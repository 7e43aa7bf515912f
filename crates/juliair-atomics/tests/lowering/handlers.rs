use juliair_atomics::ErrorKind;
use juliair_atomics::inkwell::context::Context;

use crate::{assert_in_order, execute, lowered, run};

const PASS: &str = "jl-lower-exc-handlers";
const ENTER: &str = "call { i32, ptr } @julia.except_enter(ptr null)\n";

fn leave(count: &str) -> String {
    format!("call void @ijl_pop_handler(ptr null, i32 {count})\n")
}

fn function(body: &str) -> String {
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"
        declare {{ i32, ptr }} @julia.except_enter(ptr) returns_twice
        declare void @ijl_pop_handler(ptr, i32)
        define void @f(i1 %c, i32 %count) {{ {body} ret void }}"
    )
}

fn buffers(body: &str) -> usize {
    run("1.12", PASS, &function(body)).unwrap().matches("alloca i8, i32 264, align 16").count()
}

#[test]
fn handlers_share_a_buffer_unless_they_overlap() {
    assert_eq!(buffers(&format!("{ENTER}{}{ENTER}{}", leave("1"), leave("1"))), 1);
    assert_eq!(buffers(&format!("{ENTER}{ENTER}{}{ENTER}{}", leave("1"), leave("2"))), 2);
}

#[test]
fn where_the_depth_depends_on_the_path_no_buffer_is_shared() {
    let body =
        format!("br i1 %c, label %outer, label %inner  outer: {ENTER} br label %inner  inner: {ENTER}{}", leave("1"));
    assert_eq!(buffers(&body), 2);
    assert!(!run("1.12", PASS, &function(&body)).unwrap().contains("lifetime"));
}

#[test]
fn unreachable_handlers_are_lowered_and_a_second_run_changes_nothing() {
    let source = function(&format!("{ENTER}{} ret void  dead: {}{ENTER}", leave("1"), leave("5")));
    let once = run("1.12", PASS, &source).unwrap();
    assert_eq!(once.matches("call i32 @__sigsetjmp").count(), 2);
    assert_eq!(run("1.12", &format!("{PASS},{PASS}"), &source).unwrap(), once);
}

#[test]
fn each_dialect_has_its_own_arguments() {
    let old = |arguments: &str| function(&format!("call i32 @julia.except_enter({arguments})"));
    assert_in_order(&run("1.10", PASS, &old("")).unwrap(), &["i32 256", "@ijl_enter_handler(ptr %1)"]);
    assert_in_order(&run("1.11", PASS, &old("ptr null")).unwrap(), &["@ijl_enter_handler(ptr null, ptr %1)"]);
    assert_in_order(&run("1.13", PASS, &function(ENTER)).unwrap(), &["call { i32, ptr } @julia.except_enter"]);
    assert_eq!(run("1.12", PASS, &old("")).unwrap_err().kind(), ErrorKind::WrongDialect);
}

#[test]
fn setjmp_takes_a_mask_except_on_windows() {
    let windows = function(ENTER).replace("unknown-linux-gnu", "w64-mingw32");
    let pass = |more: &str| format!("{PASS}<handler-size=400;handler-align=32;setjmp=jump{more}>");
    assert_in_order(&run("1.12", &pass(""), &windows).unwrap(), &["i32 400, align 32", "@jump(ptr %1)"]);
    assert_in_order(&run("1.12", &pass(";setjmp-savemask=yes"), &windows).unwrap(), &["@jump(ptr %1, i32 0)"]);
    assert_eq!(run("1.12", PASS, &windows).unwrap_err().kind(), ErrorKind::Runtime);
}

#[test]
fn unbalanced_handlers_are_refused() {
    for body in [leave("1"), format!("{ENTER}{}", leave("2")), format!("{ENTER}{}", leave("%count"))] {
        assert_eq!(run("1.12", PASS, &function(&body)).unwrap_err().kind(), ErrorKind::HandlerNesting, "{body}");
    }
}

#[test]
fn a_throw_reaches_the_handler_whose_buffer_it_jumps_to() {
    let source = "
        declare { i32, ptr } @julia.except_enter(ptr) returns_twice
        declare void @siglongjmp(ptr, i32) noreturn
        define void @ijl_enter_handler(ptr %task, ptr %buffer) { ret void }
        define void @ijl_pop_handler(ptr %task, i32 %count) { ret void }
        define i64 @test(i64 %to_outer) {
          %outer = call { i32, ptr } @julia.except_enter(ptr null)
          %outer_status = extractvalue { i32, ptr } %outer, 0
          switch i32 %outer_status, label %outer_catch [ i32 0, label %outer_try ]
        outer_try:
          %inner = call { i32, ptr } @julia.except_enter(ptr null)
          %inner_status = extractvalue { i32, ptr } %inner, 0
          switch i32 %inner_status, label %inner_catch [ i32 0, label %inner_try ]
        inner_try:
          %skips = trunc i64 %to_outer to i1
          %handler = select i1 %skips, { i32, ptr } %outer, { i32, ptr } %inner
          %buffer = extractvalue { i32, ptr } %handler, 1
          call void @siglongjmp(ptr %buffer, i32 1)
          unreachable
        inner_catch:
          call void @ijl_pop_handler(ptr null, i32 2)
          ret i64 20
        outer_catch:
          call void @ijl_pop_handler(ptr null, i32 1)
          ret i64 10
        }";
    let pass = format!("{PASS}<handler-size=1024;handler-align=16;setjmp=__sigsetjmp>");
    let context = Context::create();
    execute(&lowered(&context, "1.12", &pass, source).unwrap(), |test| assert_eq!([test(0), test(1)], [20, 10]));
}
