; A barrier leaves a loop that cannot collect if its objects are invariant.
; RUN: --julia=1.12 -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; STORY: top: write_barrier loop: again exit:

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare i1 @again()
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %x, ptr addrspace(10) %y, ptr addrspace(11) %fields, i64 %size, i1 %c) {
top:
  br label %loop
loop:
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %x, ptr addrspace(10) %y)
  %more = call i1 @again() memory(read)
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
