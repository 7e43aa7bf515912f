; A result that may be null or an old object comes with a flag, and each use chooses.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_
; NEXT: call ptr addrspace(10) @find.
; NEXT: load i8
; RUN: -passes=jl-specialize
; COUNT: 1 call ptr addrspace(10) @julia.gc_alloc_obj

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @find(i64 %x, ptr addrspace(10) %old) noinline {
top:
  switch i64 %x, label %new [i64 0, label %done i64 1, label %known]
known:
  br label %done
new:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  br label %done
done:
  %result = phi ptr addrspace(10) [null, %top], [%old, %known], [%cell, %new]
  ret ptr addrspace(10) %result
}

define i64 @f(i64 %x, ptr addrspace(10) %old) {
top:
  %found = call ptr addrspace(10) @find(i64 %x, ptr addrspace(10) %old)
  %is_missing = icmp eq ptr addrspace(10) %found, null
  br i1 %is_missing, label %missing, label %present
missing:
  ret i64 0
present:
  %y = load i64, ptr addrspace(10) %found
  ret i64 %y
}
