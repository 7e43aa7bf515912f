; GPUCompiler runs late lowering on device code without a GC stack, where nothing collects.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: call void @bump
; NONE: gc_frame
; NONE: get_pgcstack
; RUN: --julia=1.12 -mtriple=x86_64-unknown-linux-gnu -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: store ptr addrspace(10) %r
target triple = "nvptx64-nvidia-cuda"
declare ptr addrspace(10) @gpu_gc_pool_alloc(i64)
declare void @bump(ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
define float @kernel() {
  %r = call ptr addrspace(10) @gpu_gc_pool_alloc(i64 4)
  call void @bump(ptr addrspace(10) %r)
  %d = addrspacecast ptr addrspace(10) %r to ptr addrspace(11)
  %x = load float, ptr addrspace(11) %d
  ret float %x
}
