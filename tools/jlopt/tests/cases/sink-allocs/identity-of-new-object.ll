; Until a new object has escaped, it is no other.
; RUN: -passes=jl-sink-allocs
; IN: @f
; NEXT: ret i1 false
; NONE: @julia.gc_alloc_obj

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr addrspace(10) @make()

define i1 @f() {
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %other = call ptr addrspace(10) @make()
  %same = icmp eq ptr addrspace(10) %cell, %other
  ret i1 %same
}
