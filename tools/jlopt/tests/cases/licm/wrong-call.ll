; A loop with a wrong call is left for lowering to report.
; RUN: --julia=1.12 -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; UNCHANGED
; RUN: --julia=1.12 -passes=function(loop-mssa(jl-licm),verify<memoryssa>),jl-late-lower-gc-frame
; REFUSED: Intrinsic
; ERROR: in function `f`
; ERROR: %wrong

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare i1 @again()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %x, ptr addrspace(10) %y, ptr addrspace(11) %fields, i64 %size, i1 %c) {
top:
  br label %loop
loop:
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %x, ptr addrspace(10) %y)
  %wrong = call ptr addrspace(10) @julia.gc_alloc_obj(i64 8)
  %more = call i1 @again()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
