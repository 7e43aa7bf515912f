; Where callers root arguments, nothing would root an object that a worker makes and jumps with.
; RUN: --collector=%c/small-integers.json -passes=jl-lower-gc<check>
; NEXT: musttail call tailcc i64 @unknown

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

declare tailcc i64 @unknown(ptr, ptr addrspace(10), i64)

define tailcc i64 @callee(ptr "gc-thread" %thread, ptr addrspace(10) %box, i64 %n) noinline {
  %is_rare = icmp eq i64 %n, 0
  br i1 %is_rare, label %jump, label %read
jump:
  %result = musttail call tailcc i64 @unknown(ptr %thread, ptr addrspace(10) %box, i64 %n)
  ret i64 %result
read:
  %x = load i64, ptr addrspace(10) %box
  ret i64 %x
}

define i64 @f(ptr "gc-thread" %thread, i64 %n) {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  store i64 %n, ptr addrspace(10) %box
  %x = call tailcc i64 @callee(ptr %thread, ptr addrspace(10) %box, i64 %n)
  ret i64 %x
}
