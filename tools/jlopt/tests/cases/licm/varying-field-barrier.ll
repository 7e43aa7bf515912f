; A barrier on a varying field leaves as one on its object, where the policy allows.
; RUN: --julia=1.14 --gc-barrier=stock -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; STORY: top: object_write_barrier loop: again again exit:
; RUN: --julia=1.14 --gc-barrier=field-precise -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare i1 @again()
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %x, ptr addrspace(10) %y, ptr addrspace(11) %fields, i64 %size, i1 %c) {
top:
  br label %loop
loop:
  %flag = call i1 @again() memory(read)
  %varying = getelementptr ptr addrspace(10), ptr addrspace(11) %fields, i1 %flag
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %x, ptr addrspace(11) %varying, ptr addrspace(10) %y)
  %more = call i1 @again() memory(read)
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
