; A tuple of boxed values becomes a choice among them, and is made only for a bounds error.
; RUN: -passes=jl-index-tuples
; IN: @f
; NEXT: select i1
; NEXT: icmp ult i64 %index, 2
; NEXT: @jl_f_tuple
; NEXT: @ijl_get_nth_field_checked
; THEN: unreachable

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr addrspace(10) @ijl_get_nth_field_checked(ptr addrspace(10), i64)
declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
declare ptr addrspace(10) @jl_f_tuple(ptr addrspace(10), ptr, i32)

define ptr addrspace(10) @f(ptr addrspace(10) %first, ptr addrspace(10) %second, i64 %index) {
  %tuple = call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @jl_f_tuple, ptr addrspace(10) null, ptr addrspace(10) %first, ptr addrspace(10) %second)
  %element = call ptr addrspace(10) @ijl_get_nth_field_checked(ptr addrspace(10) %tuple, i64 %index)
  ret ptr addrspace(10) %element
}
