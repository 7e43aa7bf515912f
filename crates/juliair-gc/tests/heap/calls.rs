//! `tailcc` with an argument area.

use juliair_gc::LowerGc;
use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;

use crate::{FRAMES, MAPS, assert_gives, assert_refuses, lower, repeat, run};

#[test]
fn arguments_of_any_type_and_number_arrive() {
    let parameters = repeat(12, ", W %boxed#, double %float#") + ", <4 x i32> %lanes, { i8, W } %both, i128 %wide";
    let sums = repeat(
        12,
        "%value# = call i64 @value(W %boxed#)\n%whole# = fptosi double %float# to i64
         %product# = mul i64 %value#, %whole#\n%sum#+ = add i64 %sum#, %product#\n",
    );
    let (made, arguments) =
        (repeat(12, "%boxed# = call W @box_number(ptr %t, i64 #)\n"), repeat(12, ", W %boxed#, double #.0"));
    let text = format!(
        "@code = global ptr @wide
         define tailcc i64 @wide(T{parameters}) {{
           call void @juliair_heap_collect(ptr %t)
           %inner = extractvalue {{ i8, W }} %both, 1
           %first = call i64 @value(W %inner)
           %lane = extractelement <4 x i32> %lanes, i32 3
           %second = zext i32 %lane to i64
           %high = lshr i128 %wide, 64
           %third = trunc i128 %high to i64
           %two = add i64 %first, %second
           %sum0 = add i64 %two, %third
           {sums} ret i64 %sum12
         }}
         define i64 @main(T) {{
           {made} %both = insertvalue {{ i8, W }} zeroinitializer, W %boxed7, 1
           %code = load volatile ptr, ptr @code
           %sum = call tailcc i64 %code(ptr %t{arguments}, <4 x i32> <i32 0, i32 0, i32 0, i32 1000>, {{ i8, W }} %both, i128 36893488147419103232)
           ret i64 %sum
         }}"
    );
    assert_gives(&text, 506 + 7 + 1000 + 2);
}

#[test]
fn tail_calls_between_any_signatures_take_no_stack() {
    let (parameters, arguments) = (repeat(20, ", W %copy#"), repeat(20, ", W %boxed"));
    let text = format!(
        "@code = global ptr @narrow
         define tailcc i64 @narrow(T, i64 %left, W %last) noinline {{
           %value = call i64 @value(W %last)
           %is_done = icmp eq i64 %left, 0
           br i1 %is_done, label %done, label %again
         done: ret i64 %value
         again:
           %more = add i64 %value, 2
           %boxed = call W @box_number(ptr %t, i64 %more)
           %result = tail call tailcc i64 @wide(ptr %t, i64 %left{arguments})
           ret i64 %result
         }}
         define tailcc i64 @wide(T, i64 %left{parameters}) noinline {{
           %less = sub i64 %left, 1
           %code = load volatile ptr, ptr @code
           %result = musttail call tailcc i64 %code(ptr %t, i64 %less, W %copy19)
           ret i64 %result
         }}
         define i64 @main(T) {{
           %zero = call W @box_number(ptr %t, i64 0)
           %result = call tailcc i64 @narrow(ptr %t, i64 1000000, W %zero)
           ret i64 %result
         }}"
    );
    for heap in [FRAMES, MAPS].map(|heap| heap.with_stress(0)) {
        for (lowering, level) in [
            (LowerGc::default(), OptimizationLevel::Default),
            (LowerGc::default().unoptimized(), OptimizationLevel::None),
        ] {
            let context = Context::create();
            let (module, _) = lower(&context, &text, heap, lowering.with_polls()).unwrap();
            assert!(!module.to_string().contains("tailcc"));
            assert_eq!(run(&[&module], heap, level), Some(2_000_000));
        }
    }
}

#[test]
fn a_function_that_calls_itself_last_becomes_a_loop_whose_objects_can_go() {
    let text = "define internal tailcc i64 @count(T, i64 %left, W %last) {
          %is_done = icmp eq i64 %left, 0
          br i1 %is_done, label %done, label %again
        done:
          %value = call i64 @value(W %last)
          ret i64 %value
        again:
          %less = sub i64 %left, 1
          %boxed = call W @box_number(ptr %t, i64 %left)
          %result = tail call tailcc i64 @count(ptr %t, i64 %less, W %boxed)
          ret i64 %result
        }
        define i64 @main(T) {
          %result = call tailcc i64 @count(ptr %t, i64 5, W null)
          ret i64 %result
        }";
    assert_gives(text, 1);
    let context = Context::create();
    assert!(lower(&context, text, MAPS, LowerGc::default()).unwrap().0.get_function("count").is_none());
}

#[test]
fn what_the_convention_cannot_pass_is_refused() {
    let too_many = format!("declare tailcc void @f(ptr{})", repeat(263, ", i64"));
    for (text, expected) in [
        ("declare tailcc void @f(i64)", "first argument"),
        ("define tailcc void @f(ptr %unmarked) { ret void }", "mark_thread_parameter"),
        ("declare tailcc void @f(ptr, ptr byval(i64))", "`byval`"),
        ("declare tailcc [3 x i64] @f(ptr)", "two scalars"),
        (&too_many, "2048 bytes"),
        (
            "declare tailcc void @g(ptr)
             define tailcc void @f(T) { %room = alloca i8, align 64\n store volatile i8 0, ptr %room\n musttail call tailcc void @g(ptr %t)\n ret void }",
            "realigns",
        ),
    ] {
        assert_refuses(text, FRAMES, expected);
    }
}
