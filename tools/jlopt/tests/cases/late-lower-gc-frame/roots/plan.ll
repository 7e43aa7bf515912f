; The plan is that of the code which reaches late lowering: the pipeline has removed %scratch by then.
; RUN: --julia=1.12 --print-root-plan
; NEXT: roots of @f
; NEXT: @collect()
; NEXT: keep %first
; NONE: %scratch
; NONE: define
; RUN: --julia=1.12 --print-root-plan -passes=if-changed(LateLowerGCFrame<check>,dce)
; NEXT: roots of @f
; NEXT: @collect()
; NEXT: keep %scratch
; A pipeline may choose the place itself.
; RUN: --julia=1.12 --print-root-plan -passes=jl-print-root-plan,jl-alloc-opt
; NEXT: keep %scratch
; --dot-roots prints no plan.
; RUN: --julia=1.12 --dot-roots=f -passes=jl-print-root-plan,jl-late-lower-gc-frame
; NEXT: digraph
; NONE: roots of
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr addrspace(10) @make()
declare void @collect()

define ptr addrspace(10) @f(ptr addrspace(10) %type, ptr %out) {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %first = call ptr addrspace(10) @make()
  %scratch = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %field = addrspacecast ptr addrspace(10) %scratch to ptr addrspace(11)
  store i64 7, ptr addrspace(11) %field
  call void @collect()
  %seven = load i64, ptr addrspace(11) %field
  store i64 %seven, ptr %out
  ret ptr addrspace(10) %first
}
