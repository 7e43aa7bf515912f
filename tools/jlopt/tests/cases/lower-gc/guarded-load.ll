; A word of a global that is a reference only behind a test must not be loaded ahead of it.
; RUN: --collector=%c/plain.json -passes=jl-prepare-gc,jl-protect-objects,simplifycfg
; NONE: select
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NONE: sanitize_thread
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
@union = global { i64, i64 } { i64 0, i64 4096 }

define ptr addrspace(10) @f(ptr "gc-thread" %thread) {
entry:
  %kind = load i64, ptr @union
  %is_object = icmp eq i64 %kind, 1
  br i1 %is_object, label %object, label %join
object:
  %loaded = load ptr addrspace(10), ptr getelementptr (i8, ptr @union, i64 8)
  br label %join
join:
  %value = phi ptr addrspace(10) [ %loaded, %object ], [ null, %entry ]
  call void @collect()
  ret ptr addrspace(10) %value
}
