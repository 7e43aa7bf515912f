; The collector never reads `undef`.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: %gclift = phi ptr addrspace(10) [ %a, %get ], [ null, %top ]
; NEXT: store ptr addrspace(10) %gclift

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @first()

define ptr addrspace(10) @f(i1 %has) {
top:
  br i1 %has, label %get, label %join
get:
  %a = call ptr addrspace(10) @make()
  br label %join
join:
  %maybe = phi ptr addrspace(10) [ %a, %get ], [ undef, %top ]
  call void @first()
  ret ptr addrspace(10) %maybe
}
