target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define i64 @test(i64 %n) {
top:
  %s = alloca { ptr addrspace(10), i64 }, align 8
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  store ptr addrspace(10) null, ptr %s, align 8
  br label %loop

loop:                                             ; preds = %loop, %top
  %i = phi i64 [ 1, %top ], [ %j, %loop ]
  %a = call ptr addrspace(10) @box(i64 %i)
  %old = cmpxchg ptr %s, ptr addrspace(10) null, ptr addrspace(10) %a seq_cst seq_cst, align 8
  %j = add i64 %i, 1
  %more = icmp ule i64 %j, %n
  br i1 %more, label %loop, label %done

done:                                             ; preds = %loop
  call void @collect()
  %x = load ptr addrspace(10), ptr %s, align 8
  %v = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %v
}
