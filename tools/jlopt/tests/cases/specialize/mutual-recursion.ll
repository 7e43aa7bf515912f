; Functions that pass an object round get a worker each.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; NONE: @julia.gc_alloc_bytes
; COUNT: 2 define internal

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define void @even(ptr addrspace(10) %cell, i64 %depth) {
top:
  call void @collect()
  %is_last = icmp eq i64 %depth, 0
  br i1 %is_last, label %done, label %deeper
deeper:
  store i64 %depth, ptr addrspace(10) %cell
  %less = sub i64 %depth, 1
  call void @odd(ptr addrspace(10) %cell, i64 %less)
  br label %done
done:
  ret void
}
define void @odd(ptr addrspace(10) %cell, i64 %depth) {
top:
  call void @collect()
  %is_last = icmp eq i64 %depth, 0
  br i1 %is_last, label %done, label %deeper
deeper:
  store i64 %depth, ptr addrspace(10) %cell
  %less = sub i64 %depth, 1
  call void @even(ptr addrspace(10) %cell, i64 %less)
  br label %done
done:
  ret void
}

define i64 @f(i64 %x) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  call void @even(ptr addrspace(10) %cell, i64 %x)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
