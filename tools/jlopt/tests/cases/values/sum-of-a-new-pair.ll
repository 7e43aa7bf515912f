; A new pair that is tested, read and added up is not allocated, although a failed test would let it escape.
; RUN: --collector=%c/tagged.json -passes=jl-lower-gc<check>
; RUN: --collector=%c/nan-boxed.json -passes=jl-lower-gc<check>
; NONE: @allocate(
; NONE: juliair.
; COUNT: 1 call void @type_error

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
declare i64 @juliair.word_tag(ptr addrspace(10))
declare i64 @juliair.unbox(ptr addrspace(10))
declare ptr addrspace(10) @juliair.box(i64, i64)
declare void @type_error(ptr addrspace(10)) noreturn

define ptr addrspace(10) @sum(ptr "gc-thread" %thread, ptr addrspace(10) %a, ptr addrspace(10) %b) {
entry:
  %p = call ptr addrspace(10) @julia.gc_alloc_obj(ptr inttoptr (i64 1 to ptr), i64 16, ptr null)
  %first = addrspacecast ptr addrspace(10) %p to ptr addrspace(11)
  %second = getelementptr inbounds i8, ptr addrspace(11) %first, i64 8
  store ptr addrspace(10) %a, ptr addrspace(11) %first
  store ptr addrspace(10) %b, ptr addrspace(11) %second
  %p.tag = call i64 @juliair.word_tag(ptr addrspace(10) %p)
  %is_pair = icmp eq i64 %p.tag, 1
  br i1 %is_pair, label %pair, label %wrong

pair:
  %car = load ptr addrspace(10), ptr addrspace(11) %first
  %cdr = load ptr addrspace(10), ptr addrspace(11) %second
  %car.tag = call i64 @juliair.word_tag(ptr addrspace(10) %car)
  %cdr.tag = call i64 @juliair.word_tag(ptr addrspace(10) %cdr)
  %car.fits = icmp eq i64 %car.tag, 2
  %cdr.fits = icmp eq i64 %cdr.tag, 2
  %both = and i1 %car.fits, %cdr.fits
  br i1 %both, label %add, label %wrong

add:
  %x = call i64 @juliair.unbox(ptr addrspace(10) %car)
  %y = call i64 @juliair.unbox(ptr addrspace(10) %cdr)
  %total = add i64 %x, %y
  %result = call ptr addrspace(10) @juliair.box(i64 %total, i64 2)
  ret ptr addrspace(10) %result

wrong:
  %culprit = phi ptr addrspace(10) [ %p, %entry ], [ %car, %pair ]
  call void @type_error(ptr addrspace(10) %culprit)
  unreachable
}
