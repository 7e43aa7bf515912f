; An intrinsic that runs other code is a safepoint.
; RUN: --julia=1.15 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: @over_patchpoint
; NEXT: store ptr addrspace(10) %o
; NEXT: @llvm.experimental.patchpoint
; NEXT: @over_destroy
; NEXT: store ptr addrspace(10) %o
; NEXT: @llvm.coro.destroy
; RUN: --julia=1.15 --check-roots=%s
; ERROR: not rooted
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @collects()
define ptr addrspace(10) @over_patchpoint() {
  %o = call ptr addrspace(10) @make()
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 15, ptr @collects, i32 0)
  ret ptr addrspace(10) %o
}
define ptr addrspace(10) @over_destroy(ptr %handle) {
  %o = call ptr addrspace(10) @make()
  call void @llvm.coro.destroy(ptr %handle)
  ret ptr addrspace(10) %o
}
