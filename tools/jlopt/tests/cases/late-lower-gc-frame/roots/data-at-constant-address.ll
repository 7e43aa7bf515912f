; Data at a constant address keeps its owner.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: %gclift = select i1 %c, ptr addrspace(10) %a, ptr addrspace(10) %b
; NEXT: store ptr addrspace(10) %gclift

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
@data = global i64 0

define i64 @f(i1 %c, ptr %elsewhere) {
  %a = call ptr addrspace(10) @make()
  %b = call ptr addrspace(10) @make()
  %of_a = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %a, ptr @data)
  %of_b = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %b, ptr %elsewhere)
  %either = select i1 %c, ptr addrspace(13) %of_a, ptr addrspace(13) %of_b
  %other = call ptr addrspace(10) @make()
  %read = load i64, ptr addrspace(13) %either
  ret i64 %read
}
