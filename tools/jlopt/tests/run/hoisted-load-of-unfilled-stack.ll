; LICM keeps a word of a stack temporary in a register, and so loads it before anything has written it. `@stale` has
; filled the stack with the address of a freed object. From JuliaLang/julia#60622 and #60651.
; RESULT: 10
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare i64 @live_objects()
declare i64 @allocations()
declare void @collect()

define void @stale() noinline optnone {
top:
  %area = alloca [256 x ptr], align 16
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @box(i64 0)
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  call void @collect()
  br label %fill
fill:
  %i = phi i64 [ 0, %top ], [ %j, %fill ]
  %slot = getelementptr ptr, ptr %area, i64 %i
  store volatile ptr %p, ptr %slot
  %j = add i64 %i, 1
  %done = icmp eq i64 %j, 256
  br i1 %done, label %out, label %fill
out:
  ret void
}
define i64 @count(i64 %which, i64 %rounds) noinline {
top:
  %pair = alloca { ptr addrspace(10), [2 x i64] }, align 8
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %number = getelementptr i64, ptr %pair, i64 %which
  store i64 2, ptr %number, align 8
  br label %loop
loop:
  %i = phi i64 [ 0, %top ], [ %j, %next ]
  %live = call i64 @live_objects()
  %objects = call i64 @allocations()
  %wanted = icmp eq i64 %i, %objects
  br i1 %wanted, label %fill, label %next
fill:
  %o = call ptr addrspace(10) @box(i64 8)
  store ptr addrspace(10) %o, ptr %pair, align 8
  br label %next
next:
  %j = add i64 %i, 1
  %done = icmp eq i64 %j, %rounds
  br i1 %done, label %out, label %loop
out:
  %r = call i64 @read(ptr nocapture readonly %pair, i64 %which)
  ret i64 %r
}
define i64 @read(ptr nocapture readonly %pair, i64 %which) noinline {
  %o = load ptr addrspace(10), ptr %pair
  %x = call i64 @unbox(ptr addrspace(10) %o)
  %p = getelementptr i64, ptr %pair, i64 %which
  %y = load i64, ptr %p
  %r = add i64 %x, %y
  ret i64 %r
}
define i64 @test(i64 %n) {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  call void @stale()
  %which = sub i64 %n, 5
  %r = call i64 @count(i64 %which, i64 %n)
  ret i64 %r
}
