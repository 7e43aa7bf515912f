; A region that one branch leaves open roots its object on both: freed in `first`, it would dangle at the join.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: frame(1) push make left: 0=%a first right: join: 0=%a second pop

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
  br label %join
join:
  call void @second()
  ret void
}
