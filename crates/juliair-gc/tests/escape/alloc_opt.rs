//! The fates of an object.

use test_support::{IrText, assert_unchanged, run_reporting, versions};

use crate::{ALLOCATION, manager, module, run};

const PASS: &str = "jl-alloc-opt";
const AND_SROA: &str = "jl-alloc-opt,sroa,instsimplify";

#[test]
fn fields_become_values() {
    let text = "define i64 @f(i64 %x, i32 %y) {
        %a = NEW(16)
        %second = getelementptr i8, T %a, i64 8
        store i64 %x, T %a
        store i32 %y, T %second
        call void @first()
        %r = load i64, T %a
        ret i64 %r }";
    for version in versions() {
        let (output, report) = run_reporting(&manager(&version, AND_SROA), &module(text)).unwrap();
        assert_eq!(output.function("f").has("ret i64 %x").story(), "first");
        assert_eq!(report.pass(PASS).unwrap().counter("allocations split"), 1);
    }
}

#[test]
fn objects_that_need_the_heap_stay() {
    for uses in [
        "call void @use(T %a)",
        "store T %a, T %b",
        "icmp eq T %a, %b",
        "store T %b, T %a\ncall ptr @julia.pointer_from_objref(D %d)",
        "store T %b, T %a\nload i64, T %a",
        "call void @llvm.memcpy.p10.p11.i64(T %a, D %from, i64 8, i1 false)\nBARRIER(T %a, T %b)",
        "%huge = NEW(2000000)\nload i64, T %huge\ncall void @use(T %a)",
    ] {
        let text =
            format!("define void @f(T %b, D %from) {{\n%a = NEW(8)\n%d = addrspacecast T %a to D\n{uses}\nret void }}");
        for version in versions() {
            assert_unchanged(&manager(&version, PASS), &module(&text));
        }
    }
}

#[test]
fn atomic_operations_keep_their_meaning() {
    let text = "define i64 @f() {
        %a = NEW(16)
        %second = getelementptr i8, T %a, i64 8
        store atomic i64 40, T %second release, align 8
        %old = atomicrmw add T %second, i64 1 seq_cst
        %swap = cmpxchg T %second, i64 41, i64 42 seq_cst seq_cst
        %r = load atomic i64, T %second acquire, align 8
        ret i64 %r }";
    let lower_atomic = if cfg!(feature = "llvm18-1") { "loweratomic" } else { "lower-atomic" };
    for version in versions() {
        run(&version, &format!("jl-alloc-opt,{lower_atomic},sroa,instsimplify"), text)
            .lacks(ALLOCATION)
            .has("ret i64 42");
    }
}
