; A closure that is only called is not allocated, and its call becomes a direct one.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_
; RUN: -passes=jl-specialize
; NEXT: define internal i64 @apply.
; NEXT: call i64 @add.

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define i64 @add(ptr addrspace(10) %closure, i64 %x) {
  call void @collect()
  %fields = addrspacecast ptr addrspace(10) %closure to ptr addrspace(11)
  %place = getelementptr inbounds i8, ptr addrspace(11) %fields, i64 8
  %term = load i64, ptr addrspace(11) %place
  %sum = add i64 %x, %term
  ret i64 %sum
}

define i64 @apply(ptr addrspace(10) %closure, i64 %x) noinline {
  %code = load ptr, ptr addrspace(10) %closure
  %y = call i64 %code(ptr addrspace(10) %closure, i64 %x)
  ret i64 %y
}

define i64 @f(i64 %x) {
  %closure = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 16, ptr addrspace(10) @type)
  %fields = addrspacecast ptr addrspace(10) %closure to ptr addrspace(11)
  store ptr @add, ptr addrspace(11) %fields
  %place = getelementptr inbounds i8, ptr addrspace(11) %fields, i64 8
  store i64 %x, ptr addrspace(11) %place
  %y = call i64 @apply(ptr addrspace(10) %closure, i64 1)
  ret i64 %y
}
