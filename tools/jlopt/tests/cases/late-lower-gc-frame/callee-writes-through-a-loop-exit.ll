; A phi of one value, as at the exit of a loop, does not hide that a callee keeps what it writes for its caller.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @fill
; NEXT: @julia.new_gc_frame

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare void @collect()
declare ptr addrspace(10) @make()

declare ptr @julia.get_pgcstack()

define void @fill(ptr %record) {
top:
  %stack = call ptr @julia.get_pgcstack()
  br label %exit
exit:
  %same = phi ptr [ %record, %top ]
  %object = call ptr addrspace(10) @make()
  store ptr addrspace(10) %object, ptr %same
  call void @collect()
  ret void
}

define ptr addrspace(10) @f() {
  %stack = call ptr @julia.get_pgcstack()
  %record = alloca { ptr addrspace(10), i64 }
  store { ptr addrspace(10), i64 } zeroinitializer, ptr %record
  %number = getelementptr inbounds i8, ptr %record, i64 8
  store i64 1, ptr %number
  call void @fill(ptr %record)
  %object = load ptr addrspace(10), ptr %record
  ret ptr addrspace(10) %object
}
