; A tuple that something else uses too stays.
; RUN: --julia=1.12 -passes=jl-index-tuples
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
@other_type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @keep(ptr addrspace(10))
declare ptr addrspace(10) @julia.typeof(ptr addrspace(10))
declare ptr addrspace(10) @ijl_get_nth_field_checked(ptr addrspace(10), i64)

define i64 @f(i64 %x, ptr addrspace(10) %text, i64 %index) {
top:
  %tuple = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 16, ptr addrspace(10) @type)
  %fields = addrspacecast ptr addrspace(10) %tuple to ptr addrspace(11)
  store i64 %x, ptr addrspace(11) %fields
  %place = getelementptr inbounds i8, ptr addrspace(11) %fields, i64 8
  store ptr addrspace(10) %text, ptr addrspace(11) %place
  %element = call ptr addrspace(10) @ijl_get_nth_field_checked(ptr addrspace(10) %tuple, i64 %index)
  %type = call ptr addrspace(10) @julia.typeof(ptr addrspace(10) %element)
  %is_number = icmp eq ptr addrspace(10) %type, @other_type
  br i1 %is_number, label %number, label %other
number:
  %y = load i64, ptr addrspace(10) %element
  ret i64 %y
other:
  call void @keep(ptr addrspace(10) %tuple)
  call void @keep(ptr addrspace(10) %element)
  ret i64 0
}
