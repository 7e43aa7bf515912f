; A word from a device's memory is a number, but one from the stack or from an object may be a reference.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; IN: @from_device
; NONE: @julia.gc_alloc_obj
; IN: @from_stack
; COUNT: 2 @julia.gc_alloc_obj
; IN: @from_object
; COUNT: 2 @julia.gc_alloc_obj

target datalayout = "e-i64:64-n32:64-A5-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define i64 @from_device(ptr addrspace(1) %source, i1 %which) {
  %word = load i64, ptr addrspace(1) %source
  %first = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %word, ptr addrspace(10) %first
  %second = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %word, ptr addrspace(10) %second
  %chosen = select i1 %which, ptr addrspace(10) %first, ptr addrspace(10) %second
  call void @collect()
  %result = load i64, ptr addrspace(10) %chosen
  ret i64 %result
}

define i64 @from_stack(ptr addrspace(5) %source, i1 %which) {
  %word = load i64, ptr addrspace(5) %source
  %first = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %word, ptr addrspace(10) %first
  %second = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %word, ptr addrspace(10) %second
  %chosen = select i1 %which, ptr addrspace(10) %first, ptr addrspace(10) %second
  call void @collect()
  %result = load i64, ptr addrspace(10) %chosen
  ret i64 %result
}

define i64 @from_object(ptr addrspace(10) %object, i1 %which) {
  %source = addrspacecast ptr addrspace(10) %object to ptr addrspace(1)
  %word = load i64, ptr addrspace(1) %source
  %first = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %word, ptr addrspace(10) %first
  %second = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %word, ptr addrspace(10) %second
  %chosen = select i1 %which, ptr addrspace(10) %first, ptr addrspace(10) %second
  call void @collect()
  %result = load i64, ptr addrspace(10) %chosen
  ret i64 %result
}
