; An end is not sunk to an exit that also leaves the loop of its begin.
; RUN: -passes=function(loop-mssa(jl-licm),verify<memoryssa>)
; STORY: top: outer: make preserve inner: first latch: again next: end exit:

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr addrspace(10) @make()
declare i1 @again()
declare void @first()
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f(i1 %c) {
top:
  br label %outer
outer:
  %z = call ptr addrspace(10) @make()
  br label %inner
inner:
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %z)
  call void @first()
  call void @llvm.julia.gc_preserve_end(token %region)
  br i1 %c, label %latch, label %exit
latch:
  %more = call i1 @again()
  br i1 %more, label %inner, label %next
next:
  br label %outer
exit:
  ret void
}
