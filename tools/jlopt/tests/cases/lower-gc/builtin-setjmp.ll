; `__builtin_setjmp` returns twice, so what its second return uses keeps a slot.
; RUN: --collector=%c/plain.json -passes=jl-prepare-gc,jl-late-lower-gc-frame<check>
; NEXT: store ptr addrspace(10) %kept
; NEXT: @llvm.eh.sjlj.setjmp
; NONE: store ptr addrspace(10) null
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
declare i32 @llvm.eh.sjlj.setjmp(ptr)

define ptr addrspace(10) @f(ptr "gc-thread" %thread, ptr %buffer) {
entry:
  %kept = call ptr addrspace(10) @make()
  %jumped = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %try, label %catch
try:
  call void @collect()
  ret ptr addrspace(10) null
catch:
  ret ptr addrspace(10) %kept
}
