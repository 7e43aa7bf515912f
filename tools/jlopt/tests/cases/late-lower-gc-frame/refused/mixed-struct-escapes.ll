; Any call may write a reference through an address that is in a global.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; ERROR: store ptr %s, ptr @current
; RUN: --julia=1.12 --check-roots=%s
; ERROR: cannot follow the address
declare void @collect()
@current = external global ptr
define ptr addrspace(10) @f() {
  %s = alloca { ptr addrspace(10), i64 }
  store ptr %s, ptr @current
  call void @collect()
  %a = load ptr addrspace(10), ptr %s
  ret ptr addrspace(10) %a
}
