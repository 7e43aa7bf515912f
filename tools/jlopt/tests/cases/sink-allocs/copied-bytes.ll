; Bytes that may be references do not wait in a register.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @first()
declare void @throw(ptr addrspace(10)) noreturn
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @llvm.memcpy.p10.p11.i64(ptr addrspace(10), ptr addrspace(11), i64, i1)

define void @f(ptr addrspace(11) %from, i1 %c) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  call void @llvm.memcpy.p10.p11.i64(ptr addrspace(10) %a, ptr addrspace(11) %from, i64 8, i1 false)
  call void @first()
  br i1 %c, label %fail, label %pass
fail:
  call void @throw(ptr addrspace(10) %a)
  unreachable
pass:
  ret void
}
