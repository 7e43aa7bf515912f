; A raw address that a callee takes must be that of the object of its caller.
; RUN: -passes=jl-specialize
; IN: @f
; NEXT: @julia.gc_alloc_obj
; NEXT: @address_of(

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()
declare ptr @julia.pointer_from_objref(ptr addrspace(11))

define i64 @address_of(ptr addrspace(10) %cell) noinline {
  call void @collect()
  %fields = addrspacecast ptr addrspace(10) %cell to ptr addrspace(11)
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %fields)
  %bits = ptrtoint ptr %raw to i64
  ret i64 %bits
}

define i64 @f(i64 %x) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  %y = call i64 @address_of(ptr addrspace(10) %cell)
  ret i64 %y
}
