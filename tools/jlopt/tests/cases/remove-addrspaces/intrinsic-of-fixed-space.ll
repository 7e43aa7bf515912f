; An intrinsic of a fixed space is an error.
; RUN: --julia=1.12 -passes=jl-remove-all-addrspaces
; REFUSED: UnsupportedInput
; ERROR: in function `f`

declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

define void @f() {
  call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  ret void
}
