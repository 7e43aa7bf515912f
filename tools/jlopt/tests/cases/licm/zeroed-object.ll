; A zeroed object is cleared in every iteration.
; RUN: --julia=1.12 -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; STORY: top: new clear loop: clear again exit:

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare i1 @again()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @f(ptr addrspace(10) %x, ptr addrspace(10) %y, ptr addrspace(11) %fields, i64 %size, i1 %c) {
top:
  br label %loop
loop:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type) allockind("alloc,zeroed")
  atomicrmw add ptr addrspace(10) %a, i64 1 monotonic
  %more = call i1 @again()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
