; A variable lane roots the object of that lane.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; STORY: frame(1) push make_two 0=%gclift read pop
; NEXT: %gclift = select i1

target triple = "x86_64-unknown-linux-gnu"
declare <2 x ptr addrspace(10)> @make_two()
declare void @read(ptr addrspace(11))

define void @f(i32 %lane) {
  %both = call <2 x ptr addrspace(10)> @make_two()
  %starts = addrspacecast <2 x ptr addrspace(10)> %both to <2 x ptr addrspace(11)>
  %fields = getelementptr i8, <2 x ptr addrspace(11)> %starts, i64 8
  %field = extractelement <2 x ptr addrspace(11)> %fields, i32 %lane
  call void @read(ptr addrspace(11) %field)
  ret void
}
