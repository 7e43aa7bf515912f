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
        ("define tailcc void @f(ptr sret(i64) %result, T) { ret void }", "`sret`"),
        ("define void @f(T) { call void @throw(ptr %t) [ \"gc-transition\"(ptr %t) ]\n ret void }", "leave the bundle out"),
        (
            "declare tailcc void @g(ptr)
             define tailcc void @f(T) \"instrument-function-exit-inlined\"=\"hook\" { musttail call tailcc void @g(ptr %t)\n ret void }",
            "call the hook yourself",
        ),
        (
            "declare tailcc void @g(ptr)
             declare <64 x i32> @wide()
             define tailcc void @f(T) { call <64 x i32> @wide()\n musttail call tailcc void @g(ptr %t)\n ret void }",
            "realigns",
        ),
        (
            "declare tailcc void @g(ptr)
             define tailcc void @f(T) { %room = alloca i8, align 64\n store volatile i8 0, ptr %room\n musttail call tailcc void @g(ptr %t)\n ret void }",
            "realigns",
        ),
    ] {
        assert_refuses(text, FRAMES, expected);
    }
}

#[test]
fn each_turn_of_such_a_loop_starts_with_null_in_its_variables() {
    for variable in ["W", "{ i64, W }", "[100 x W]", "W, i32 3"] {
        let field = if variable.starts_with('{') { 8 } else { 0 };
        let text = format!(
            "define tailcc i64 @count(T, i64 %left) noinline {{
               %variable = alloca {variable}
               %place = getelementptr i8, ptr %variable, i64 {field}
               %old = load volatile W, ptr %place
               %new = call W @box_number(ptr %t, i64 1)
               store volatile W %new, ptr %place
               %is_done = icmp eq i64 %left, 0
               br i1 %is_done, label %done, label %again
             done:
               %is_null = icmp eq W %old, null
               %result = zext i1 %is_null to i64
               ret i64 %result
             again:
               %less = sub i64 %left, 1
               %rest = musttail call tailcc i64 @count(ptr %t, i64 %less)
               ret i64 %rest
             }}
             define i64 @main(T) {{ %result = call tailcc i64 @count(ptr %t, i64 5)\n ret i64 %result }}"
        );
        assert_gives(&text, 1);
    }
}

/// In each pair, one lies at an odd multiple of 8.
#[test]
fn a_vector_in_a_struct_needs_no_more_alignment_than_the_area_and_objects_have() {
    let text = "%wide = type { i64, <2 x i64> }
        @sink = global <2 x i64> zeroinitializer
        @code = global ptr @take
        define internal void @use(%wide %whole) alwaysinline \"gc-leaf-function\" {
          %vector = extractvalue %wide %whole, 1
          store volatile <2 x i64> %vector, ptr @sink
          ret void
        }
        define tailcc i64 @take(T, %wide %first, { i64 } %gap, %wide %second, W %object) {
          call void @use(%wide %first)
          call void @use(%wide %second)
          %even = addrspacecast W %object to D
          %odd = getelementptr i8, D %even, i64 8
          %third = load %wide, D %even, align 8
          call void @use(%wide %third)
          %fourth = load %wide, D %odd, align 8
          call void @use(%wide %fourth)
          ret i64 7
        }
        define i64 @main(T) {
          %object = call W @julia.gc_alloc_obj(ptr null, i64 40, ptr inttoptr (i64 WORDS to ptr))
          %code = load volatile ptr, ptr @code
          %result = call tailcc i64 %code(ptr %t, %wide zeroinitializer, { i64 } poison, %wide zeroinitializer, W %object)
          ret i64 %result
        }";
    assert_gives(&text.replace("WORDS", &crate::NUMBER.with_words(5).tag().to_string()), 7);
}

#[test]
fn a_callee_that_realigns_its_stack_is_not_inlined_where_a_tail_call_forbids_that() {
    let text = "@seen = global ptr null
        define internal i64 @aligned() alwaysinline \"gc-leaf-function\" {
          %room = alloca i8, align 4096
          store volatile ptr %room, ptr @seen
          %address = load volatile i64, ptr @seen
          %rest = urem i64 %address, 4096
          ret i64 %rest
        }
        define tailcc i64 @last(T, i64 %rest) noinline { ret i64 %rest }
        define tailcc i64 @first(T) noinline {
          %rest = call i64 @aligned()
          %result = musttail call tailcc i64 @last(ptr %t, i64 %rest)
          ret i64 %result
        }
        define i64 @main(T) { %result = call tailcc i64 @first(ptr %t)\n ret i64 %result }";
    assert_gives(text, 0);
}

#[test]
fn coroutines_are_split_as_no_pass_may_follow() {
    let text = "@room = global [64 x i64] zeroinitializer, align 16
        @turns = global i64 0
        declare token @llvm.coro.id(i32, ptr, ptr, ptr)
        declare ptr @llvm.coro.begin(token, ptr)
        declare i8 @llvm.coro.suspend(token, i1)
        declare END @llvm.coro.end(ptr, i1, token)
        declare void @llvm.coro.resume(ptr)
        define ptr @start(T) presplitcoroutine {
          %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
          %handle = call ptr @llvm.coro.begin(token %id, ptr @room)
          %state = call i8 @llvm.coro.suspend(token none, i1 false)
          switch i8 %state, label %out [i8 0, label %resumed]
        resumed:
          call void @juliair_heap_collect(ptr %t)
          store i64 1, ptr @turns
          br label %out
        out:
          call END @llvm.coro.end(ptr %handle, i1 false, token none)
          ret ptr %handle
        }
        define i64 @main(T) {
          %kept = call W @box_number(ptr %t, i64 40)
          %handle = call ptr @start(ptr %t)
          call void @llvm.coro.resume(ptr %handle)
          %turns = load i64, ptr @turns
          %value = call i64 @value(W %kept)
          %result = add i64 %value, %turns
          ret i64 %result
        }";
    let end = if juliair_gc::inkwell::support::get_llvm_version().0 < 22 { "i1" } else { "void" };
    assert_gives(&text.replace("END", end), 41);
}
