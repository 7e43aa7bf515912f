; A hoisted object is cleared before any safepoint.
; RUN: -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; IN: @f
; STORY: top: new clear loop: first again exit: use
; NEXT: i8 0, i64 8,

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use(ptr addrspace(10))
declare i1 @again()
declare void @first()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @f(ptr addrspace(10) %x, ptr addrspace(10) %y, ptr addrspace(11) %fields, i64 %size, i1 %c) {
top:
  br label %loop
loop:
  call void @first()
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %a
  %more = call i1 @again()
  br i1 %more, label %loop, label %exit
exit:
  call void @use(ptr addrspace(10) %a)
  ret void
}
