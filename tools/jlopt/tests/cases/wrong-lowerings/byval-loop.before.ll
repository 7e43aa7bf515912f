target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define i64 @walk(ptr byval({ ptr addrspace(10), i64 }) %s, i64 %n) #0 {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  br label %loop

loop:                                             ; preds = %loop, %top
  %i = phi i64 [ 0, %top ], [ %j, %loop ]
  %sum = phi i64 [ 0, %top ], [ %total, %loop ]
  %j = add i64 %i, 1
  %old = load ptr addrspace(10), ptr %s, align 8
  %new = call ptr addrspace(10) @box(i64 %j)
  store ptr addrspace(10) %new, ptr %s, align 8
  call void @collect()
  %v = call i64 @unbox(ptr addrspace(10) %old)
  %total = add i64 %sum, %v
  %more = icmp ult i64 %j, %n
  br i1 %more, label %loop, label %done

done:                                             ; preds = %loop
  ret i64 %total
}

define i64 @test(i64 %n) {
top:
  %s = alloca { ptr addrspace(10), i64 }, align 8
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 100)
  store ptr addrspace(10) %a, ptr %s, align 8
  %r = call i64 @walk(ptr byval({ ptr addrspace(10), i64 }) %s, i64 %n)
  ret i64 %r
}

attributes #0 = { noinline }
