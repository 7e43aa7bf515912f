; The second lane may be a number, so it must never be loaded: LLVM would move a whole load out of the loop.
; RUN: --julia=1.12 -passes=jl-protect-objects,instcombine,function(loop-mssa(licm))
; NEXT: @llvm.masked.gather
; NONE: load <2 x ptr addrspace(10)>
declare <2 x ptr addrspace(10)> @llvm.masked.load.v2p10.p0(ptr, i32, <2 x i1>, <2 x ptr addrspace(10)>)
declare <2 x i1> @mask()
declare void @collect()

define <2 x ptr addrspace(10)> @f(ptr noalias dereferenceable(16) align 16 %pair, i1 %again) {
top:
  br label %loop
loop:
  %mask = call <2 x i1> @mask()
  %lanes = call <2 x ptr addrspace(10)> @llvm.masked.load.v2p10.p0(ptr %pair, i32 16, <2 x i1> %mask, <2 x ptr addrspace(10)> zeroinitializer)
  br i1 %again, label %more, label %exit
more:
  call void @collect()
  br label %loop
exit:
  ret <2 x ptr addrspace(10)> %lanes
}
