; `jl-licm` clears a hoisted object through its word, which a front end may not do.
; RUN: --collector=%c/nan-boxed.json -passes=jl-prepare-gc,jl-licm,jl-expand-runtime
; NEXT: call ptr @allocate(
; NEXT: call void @llvm.memset.p11.i64(
; NEXT: loop:
; NONE: call void @llvm.memset.p10

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
declare i1 @again(i64)

define void @f(ptr "gc-thread" %thread, i64 %index) {
entry:
  br label %loop
loop:
  %word = call ptr addrspace(10) @julia.gc_alloc_obj(ptr inttoptr (i64 1 to ptr), i64 64, ptr null)
  %fields = addrspacecast ptr addrspace(10) %word to ptr addrspace(11)
  %field = getelementptr inbounds i64, ptr addrspace(11) %fields, i64 %index
  %number = load i64, ptr addrspace(11) %field
  %goes_on = call i1 @again(i64 %number)
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}
