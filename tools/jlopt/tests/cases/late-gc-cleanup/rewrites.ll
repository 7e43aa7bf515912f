; Cleanup rewrites without a frame.
; RUN: --julia=1.12 -passes=jl-late-gc-cleanup
; NEXT: @ijl_apply_generic(ptr addrspace(10) %x, ptr %jlcallframe, i32 1)
; NEXT: [ "theirs"() ]
; NONE: gc_frame
; NONE: %token
; NONE: jl_roots
; NONE: invariant.load

declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
declare ptr addrspace(10) @ijl_apply_generic(ptr addrspace(10), ptr, i32)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @device_library()

define ptr addrspace(10) @f(ptr addrspace(10) %x) {
  %token = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %x)
  %y = call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @ijl_apply_generic, ptr addrspace(10) %x, ptr addrspace(10) %x)
  call void @device_library() [ "jl_roots"(ptr addrspace(10) %y), "theirs"() ]
  %field = load i64, ptr addrspace(10) %y, !invariant.load !{}
  call void @llvm.julia.gc_preserve_end(token %token)
  ret ptr addrspace(10) %y
}
