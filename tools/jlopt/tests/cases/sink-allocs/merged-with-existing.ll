; A merge with an existing object stays.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare ptr addrspace(10) @make()
declare void @first()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(i64 %x, i1 %c, i1 %fails, ptr addrspace(10) %y) {
top:
  br i1 %c, label %left, label %right
left:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %a
  br label %join
right:
  %b = call ptr addrspace(10) @make()
  store i64 2, ptr addrspace(10) %b
  br label %join
join:
  %m = phi ptr addrspace(10) [ %a, %left ], [ %b, %right ]
  store i64 3, ptr addrspace(10) %m
  call void @first()
  %r = load i64, ptr addrspace(10) %m
  ret i64 %r
}
