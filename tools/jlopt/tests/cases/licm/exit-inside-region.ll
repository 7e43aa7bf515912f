; An exit from inside a region leaves it open.
; RUN: --julia=1.12 -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; STORY: top: preserve loop: fail: first rest: again exit: end

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare i1 @again()
declare void @first()
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f(ptr addrspace(10) %x, ptr addrspace(10) %y, ptr addrspace(11) %fields, i64 %size, i1 %c) {
top:
  br label %loop
loop:
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %x)
  br i1 %c, label %fail, label %rest
fail:
  call void @first()
  unreachable
rest:
  call void @llvm.julia.gc_preserve_end(token %region)
  %more = call i1 @again()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
