; A callee that keeps an object on one path allocates it there, if its caller has done with it.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_
; RUN: -passes=jl-specialize
; NEXT: define internal void @keep_odd.
; NEXT: odd:
; NEXT: @julia.gc_alloc_obj

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @keep(ptr addrspace(10))

define void @keep_odd(ptr addrspace(10) %cell) noinline {
top:
  %x = load i64, ptr addrspace(10) %cell
  %is_odd = trunc i64 %x to i1
  br i1 %is_odd, label %odd, label %done
odd:
  call void @keep(ptr addrspace(10) %cell)
  br label %done
done:
  ret void
}

define i64 @f(i64 %x) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  call void @keep_odd(ptr addrspace(10) %cell)
  ret i64 0
}
