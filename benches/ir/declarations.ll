target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@box_type = external global i8

declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...) inaccessiblememonly
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare i1 @julia.cpu.have_fma.f64()
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32)
declare { i64, i64 } @julia.atomicmodify.i64.p0(ptr, ptr, i8, i8, ...)
declare i32 @julia.cancellation_point()
declare i1 @juliair.is_object(ptr addrspace(10))
declare ptr addrspace(10) @generic(ptr addrspace(10))

define i64 @plus(i64 %old, i64 %step) {
  %new = add i64 %old, %step
  ret i64 %new
}

!1 = !{i32 1, !"julia.mv.enable", i32 1}
!2 = !{i32 1, !"julia.mv.specs", !{!3, !4}}
!3 = !{!"x86-64", !"-fma", i32 0, i32 0}
!4 = !{!"haswell", !"+fma", i32 0, i32 8}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare ptr addrspace(10) @ijl_get_nth_field_checked(ptr addrspace(10), i64)
