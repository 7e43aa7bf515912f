; The same holds where a `setjmp` may catch it.
; RUN: -passes=jl-specialize
; IN: @f
; NEXT: @julia.gc_alloc_obj
; NEXT: @bump(

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @throw(ptr addrspace(10)) noreturn
declare i32 @setjmp(ptr) returns_twice

define void @bump(ptr addrspace(10) %cell, i1 %fails) noinline {
top:
  %x = load i64, ptr addrspace(10) %cell
  %y = add i64 %x, 1
  store i64 %y, ptr addrspace(10) %cell
  br i1 %fails, label %fail, label %pass
fail:
  call void @throw(ptr addrspace(10) %cell)
  unreachable
pass:
  ret void
}

define i64 @f(i64 %x, ptr %buffer) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  %again = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %try, label %done
try:
  call void @bump(ptr addrspace(10) %cell, i1 true)
  br label %done
done:
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
