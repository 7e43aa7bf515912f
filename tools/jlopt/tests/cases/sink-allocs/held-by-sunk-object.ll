; An object that only a sunk one holds follows it.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; STORY: top: fail: new new throw pass:

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @throw(ptr addrspace(10)) noreturn
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @f(i64 %x, i1 %c) {
top:
  %inner = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %inner
  %outer = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) %inner, ptr addrspace(10) %outer
  br i1 %c, label %fail, label %pass
fail:
  call void @throw(ptr addrspace(10) %outer)
  unreachable
pass:
  ret void
}
