; A parameter that meets another object is passed as its field if the two are only read.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr addrspace(10) @make()

define i64 @read_either(ptr addrspace(10) %cell, i1 %copies) noinline {
top:
  br i1 %copies, label %copy, label %done
copy:
  %other = call ptr addrspace(10) @make()
  br label %done
done:
  %chosen = phi ptr addrspace(10) [%cell, %top], [%other, %copy]
  %x = load i64, ptr addrspace(10) %chosen
  ret i64 %x
}

define i64 @f(i64 %x, i1 %copies) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  %y = call i64 @read_either(ptr addrspace(10) %cell, i1 %copies)
  ret i64 %y
}
