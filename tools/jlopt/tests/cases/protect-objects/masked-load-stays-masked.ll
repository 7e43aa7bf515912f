; The second lane may be a number, so it must be dropped before the collection.
; RUN: --julia=1.12 -passes=jl-protect-objects,instcombine
; NEXT: select <2 x i1>
; NEXT: call void @collect()
declare <2 x ptr addrspace(10)> @llvm.masked.load.v2p10.p0(ptr, i32, <2 x i1>, <2 x ptr addrspace(10)>)
declare void @collect()

define <2 x ptr addrspace(10)> @f(ptr dereferenceable(16) align 16 %pair, <2 x i1> %mask, i1 %wanted) {
top:
  %lanes = call <2 x ptr addrspace(10)> @llvm.masked.load.v2p10.p0(ptr %pair, i32 16, <2 x i1> %mask, <2 x ptr addrspace(10)> zeroinitializer)
  call void @collect()
  br i1 %wanted, label %use, label %skip
use:
  ret <2 x ptr addrspace(10)> %lanes
skip:
  ret <2 x ptr addrspace(10)> zeroinitializer
}
