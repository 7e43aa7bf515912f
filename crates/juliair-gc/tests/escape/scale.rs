//! Long chains, which a recursive walk would not survive on a test's stack.

use std::fmt::Write;

use test_support::IrText;

use crate::{ALLOCATION, run};

const LENGTH: usize = 20_000;

#[test]
fn a_chain_of_offsets_is_followed() {
    let mut text = String::from("define i64 @f() {\n%q0 = NEW(8)\n");
    (0..LENGTH).for_each(|last| writeln!(text, "%q{} = getelementptr i8, T %q{last}, i64 0", last + 1).unwrap());
    write!(text, "%r = load i64, T %q{LENGTH}\nret i64 %r }}").unwrap();
    run("1.12", "jl-alloc-opt", &text).lacks(ALLOCATION);
}

#[test]
fn a_list_that_nothing_holds_goes_whole() {
    let mut text = String::from("define void @f() {\n%a0 = NEW(8)\n");
    (0..LENGTH).for_each(|last| writeln!(text, "%a{0} = NEW(8)\nstore T %a{0}, T %a{last}", last + 1).unwrap());
    text.push_str("ret void }");
    run("1.12", "jl-alloc-opt", &text).lacks(ALLOCATION);
}

#[test]
fn an_object_sinks_past_many_blocks() {
    let mut text = String::from("define void @f(i1 %c) {\n%a = NEW(8)\nstore i64 1, T %a\n");
    (0..LENGTH).for_each(|block| writeln!(text, "br label %b{block}\nb{block}:").unwrap());
    text.push_str("br i1 %c, label %pass, label %fail\npass:\nret void\nfail:\ncall void @throw(T %a)\nunreachable }");
    assert!(run("1.12", "jl-sink-allocs", &text).story().ends_with("pass: fail: new throw"));
}
