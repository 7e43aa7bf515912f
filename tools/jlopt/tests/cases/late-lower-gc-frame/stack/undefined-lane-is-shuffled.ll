; The vectoriser stores a splat of a phi, which may be undefined, to memory that moves into the frame.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; NEXT: phi ptr addrspace(10) [ null, %top ]
declare ptr @julia.get_pgcstack()
declare void @inspect(ptr)

define void @f(ptr addrspace(10) %object, i1 %is_filled) {
top:
  %pair = alloca [2 x ptr addrspace(10)], align 16
  %chain = call ptr @julia.get_pgcstack()
  br i1 %is_filled, label %fill, label %store
fill:
  br label %store
store:
  %lane = phi ptr addrspace(10) [ undef, %top ], [ %object, %fill ]
  %first = insertelement <2 x ptr addrspace(10)> poison, ptr addrspace(10) %lane, i64 0
  %both = shufflevector <2 x ptr addrspace(10)> %first, <2 x ptr addrspace(10)> poison, <2 x i32> zeroinitializer
  store <2 x ptr addrspace(10)> %both, ptr %pair
  call void @inspect(ptr %pair)
  ret void
}
