; Bytes that one path reads are padding in another path's load.
; RESULT: 72340172838076673
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i64 @unbox(ptr addrspace(10))

define i64 @test(i64 %n) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  call void @llvm.memset.p11.i64(ptr addrspace(11) %d, i8 1, i64 8, i1 false)
  %c = icmp eq i64 %n, 7
  br i1 %c, label %escape, label %local
local:
  %s = load { i8, i32 }, ptr addrspace(11) %d
  %x = extractvalue { i8, i32 } %s, 1
  %y = zext i32 %x to i64
  ret i64 %y
escape:
  %v = call i64 @unbox(ptr addrspace(10) %o)
  ret i64 %v
}
declare void @llvm.memset.p11.i64(ptr addrspace(11), i8, i64, i1)
