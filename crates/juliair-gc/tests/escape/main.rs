//! Escape analysis, summaries, alloc-opt, the sinking of allocations and LICM, on IR with the shorthands of [`spell`].

mod alloc_opt;
mod escape;
mod licm;
mod remarks;
mod scale;
mod summaries;

use juliair_gc::{PassManager, Runtime};
use test_support::{IrText, shorten, spell};

const DECLARATIONS: &str = r#"
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use(T)
declare i1 @again()
declare void @first()
declare void @throw(T) noreturn
declare noalias nonnull T @julia.gc_alloc_obj(ptr, i64, T)
declare T @julia.typeof(T)
declare ptr @julia.pointer_from_objref(D)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @julia.write_barrier(T, ...)
declare void @llvm.memcpy.p10.p11.i64(T, D, i64, i1)
"#;

/// What every call of an allocator has.
const ALLOCATION: &str = "@julia.gc_alloc_";

fn module(function: &str) -> String {
    spell(&format!("{DECLARATIONS}{function}"))
}

fn manager(julia: &str, passes: &str) -> PassManager {
    test_support::manager(&Runtime::julia(julia).unwrap(), juliair_gc::register, passes)
}

/// The function `@f` after some passes.
#[track_caller]
fn run(julia: &str, passes: &str, function: &str) -> String {
    shorten(test_support::run(&manager(julia, passes), &module(function)).unwrap().function("f"))
}
