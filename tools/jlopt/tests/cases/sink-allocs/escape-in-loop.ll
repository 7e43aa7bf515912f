; An escape in a loop does not build an object for each iteration.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; STORY: top: slow: new loop: use again done: fast:

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use(ptr addrspace(10))
declare i1 @again()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(i64 %x, i1 %c, ptr addrspace(10) %y) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %a
  br i1 %c, label %slow, label %fast
slow:
  br label %loop
loop:
  call void @use(ptr addrspace(10) %a)
  %more = call i1 @again()
  br i1 %more, label %loop, label %done
done:
  %late = load i64, ptr addrspace(10) %a
  ret i64 %late
fast:
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
