; A reference that is exchanged keeps its object on the heap.
; RUN: -passes=jl-alloc-opt
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr addrspace(10) %x) {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) null, ptr addrspace(10) %a
  %old = atomicrmw xchg ptr addrspace(10) %a, ptr addrspace(10) %x seq_cst
  ret ptr addrspace(10) %old
}
