; `llvm.vector.insert` and `extract` of tracked and of derived pointers. From JuliaLang/julia#55844 and #55864.
; RESULT: 10
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @box(i64)
declare void @collect()

declare <4 x ptr addrspace(10)> @llvm.vector.insert.v4p10.v2p10(<4 x ptr addrspace(10)>, <2 x ptr addrspace(10)>, i64)
declare <2 x ptr addrspace(11)> @llvm.vector.extract.v2p11.v4p11(<4 x ptr addrspace(11)>, i64)
define i64 @test(i64 %n) {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 4)
  %b = call ptr addrspace(10) @box(i64 6)
  %v0 = insertelement <2 x ptr addrspace(10)> poison, ptr addrspace(10) %a, i32 0
  %v1 = insertelement <2 x ptr addrspace(10)> %v0, ptr addrspace(10) %b, i32 1
  %wide = call <4 x ptr addrspace(10)> @llvm.vector.insert.v4p10.v2p10(<4 x ptr addrspace(10)> poison, <2 x ptr addrspace(10)> %v1, i64 2)
  call void @collect()
  %d = addrspacecast <4 x ptr addrspace(10)> %wide to <4 x ptr addrspace(11)>
  %half = call <2 x ptr addrspace(11)> @llvm.vector.extract.v2p11.v4p11(<4 x ptr addrspace(11)> %d, i64 2)
  call void @collect()
  %p = extractelement <2 x ptr addrspace(11)> %half, i32 0
  %q = extractelement <2 x ptr addrspace(11)> %half, i32 1
  %x = load volatile i64, ptr addrspace(11) %p
  %y = load volatile i64, ptr addrspace(11) %q
  %r = add i64 %x, %y
  ret i64 %r
}
