; A frame has whole words where the layout makes references narrow.
; RUN: --julia=1.15 -passes=jl-remove-ni,function(jl-late-lower-gc-frame<check>,jl-final-lower-gc),jl-remove-addrspaces
; NEXT: alloca ptr, i32 5
; NEXT: i8 0, i64 20,
; NEXT: store i32 12, ptr %frame.nroots, align 4

target datalayout = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"
target triple = "wasm32-unknown-unknown"
declare ptr addrspace(10) @make()
declare void @fill(ptr)

define ptr addrspace(10) @f(ptr "gcstack" %chain) {
  %roots = alloca [2 x ptr addrspace(10)]
  %kept = call ptr addrspace(10) @make()
  %second = getelementptr ptr addrspace(10), ptr %roots, i32 1
  store ptr addrspace(10) %kept, ptr %second
  call void @fill(ptr %roots)
  ret ptr addrspace(10) %kept
}
