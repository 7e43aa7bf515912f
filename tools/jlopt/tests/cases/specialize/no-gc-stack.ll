; Objects move into functions that have no GC stack, as on a device, unless they adopt their thread.
; RUN: --julia=1.12 -passes=jl-specialize
; IN: @passes
; NONE: @julia.gc_alloc_obj
; NEXT: call void @add.{{\d+}}(
; IN: @receives
; NONE: @julia.gc_alloc_obj
; NEXT: @box.{{\d+}}(i64 %x, ptr %reply)
; IN: @adopts
; NEXT: @box(i64 %x)
; NONE: @julia.get_pgcstack()

target datalayout = "e-i64:64-n16:32:64-ni:10:11:12:13"
@type = external addrspace(10) global i8
declare ptr @julia.get_pgcstack()
declare ptr @julia.get_pgcstack_or_new()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @add(ptr addrspace(10) %total, i64 %x) noinline {
  %old = load i64, ptr addrspace(10) %total
  %new = add i64 %old, %x
  store i64 %new, ptr addrspace(10) %total
  ret void
}

define i64 @passes(i64 %x) {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %total = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %total
  call void @add(ptr addrspace(10) %total, i64 %x)
  %sum = load i64, ptr addrspace(10) %total
  ret i64 %sum
}

define ptr addrspace(10) @box(i64 %x) noinline {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  ret ptr addrspace(10) %cell
}

define i64 @receives(i64 %x) {
  %cell = call ptr addrspace(10) @box(i64 %x)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}

define i64 @adopts(i64 %x) {
  %stack = call ptr @julia.get_pgcstack_or_new()
  %cell = call ptr addrspace(10) @box(i64 %x)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
