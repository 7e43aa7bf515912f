; GVN would forward this reference through an integer.
; RUN: -passes=jl-protect-objects,gvn
; NEXT: insertelement
; NONE: ptrtoint

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"

define <1 x ptr addrspace(10)> @f(ptr %place, ptr addrspace(10) %object) {
  store ptr addrspace(10) %object, ptr %place
  %lanes = load <1 x ptr addrspace(10)>, ptr %place
  ret <1 x ptr addrspace(10)> %lanes
}
