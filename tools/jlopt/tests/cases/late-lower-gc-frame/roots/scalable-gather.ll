; With SVE or RISC-V's V, the vectoriser makes `table[index[i]]` a scalable vector of addresses. From JuliaLang/julia#40308.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>),RemoveJuliaAddrspaces,verify
; NEXT: call <vscale x 4 x float> @llvm.masked.gather.nxv4f32.nxv4p0
target datalayout = "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-ni:10:11:12:13"
target triple = "aarch64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr) nounwind memory(none)
declare <vscale x 4 x float> @llvm.masked.gather.nxv4f32.nxv4p13(<vscale x 4 x ptr addrspace(13)>, i32, <vscale x 4 x i1>, <vscale x 4 x float>)
define <vscale x 4 x float> @lookup(ptr addrspace(10) %memory, ptr %data, <vscale x 4 x i64> %index, <vscale x 4 x i1> %mask) {
  %stack = call ptr @julia.get_pgcstack()
  %table = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
  %at = getelementptr float, ptr addrspace(13) %table, <vscale x 4 x i64> %index
  %r = call <vscale x 4 x float> @llvm.masked.gather.nxv4f32.nxv4p13(<vscale x 4 x ptr addrspace(13)> %at, i32 4, <vscale x 4 x i1> %mask, <vscale x 4 x float> poison)
  ret <vscale x 4 x float> %r
}
