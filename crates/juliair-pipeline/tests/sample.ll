; IR that every dialect takes: a box that stays local, one that escapes across a call, and a sum over an array.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define ptr addrspace(10) @boxes(ptr %task, ptr addrspace(10) %type, i64 %n) {
  %stack = call ptr @julia.get_pgcstack()
  %local = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %local.value = addrspacecast ptr addrspace(10) %local to ptr addrspace(11)
  store i64 %n, ptr addrspace(11) %local.value
  %read = load i64, ptr addrspace(11) %local.value
  %kept = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %kept.value = addrspacecast ptr addrspace(10) %kept to ptr addrspace(11)
  store i64 %read, ptr addrspace(11) %kept.value
  call void @collect()
  ret ptr addrspace(10) %kept
}

define double @sum(ptr %values, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi double [ 0.0, %entry ], [ %more, %loop ]
  %address = getelementptr inbounds double, ptr %values, i64 %index
  %value = load double, ptr %address
  %more = fadd double %total, %value
  %next = add nuw nsw i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret double %more
}

!0 = distinct !{!0, !"julia.simdloop"}
