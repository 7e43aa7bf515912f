; A region that both branches end is closed after them.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: make left: first right: join: second

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @first()
declare void @second()
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f(i1 %c) {
top:
  %a = call ptr addrspace(10) @make()
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a)
  br i1 %c, label %left, label %right
left:
  call void @llvm.julia.gc_preserve_end(token %region)
  call void @first()
  br label %join
right:
  call void @llvm.julia.gc_preserve_end(token %region)
  br label %join
join:
  call void @second()
  ret void
}
