; A value used only after a second return keeps its slot.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: frame(2) push make 0=%a setjmp try: make 1=%b use pop catch: pop

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare i32 @setjmp(ptr) returns_twice

define ptr addrspace(10) @f(ptr %buffer) {
top:
  %a = call ptr addrspace(10) @make()
  %jumped = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %try, label %catch
try:
  %b = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %b)
  ret ptr addrspace(10) null
catch:
  ret ptr addrspace(10) %a
}
