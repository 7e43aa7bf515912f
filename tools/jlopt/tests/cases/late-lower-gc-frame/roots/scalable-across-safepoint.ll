; A scalable vector whose lanes all point into one object keeps it alive.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: %gclift = phi ptr addrspace(10) [ %a, %top ], [ %b, %other ]
; NEXT: store ptr addrspace(10) %gclift
; NEXT: call void @collect()
target triple = "aarch64-unknown-linux-gnu"
declare void @collect()
declare ptr addrspace(10) @make()
define <vscale x 2 x i64> @f(i1 %c, <vscale x 2 x i64> %index, <vscale x 2 x i1> %mask) {
top:
  %a = call ptr addrspace(10) @make()
  %start = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %in_a = getelementptr i64, ptr addrspace(11) %start, <vscale x 2 x i64> %index
  br i1 %c, label %other, label %join
other:
  %b = call ptr addrspace(10) @make()
  %first = addrspacecast ptr addrspace(10) %b to ptr addrspace(11)
  %one = insertelement <vscale x 2 x ptr addrspace(11)> poison, ptr addrspace(11) %first, i64 0
  %in_b = shufflevector <vscale x 2 x ptr addrspace(11)> %one, <vscale x 2 x ptr addrspace(11)> poison, <vscale x 2 x i32> zeroinitializer
  br label %join
join:
  %either = phi <vscale x 2 x ptr addrspace(11)> [ %in_a, %top ], [ %in_b, %other ]
  call void @collect()
  %r = call <vscale x 2 x i64> @llvm.masked.gather.nxv2i64.nxv2p11(<vscale x 2 x ptr addrspace(11)> %either, i32 8, <vscale x 2 x i1> %mask, <vscale x 2 x i64> poison)
  ret <vscale x 2 x i64> %r
}
declare <vscale x 2 x i64> @llvm.masked.gather.nxv2i64.nxv2p11(<vscale x 2 x ptr addrspace(11)>, i32, <vscale x 2 x i1>, <vscale x 2 x i64>)
