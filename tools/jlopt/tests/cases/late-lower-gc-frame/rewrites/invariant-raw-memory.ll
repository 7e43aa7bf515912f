; Only Julia 1.10 forgets that raw memory is invariant and keeps the zeroing of roots.
; RUN: --julia=1.10 -passes=jl-late-lower-gc-frame
; IN: @f
; NEXT: store ptr addrspace(10) null
; NONE: !invariant.load
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; IN: @f
; NEXT: !invariant.load
; NONE: store ptr addrspace(10) null

target triple = "x86_64-unknown-linux-gnu"
declare void @fill(ptr)
declare ptr @julia.get_pgcstack()

define i64 @f(ptr %raw) {
  %roots = alloca ptr addrspace(10)
  store ptr addrspace(10) null, ptr %roots
  %stack = call ptr @julia.get_pgcstack()
  %n = load i64, ptr %raw, !invariant.load !0
  call void @fill(ptr %roots)
  ret i64 %n
}

!0 = !{}
