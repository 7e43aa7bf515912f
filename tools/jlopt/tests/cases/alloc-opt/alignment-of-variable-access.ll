; A slot has the alignment that an access at a variable offset assumes.
; RUN: -passes=jl-alloc-opt
; IN: @f
; COUNT: 1 alloca
; NEXT: alloca {{.*}}align 32

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define <4 x i64> @f(i64 %i) {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 64, ptr addrspace(10) @type)
  %at = getelementptr <4 x i64>, ptr addrspace(10) %a, i64 %i
  %r = load <4 x i64>, ptr addrspace(10) %at, align 32
  ret <4 x i64> %r
}
