; Each cycle gets a poll, also one with two ways in, unless every turn has one or allocates. Many back edges share one.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-place-polls,jl-prune-polls
; IN: @irreducible
; COUNT: 1 call void @julia.safepoint(
; IN: @dispatch
; COUNT: 1 call void @julia.safepoint(
; NEXT: head:
; THEN: call void @julia.safepoint(
; IN: @polls_itself
; COUNT: 1 call void @julia.safepoint(
; IN: @allocates_sometimes
; COUNT: 1 call void @julia.safepoint(
; IN: @allocates_either_way
; NONE: call void @julia.safepoint(

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
declare void @julia.safepoint(ptr)

define void @irreducible(ptr "gc-thread" %thread, i1 %c) {
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
}

define void @dispatch(ptr "gc-thread" %thread, i8 %code) {
  br label %head
head:
  switch i8 %code, label %a [ i8 1, label %b  i8 2, label %c ]
a:
  br label %head
b:
  br label %head
c:
  br label %head
}

define void @polls_itself(ptr "gc-thread" %thread) {
  br label %head
head:
  call void @julia.safepoint(ptr null)
  br label %head
}

define void @allocates_sometimes(ptr "gc-thread" %thread, i1 %c) {
  br label %head
head:
  br i1 %c, label %a, label %b
a:
  call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  br label %latch
b:
  br label %latch
latch:
  br label %head
}

define void @allocates_either_way(ptr "gc-thread" %thread, i1 %c) {
  br label %head
head:
  br i1 %c, label %a, label %b
a:
  call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  br label %latch
b:
  call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  br label %latch
latch:
  br label %head
}
