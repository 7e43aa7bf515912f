; Debug information may describe a region's token, which lowering deletes.
; RUN: --julia=1.12 -passes=debugify,jl-late-lower-gc-frame
; NONE: token none
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f(ptr addrspace(10) %object) {
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %object)
  call void @llvm.julia.gc_preserve_end(token %region)
  ret void
}
