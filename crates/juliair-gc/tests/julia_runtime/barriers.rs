use juliair_gc::inkwell::context::Context;
use test_support::IrText;

use crate::{execute, lowered, run};

/// `@test` runs a barrier on objects with the given tags, and returns whether the parent was queued.
fn program(barrier: &str) -> String {
    format!(
        "declare void @julia.object_write_barrier(ptr addrspace(10), ...)
        declare void @julia.field_write_barrier.p11(ptr addrspace(10), ...)
        @queued = global ptr addrspace(10) null
        define void @ijl_gc_queue_root(ptr addrspace(10) %parent) {{
          store ptr addrspace(10) %parent, ptr @queued
          ret void
        }}
        define ptr addrspace(10) @object(ptr %cell, i64 %bits) {{
          %tag = or i64 %bits, 4096
          store i64 %tag, ptr %cell
          %start = getelementptr i64, ptr %cell, i64 1
          %object = addrspacecast ptr %start to ptr addrspace(10)
          ret ptr addrspace(10) %object
        }}
        define i64 @test(i64 %parent_bits, i64 %a_bits, i64 %b_bits) {{
          %parent_cell = alloca [2 x i64]
          %a_cell = alloca [2 x i64]
          %b_cell = alloca [2 x i64]
          store ptr addrspace(10) null, ptr @queued
          %parent = call ptr addrspace(10) @object(ptr %parent_cell, i64 %parent_bits)
          %a = call ptr addrspace(10) @object(ptr %a_cell, i64 %a_bits)
          %b = call ptr addrspace(10) @object(ptr %b_cell, i64 %b_bits)
          call void (ptr addrspace(10), ...) {barrier}
          %queued = load ptr addrspace(10), ptr @queued
          %is_queued = icmp eq ptr addrspace(10) %queued, %parent
          %result = zext i1 %is_queued to i64
          ret i64 %result
        }}"
    )
}

const OBJECT: &str = "@julia.object_write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %a, \
                      ptr addrspace(10) null, ptr addrspace(10) %b)";
/// Its slots are null, so reading one as a child would crash.
const FIELD: &str = "@julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) null, \
                     ptr addrspace(10) %a, ptr addrspace(11) null, ptr addrspace(10) %b)";

#[test]
fn in_1_14_an_old_parent_is_queued_for_an_unmarked_child_or_for_being_in_an_image() {
    for barrier in [OBJECT, FIELD] {
        let context = Context::create();
        execute(&lowered(&context, "1.14", "jl-final-lower-gc", &program(barrier)).unwrap(), |test| {
            for (parent, a, b) in (0..16 * 16 * 16).map(|bits| (bits >> 8, bits >> 4 & 15, bits & 15)) {
                let expected = parent & 3 == 3 && (a & 1 == 0 || b & 1 == 0 || parent & 12 == 4);
                assert_eq!(test(parent, a, b) == 1, expected, "parent {parent}, children {a} and {b}");
            }
        });
    }
}

#[test]
fn in_1_15_an_old_parent_is_queued_for_a_child_of_a_lower_level() {
    for barrier in [OBJECT, FIELD] {
        let context = Context::create();
        execute(&lowered(&context, "1.15", "jl-final-lower-gc", &program(barrier)).unwrap(), |test| {
            let (young, old, permanent) = (0, 3, 11);
            let (old_parent, image_parent) = (3, 7);
            for (a, b) in [young, old, permanent].into_iter().flat_map(|a| [young, old, permanent].map(|b| (a, b))) {
                assert_eq!(test(young, a, b), 0);
                assert_eq!(test(old_parent, a, b) == 1, a.min(b) == young);
                assert_eq!(test(image_parent, a, b) == 1, a.min(b) != permanent);
            }
        });
    }
}

#[test]
fn a_barrier_in_a_reset_region_queues_safely() {
    let output = run("1.15", "jl-final-lower-gc", &program(&format!("{OBJECT}, !julia.reset_region !{{}}"))).unwrap();
    output.has("call void @ijl_gc_queue_root_reset_safe(ptr addrspace(10) %parent)");
}
