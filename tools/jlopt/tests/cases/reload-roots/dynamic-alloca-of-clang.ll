; The saved stack may pass through a variable, and the function is not inlined beside a `setjmp`.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<unoptimized;check>
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<check>
; IN: @f
; NEXT: call void @spread(
declare void @collect()
declare void @apply(ptr)
declare i32 @setjmp(ptr) returns_twice
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)

define void @spread(ptr "gc-thread" %thread, i32 %count) alwaysinline {
  %saved = alloca ptr
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr %saved
  %arguments = alloca ptr addrspace(10), i32 %count
  call void @apply(ptr %arguments)
  %again = load ptr, ptr %saved
  call void @llvm.stackrestore.p0(ptr %again)
  call void @collect()
  ret void
}

define void @f(ptr "gc-thread" %thread, i32 %count, ptr %buffer) {
  call i32 @setjmp(ptr %buffer)
  call void @spread(ptr %thread, i32 %count)
  ret void
}
