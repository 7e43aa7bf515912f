target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr @julia.pointer_from_objref(ptr addrspace(11))

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare i64 @live_objects()

declare i64 @allocations()

declare void @collect()

define void @stale() #0 {
top:
  %area = alloca [256 x ptr], align 16
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @box(i64 0)
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  call void @collect()
  br label %fill

fill:                                             ; preds = %fill, %top
  %i = phi i64 [ 0, %top ], [ %j, %fill ]
  %slot = getelementptr ptr, ptr %area, i64 %i
  store volatile ptr %p, ptr %slot, align 8
  %j = add i64 %i, 1
  %done = icmp eq i64 %j, 256
  br i1 %done, label %out, label %fill

out:                                              ; preds = %fill
  ret void
}

define i64 @count(i64 %which, i64 %rounds) #1 {
top:
  %pair = alloca { ptr addrspace(10), [2 x i64] }, align 8
  %stack = call ptr @julia.get_pgcstack()
  %number = getelementptr i64, ptr %pair, i64 %which
  store i64 2, ptr %number, align 8
  %pair.promoted = load ptr addrspace(10), ptr %pair, align 1
  br label %loop

loop:                                             ; preds = %next, %top
  %o1 = phi ptr addrspace(10) [ %pair.promoted, %top ], [ %o2, %next ]
  %i = phi i64 [ 0, %top ], [ %j, %next ]
  %live = call i64 @live_objects()
  %objects = call i64 @allocations()
  %wanted = icmp eq i64 %i, %objects
  br i1 %wanted, label %fill, label %next

fill:                                             ; preds = %loop
  %o = call ptr addrspace(10) @box(i64 8)
  br label %next

next:                                             ; preds = %fill, %loop
  %o2 = phi ptr addrspace(10) [ %o, %fill ], [ %o1, %loop ]
  %j = add i64 %i, 1
  %done = icmp eq i64 %j, %rounds
  br i1 %done, label %out, label %loop

out:                                              ; preds = %next
  store ptr addrspace(10) %o2, ptr %pair, align 1
  %r = call i64 @read(ptr nocapture nonnull readonly %pair, i64 %which)
  ret i64 %r
}

define i64 @read(ptr nocapture readonly %pair, i64 %which) #1 {
bb:
  %o = load ptr addrspace(10), ptr %pair, align 8
  %x = call i64 @unbox(ptr addrspace(10) %o)
  %p = getelementptr i64, ptr %pair, i64 %which
  %y = load i64, ptr %p, align 8
  %r = add i64 %y, %x
  ret i64 %r
}

define i64 @test(i64 %n) {
bb:
  %stack = call ptr @julia.get_pgcstack()
  call void @stale()
  %which = add i64 %n, -5
  %r = call i64 @count(i64 %which, i64 %n)
  ret i64 %r
}

attributes #0 = { noinline optnone }
attributes #1 = { noinline }
