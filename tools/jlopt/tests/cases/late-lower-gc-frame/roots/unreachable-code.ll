; Unreachable code is rewritten and roots nothing.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: dead: make read

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @read(ptr addrspace(11))
declare token @llvm.julia.gc_preserve_begin(...)

define void @f() {
top:
  ret void
dead:
  %cycle = getelementptr i8, ptr addrspace(11) %cycle, i64 1
  %a = call ptr addrspace(10) @make()
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a)
  call void @read(ptr addrspace(11) %cycle)
  br label %dead
}
