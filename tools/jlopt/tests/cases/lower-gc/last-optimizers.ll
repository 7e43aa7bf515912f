; Where no pipeline may follow, lowering itself vectorises, removes recursion and drops unused functions.
; RUN: --collector=%c/argument-area.json -passes=jl-lower-gc
; NONE: @unused
; NONE: @llvm.expect
; IN: @sum
; NEXT: add <4 x i32>
; IN: @count
; NONE: call
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare i1 @llvm.expect.i1(i1, i1)

define internal void @unused() {
  call void @unused()
  ret void
}

define i32 @sum(ptr addrspace(10) %array, i64 %length) {
top:
  %items = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
  br label %loop
loop:
  %index = phi i64 [ 0, %top ], [ %next, %loop ]
  %before = phi i32 [ 0, %top ], [ %total, %loop ]
  %address = getelementptr inbounds i32, ptr addrspace(11) %items, i64 %index
  %item = load i32, ptr addrspace(11) %address
  %total = add i32 %before, %item
  %next = add nuw i64 %index, 1
  %again = icmp ult i64 %next, %length
  br i1 %again, label %loop, label %done
done:
  ret i32 %total
}

define i64 @count(ptr %list, i64 %seen) "gc-leaf-function" {
  %is_null = icmp eq ptr %list, null
  %is_last = call i1 @llvm.expect.i1(i1 %is_null, i1 false)
  br i1 %is_last, label %done, label %more
more:
  %rest = load ptr, ptr %list
  %next = add i64 %seen, 1
  %total = call i64 @count(ptr %rest, i64 %next)
  ret i64 %total
done:
  ret i64 %seen
}
