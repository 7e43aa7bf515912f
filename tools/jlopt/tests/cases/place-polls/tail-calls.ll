; A tail call polls if it may lead back: it is indirect, or to an earlier function that makes tail calls too.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-place-polls,jl-prune-polls
; IN: @indirect
; NEXT: call void @julia.safepoint(
; THEN: musttail call
; IN: @forwards
; NONE: call void @julia.safepoint(
; IN: @backwards
; COUNT: 1 call void @julia.safepoint(
; IN: @to_the_end
; NONE: call void @julia.safepoint(
; IN: @allocates
; NONE: call void @julia.safepoint(

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define void @end(ptr "gc-thread" %thread, ptr %next) {
  ret void
}

define void @indirect(ptr "gc-thread" %thread, ptr %next) {
  musttail call void %next(ptr %thread, ptr %next)
  ret void
}

define void @forwards(ptr "gc-thread" %thread, ptr %next) {
  musttail call void @backwards(ptr %thread, ptr %next)
  ret void
}

define void @backwards(ptr "gc-thread" %thread, ptr %next) {
  musttail call void @forwards(ptr %thread, ptr %next)
  ret void
}

define void @to_the_end(ptr "gc-thread" %thread, ptr %next) {
  musttail call void @end(ptr %thread, ptr %next)
  ret void
}

define void @allocates(ptr "gc-thread" %thread, ptr %next) {
  call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  musttail call void %next(ptr %thread, ptr %next)
  ret void
}
