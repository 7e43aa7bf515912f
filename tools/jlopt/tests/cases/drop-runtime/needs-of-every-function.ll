; One error lists what every function needs of the runtime.
; RUN: --julia=1.12 -passes=jl-drop-runtime
; REFUSED: UnsupportedInput
; ERROR: in function `first`
; FINDING: `first` allocates an object
; FINDING: `first` calls the method `j_println_1`, which is not in the module
; FINDING: `second` refers to the Julia object `global`
; FINDING: `second` refers to the Julia object `object.jit`
; FINDING: `second` refers to a Julia object
; FINDING: `second` uses `jl_world_counter` of the runtime
; FINDING: `third` uses the task's GC stack

declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
@global = external global ptr, !julia.constgv !{}
@object.jit = private alias ptr, inttoptr (i64 4096 to ptr)
@jl_world_counter = external global i64
declare void @j_println_1()

define void @first() {
  %stack = call ptr @julia.get_pgcstack()
  call ptr addrspace(10) @julia.gc_alloc_obj(ptr %stack, i64 8, ptr addrspace(10) null)
  call void @j_println_1()
  ret void
}

define void @second() {
  load ptr, ptr @global
  load i64, ptr getelementptr inbounds (i8, ptr @object.jit, i64 8)
  load i64, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 8192 to ptr) to ptr addrspace(10))
  load i64, ptr @jl_world_counter
  ret void
}

define ptr @third() {
  %stack = call ptr @julia.get_pgcstack()
  ret ptr %stack
}
