//! Merged allocations, fields that are not zeroed, rare polls, and functions that cannot collect.

use juliair_gc::LowerGc;
use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;

use crate::{FRAMES, MAPS, assert_gives, count, lower, run};

/// Makes `(inner . inner)` of `inner = (seven . null)`, with `between` between the two. Returns 7, if the rest is null.
fn two_pairs(between: &str) -> String {
    format!(
        "@kept = global W null, !gc.root !{{}}
         define void @make(T, W %seven) noinline {{
           %inner = call W @julia.gc_alloc_obj(PAIR)
           %first = addrspacecast W %inner to D
           store W %seven, D %first
           {between}
           %outer = call W @julia.gc_alloc_obj(PAIR)
           %left = addrspacecast W %outer to D
           %right = getelementptr i8, D %left, i64 8
           store W %inner, D %left
           store W %inner, D %right
           store W %outer, ptr @kept
           ret void
         }}
         define i64 @main(T) {{
           %seven = call W @box_number(ptr %t, i64 7)
           call void @make(ptr %t, W %seven)
           call void @juliair_heap_collect(ptr %t)
           %outer = load W, ptr @kept
           %left = addrspacecast W %outer to D
           %inner = load W, D %left
           %first = addrspacecast W %inner to D
           %second = getelementptr i8, D %first, i64 8
           %boxed = load W, D %first
           %rest = load W, D %second
           %is_null = icmp eq W %rest, null
           %value = call i64 @value(W %boxed)
           %result = select i1 %is_null, i64 %value, i64 -1
           ret i64 %result
         }}"
    )
}

/// How many allocations are merged, and the lengths that are zeroed.
fn lowered(text: &str) -> (u64, Vec<String>) {
    assert_gives(text, 7);
    let context = Context::create();
    let (module, report) = lower(&context, text, FRAMES, LowerGc::default().unoptimized()).unwrap();
    let printed = module.get_function("make").unwrap().to_string();
    let zeroings = printed.split("\\n").filter(|line| line.contains("@llvm.memset") && line.contains("align 8"));
    let lengths =
        zeroings.filter(|line| !line.contains("tbaa")).map(|line| line.split(", ").nth(2).unwrap().to_owned());
    (count(&report, "allocations merged"), lengths.collect())
}

#[test]
fn neighbours_share_a_test_and_only_what_is_not_filled_is_zeroed() {
    assert_eq!(lowered(&two_pairs("")), (1, vec!["i64 8".to_owned()]));
}

#[test]
fn a_call_parts_them() {
    assert_eq!(lowered(&two_pairs("call void @juliair_heap_collect(ptr %t)")), (0, vec!["i64 8".to_owned()]));
    assert_eq!(lowered(&two_pairs("call i64 @value(W %seven)")).0, 0);
}

#[test]
fn a_field_that_is_read_before_it_is_filled_is_zeroed() {
    let copies =
        "%second = getelementptr i8, D %first, i64 8\n%old = load volatile W, D %second\nstore W %old, D %second";
    assert_eq!(lowered(&two_pairs(copies)), (1, vec!["i64 8".to_owned()]));
}

#[test]
fn a_small_loop_polls_once_in_eight_turns() {
    let text = "@turns = global i64 0
        define i64 @main(T) {
        entry:
          %boxed = call W @box_number(ptr %t, i64 7)
          br label %loop
        loop:
          %turns = load volatile i64, ptr @turns
          %more = add i64 %turns, 1
          store volatile i64 %more, ptr @turns
          %goes_on = icmp ult i64 %more, 804
          br i1 %goes_on, label %loop, label %done
        done:
          %value = call i64 @value(W %boxed)
          %collections = call i64 @collections(ptr %t)
          %result = mul i64 %value, %collections
          ret i64 %result
        }
        declare i64 @collections(ptr)";
    // Under stress each poll collects, and so does the allocation.
    for (lowering, polls) in [(LowerGc::default(), 100), (LowerGc::default().unoptimized(), 804)] {
        let context = Context::create();
        let (module, _) = lower(&context, text, MAPS, lowering.with_polls()).unwrap();
        assert_eq!(run(&[&module], MAPS, OptimizationLevel::Default), Some(7 * (polls + 1)));
    }
}

#[test]
fn functions_that_reach_no_collection_need_no_frames_round_their_calls() {
    let text = |linkage: &str, base: &str| {
        format!(
            "define {linkage} i64 @even(T, i64 %n) noinline {{
               %is_zero = icmp eq i64 %n, 0
               br i1 %is_zero, label %zero, label %more
             zero: {base}\n ret i64 1
             more:
               %less = sub i64 %n, 1
               %is_odd = call i64 @odd(ptr %t, i64 %less)
               ret i64 %is_odd
             }}
             define i64 @odd(T, i64 %n) noinline {{
               %is_even = call i64 @even(ptr %t, i64 %n)
               %is_odd = sub i64 1, %is_even
               ret i64 %is_odd
             }}
             define i64 @main(T) {{
               %boxed = call W @box_number(ptr %t, i64 40)
               %is_even = call i64 @even(ptr %t, i64 6)
               %value = call i64 @value(W %boxed)
               %sum = add i64 %value, %is_even
               ret i64 %sum
             }}"
        )
    };
    let collect = "call void @juliair_heap_collect(ptr %t)";
    for (linkage, base, expected) in
        [("", "", [2, 0]), ("", collect, [0, 1]), ("weak", "", [0, 1]), ("weak_odr", "", [0, 1])]
    {
        assert_gives(&text(linkage, base), 41);
        let report = lower(&Context::create(), &text(linkage, base), FRAMES, LowerGc::default()).unwrap().1;
        assert_eq!(["leaves", "frames"].map(|what| count(&report, what)), expected, "{linkage} {base}");
    }
}
