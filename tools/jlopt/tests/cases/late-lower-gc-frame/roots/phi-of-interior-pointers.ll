; A phi of interior pointers roots the start of its object.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; STORY: top: frame(1) push make loop: 0=%gclift read 0=null make done: pop
; NEXT: %gclift = phi ptr addrspace(10) [ %a, %top ], [ %b, %loop ]

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @read(ptr addrspace(11))

define void @f(i1 %again) {
top:
  %a = call ptr addrspace(10) @make()
  %start = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  br label %loop
loop:
  %cursor = phi ptr addrspace(11) [ %start, %top ], [ %next, %loop ]
  call void @read(ptr addrspace(11) %cursor)
  %b = call ptr addrspace(10) @make()
  %other = addrspacecast ptr addrspace(10) %b to ptr addrspace(11)
  %next = getelementptr i8, ptr addrspace(11) %other, i64 8
  br i1 %again, label %loop, label %done
done:
  ret void
}
