; A `tail` call that an optimiser has parted from its return is still a jump, so nothing is put behind it.
; RUN: -passes=jl-specialize
; IN: @f
; NEXT: @count_down(i64 %n)

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define tailcc ptr addrspace(10) @count_down(i64 %n) noinline {
  call void @collect()
  %is_done = icmp eq i64 %n, 0
  br i1 %is_done, label %last, label %again
last:
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 7, ptr addrspace(10) %box
  br label %exit
again:
  %fewer = sub i64 %n, 1
  %later = tail call tailcc ptr addrspace(10) @count_down(i64 %fewer)
  br label %exit
exit:
  %result = phi ptr addrspace(10) [ %box, %last ], [ %later, %again ]
  ret ptr addrspace(10) %result
}

define i64 @f(i64 %n) {
  %box = call tailcc ptr addrspace(10) @count_down(i64 %n)
  %x = load i64, ptr addrspace(10) %box
  ret i64 %x
}
