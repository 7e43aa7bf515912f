use juliair_atomics::inkwell::context::Context;

use crate::{execute, lowered, run};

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

#[test]
fn unreachable_handlers_are_lowered_and_a_second_run_changes_nothing() {
    let source = function(&format!("{ENTER}{} ret void  dead: {}{ENTER}", leave("1"), leave("5")));
    let once = run("1.12", PASS, &source).unwrap();
    assert_eq!(once.matches("call i32 @__sigsetjmp").count(), 2);
    assert_eq!(run("1.12", &format!("{PASS},{PASS}"), &source).unwrap(), once);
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
