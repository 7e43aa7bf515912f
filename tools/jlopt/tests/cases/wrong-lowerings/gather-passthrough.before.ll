target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr addrspace(10) @box(i64)

declare void @collect()

declare <2 x ptr addrspace(13)> @llvm.masked.gather.v2p13.v2p11(<2 x ptr addrspace(11)>, i32 immarg, <2 x i1>, <2 x ptr addrspace(13)>) #0

define i64 @test(i64 %n) {
bb:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 31)
  %b = call ptr addrspace(10) @box(i64 44)
  %ad = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %bd = addrspacecast ptr addrspace(10) %b to ptr addrspace(11)
  %af = getelementptr i8, ptr addrspace(11) %ad, i64 8
  %bf = getelementptr i8, ptr addrspace(11) %bd, i64 8
  %bdata = load ptr addrspace(13), ptr addrspace(11) %bf, align 8
  %one = insertelement <2 x ptr addrspace(11)> poison, ptr addrspace(11) %af, i32 0
  %all = shufflevector <2 x ptr addrspace(11)> %one, <2 x ptr addrspace(11)> poison, <2 x i32> zeroinitializer
  %other = insertelement <2 x ptr addrspace(13)> zeroinitializer, ptr addrspace(13) %bdata, i32 1
  %two = trunc i64 %n to i2
  %bits = xor i2 %two, -2
  %mask = bitcast i2 %bits to <2 x i1>
  %data = call <2 x ptr addrspace(13)> @llvm.masked.gather.v2p13.v2p11(<2 x ptr addrspace(11)> %all, i32 8, <2 x i1> %mask, <2 x ptr addrspace(13)> %other)
  call void @collect()
  %p = extractelement <2 x ptr addrspace(13)> %data, i32 0
  %q = extractelement <2 x ptr addrspace(13)> %data, i32 1
  %x = load volatile i64, ptr addrspace(13) %p, align 8
  %y = load volatile i64, ptr addrspace(13) %q, align 8
  %r = add i64 %x, %y
  ret i64 %r
}

attributes #0 = { nocallback nofree nosync nounwind willreturn memory(read) }
