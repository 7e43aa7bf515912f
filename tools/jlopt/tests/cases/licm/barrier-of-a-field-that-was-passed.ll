; The parameter of a local function may be a field that is null, so its barrier stays behind the test.
; RUN: --julia=1.12 -passes=function(loop-mssa(jl-licm))
; NEXT: write:
; NEXT: call void (ptr addrspace(10), ...) @julia.write_barrier

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare void @julia.write_barrier(ptr addrspace(10), ...)

define internal void @f(ptr addrspace(10) %parent, ptr addrspace(10) nonnull %child, i64 %n) {
top:
  br label %loop
loop:
  %i = phi i64 [ 0, %top ], [ %next, %latch ]
  %exists = icmp ne ptr addrspace(10) %parent, null
  br i1 %exists, label %write, label %latch
write:
  store ptr addrspace(10) %child, ptr addrspace(10) %parent
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  br label %latch
latch:
  %next = add i64 %i, 1
  %goes_on = icmp ult i64 %i, %n
  br i1 %goes_on, label %loop, label %exit
exit:
  ret void
}
