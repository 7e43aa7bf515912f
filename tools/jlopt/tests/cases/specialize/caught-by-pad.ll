; No reply comes with an exception, so an object that its handler may read stays.
; RUN: -passes=jl-specialize
; IN: @f
; NEXT: @julia.gc_alloc_obj
; NEXT: @bump(

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @throw(ptr addrspace(10)) noreturn
declare i32 @personality(...)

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

define i64 @f(i64 %x, i1 %fails) personality ptr @personality {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  invoke void @bump(ptr addrspace(10) %cell, i1 %fails) to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
