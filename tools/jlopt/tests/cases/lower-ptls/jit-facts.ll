; JIT code uses the best facts that are known.
; RUN: --julia=1.12 -passes=jl-lower-ptls
; NEXT: %stack = call ptr @ijl_get_pgcstack()
; NONE: julia.get_pgcstack
; RUN: --julia=1.12 -passes=jl-lower-ptls<tls-offset=-8>
; NEXT: movq %fs:0, $0
; NEXT: getelementptr inbounds i8, ptr %thread_ptr, i64 -8
; NONE: julia.get_pgcstack
; RUN: --julia=1.11 -passes=jl-lower-ptls<tls-offset=-8>
; NEXT: getelementptr i8, ptr %thread_ptr, i64 -8
; NONE: julia.get_pgcstack
; RUN: --julia=1.12 -passes=jl-lower-ptls<tls-offset=-1;pgcstack-getter=0x10>
; RUN: --julia=1.14 -passes=jl-lower-ptls<pgcstack-getter=0x10>
; NEXT: call ptr inttoptr (i64 16 to ptr)()
; NONE: julia.get_pgcstack
; RUN: --julia=1.14 -passes=jl-lower-ptls
; RUN: --julia=1.14 -passes=jl-lower-ptls<tls-offset=-8;tls-getters>
; NEXT: call ptr @ijl_get_pgcstack()
; NONE: julia.get_pgcstack
; RUN: --julia=1.15 -passes=jl-lower-ptls
; NEXT: @jl_image_tls_offset = external global i64
; NEXT: icmp ne i64 %{{\d+}}, -1
; NEXT: movq
; NONE: julia.get_pgcstack
; RUN: --julia=1.15 -passes=jl-lower-ptls<tls-getters>
; NEXT: {
; THEN: %{{\d+}} = load ptr, ptr @jl_pgcstack_func_slot
; NONE: julia.get_pgcstack

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()

define ptr @f() {
  %stack = call ptr @julia.get_pgcstack()
  ret ptr %stack
}
