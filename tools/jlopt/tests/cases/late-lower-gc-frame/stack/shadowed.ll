; An object among other data is shadowed.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; STORY: frame(1) push make 0=%a fill pop
; NEXT: %mixed = alloca

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @fill(ptr)

define void @f() {
  %mixed = alloca { ptr addrspace(10), i64 }
  %a = call ptr addrspace(10) @make()
  store ptr addrspace(10) %a, ptr %mixed
  call void @fill(ptr readonly %mixed)
  ret void
}
