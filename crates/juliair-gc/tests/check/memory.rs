//! GC pointers in stack memory.

use crate::support::*;

const IN_STACK: &str = "in stack memory is not rooted";

#[test]
fn an_array_of_roots_moves_to_the_frame() {
    let with = |lowered: &str| {
        format!(
            "define void @f() {{
             + frame 3
             - %array = alloca [2 x T]
               {lowered}
               %x = call T @make()
               store T %x, ptr %array
               call void @read(ptr %array)
             + pop
               ret void
             }}"
        )
    };
    let at = |slot| format!("+ %array = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 {slot})");
    accepts(&with(&at(1)));
    rejects(&with("+ %array = alloca [2 x T]"), IN_STACK);
    rejects(&with(&at(2)), "beyond the frame");
    rejects(&with(&(at(0) + "\n+ root 1 null")), "over one of the function's arrays");
}

#[test]
fn other_memory_needs_a_copy_until_it_is_last_read() {
    let with = |last: &str| {
        format!(
            "define void @f(i1 %c) {{
             top:
             + frame 1
               %cell = alloca {{ i64, T }}
               %field = getelementptr i8, ptr %cell, i64 8
               br i1 %c, label %fill, label %join
             fill:
               %x = call T @make()
             ! root 0 %x
               store T %x, ptr %field
               br label %join
             join:
               call void @collect()
               {last}
             + pop
               ret void
             }}"
        )
    };
    let load = "%y = load T, ptr %field";
    accepts(&with(load));
    for harmless in ["", "%n = load i64, ptr %cell", &format!("store T null, ptr %field\n{load}")] {
        accepts(&with(harmless).replace("! root 0 %x", ""));
    }
    rejects(
        &with("store ptr %cell, ptr @variable").replace("{ i64, T }", "[2 x i64]").replace("! root 0 %x", ""),
        IN_STACK,
    );
}

#[test]
fn a_store_through_a_select_reaches_both_allocas() {
    rejects(
        "define T @f(i1 %c) {
           %a = alloca [1 x T]
           %b = alloca [1 x T]
           %either = select i1 %c, ptr %a, ptr %b
           %x = call T @make()
           store T %x, ptr %either
           call void @collect()
           %y = load T, ptr %b
           ret T %y
         }",
        IN_STACK,
    );
}

#[test]
fn one_copy_serves_a_loop_only_if_each_store_replaces_the_last() {
    let with = |index: &str| {
        format!(
            "define void @f(i1 %c) {{
             top:
             + frame 1
               %cells = alloca [4 x {{ T, i64 }}]
               br label %loop
             loop:
               %i = phi i64 [ 0, %top ], [ 1, %loop ]
               %x = call T @make()
               %cell = getelementptr {{ T, i64 }}, ptr %cells, i64 {index}
             ! root 0 %x
               store T %x, ptr %cell
               br i1 %c, label %loop, label %exit
             exit:
               call void @read(ptr %cells)
             + pop
               ret void
             }}"
        )
    };
    accepts(&with("1"));
    rejects(&with("%i"), IN_STACK);
}

#[test]
fn returned_roots_land_in_the_frame() {
    let with = |arguments: &str, lowered: &str| {
        format!(
            "define void @f(ptr %callee) {{
             + frame 1
               %result = alloca {{ T, i64 }}
             - %roots = alloca [1 x T]
             + %roots = {lowered}
               call void %callee({arguments})
               call void @collect()
               %x = load T, ptr %roots
             + pop
               ret void
             }}"
        )
    };
    let cases = [
        ("1.12", "ptr sret([1 x T]) %roots"),
        ("1.12", "ptr sret({ T, i64 }) %result, ptr %roots"),
        ("1.14", r#"ptr sret(i64) %result, ptr "julia.return_roots"="1" %roots"#),
    ];
    for (version, arguments) in cases {
        accepts_in(version, &with(arguments, "call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)"));
        rejects_in(version, &with(arguments, "alloca [1 x T]"), IN_STACK);
    }
}
