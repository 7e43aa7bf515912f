; A function's name starts with the gate's verdict: `clean` passes, `throws` passes unless error paths count, and
; `dirty` fails. No function is inlined, as none is marked `alwaysinline`.
target triple = "x86_64-unknown-linux-gnu"

@jlplt_strlen_1_got = external global ptr "julia.fname"="strlen" "julia.libidx"="3"
@jlplt_log_5_got = external global ptr "julia.fname"="log" "julia.libname"="./libmine.so"
@jlplt_log_6_got = external global ptr "julia.fname"="log" "julia.libname"="libopenlibm"
@jlplt_log_7_got = external global ptr
@jlplt_strlen_8_got = internal global ptr null "julia.fname"="strlen"
@jlplt_strlen_9_got = internal global ptr null "julia.fname"="strlen"
@jlplt_strlen_10_got = internal global ptr @dirty_box "julia.fname"="strlen"
@jlplt_strlen_11_got = alias void (), ptr @dirty_box
@jlplt_log_12_got.jit = private alias ptr, inttoptr (i64 4096 to ptr)
@jlplt_log_12_got = private constant ptr @jlplt_log_12_got.jit "julia.fname"="log" "julia.libname"="mine"
@jlplt_log_13_got.jit = private alias ptr, inttoptr (i64 8192 to ptr)
@jlplt_log_13_got = private constant ptr @jlplt_log_13_got.jit "julia.fname"="log"
@ccall_memchr_14 = external global ptr
@clean_leaf.reloc_slot = global ptr null
@memchr_name = constant [7 x i8] c"memchr\00"
@own_library = constant [10 x i8] c"./libc.so\00"
@jlplt_qsort_2_got = external global ptr
@ccall_memchr_3 = external global ptr
@pjlsys_sum_4 = external global ptr
@hook = global ptr @clean_leaf
@to_clean = alias void (), ptr @clean_leaf
@to_dirty = alias void (), ptr @dirty_box
@replaceable = weak alias void (), ptr @clean_leaf

declare ptr @ijl_box_int64(i64)
declare ptr @ijl_box_int8(i8)
declare ptr @ijl_apply_generic(ptr, ptr, i32)
declare ptr @ijl_invoke(ptr, ptr, i32, ptr)
declare ptr @jl_f__apply_iterate(ptr, ptr, i32)
declare i32 @ijl_subtype(ptr, ptr)
declare void @ijl_function_of_a_later_julia()
declare i32 @jl_egal__unboxed(ptr, ptr, i64)
declare void @jl_genericmemory_copyto()
declare ptr @ijl_load_and_lookup(ptr, ptr, ptr)
declare void @ijl_throw(ptr) noreturn
declare void @ijl_rethrow() noreturn
declare void @ijl_exit(i32) noreturn
declare void @j_throw_boundserror_5() noreturn
declare void @j_elsewhere_6()
declare i64 @j_said_to_be_pure_7() memory(none)
declare i32 @__sigsetjmp(ptr, i32) returns_twice
declare void @ijl_pop_handler(ptr, i32)
declare double @llvm.sqrt.f64(double)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare void @llvm.debugtrap()
declare i32 @personality(...)

; What is called.

define void @clean_leaf() {
  fence seq_cst
  ret void
}
define void @dirty_box() {
  call ptr @ijl_box_int64(i64 1000)
  ret void
}
define double @clean_known_functions(ptr %p, i64 %n, double %x) {
  call ptr @ijl_box_int8(i8 1)
  call i32 @jl_egal__unboxed(ptr %p, ptr null, i64 0)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  call void asm sideeffect "pause", ""()
  call void asm sideeffect "", "r"(i64 %n)
  %root = call double @llvm.sqrt.f64(double %x)
  ret double %root
}
define void @dirty_dispatch(ptr %f) {
  call ptr @ijl_apply_generic(ptr %f, ptr null, i32 0)
  ret void
}
define void @dirty_invoke(ptr %f) {
  call ptr @ijl_invoke(ptr %f, ptr null, i32 0, ptr %f)
  ret void
}
define void @dirty_builtin(ptr %arguments) {
  call ptr @jl_f__apply_iterate(ptr null, ptr %arguments, i32 3)
  ret void
}
define void @dirty_runtime(ptr %type) {
  call i32 @ijl_subtype(ptr %type, ptr %type)
  ret void
}
define void @dirty_unknown_runtime() {
  call void @ijl_function_of_a_later_julia()
  ret void
}
define void @dirty_declared() {
  call void @j_elsewhere_6()
  ret void
}
define i64 @dirty_whatever_its_attributes() {
  %n = call i64 @j_said_to_be_pure_7()
  ret i64 %n
}
define void @dirty_indirect(ptr %f) {
  call void %f()
  ret void
}
define void @dirty_variable() {
  %f = load ptr, ptr @hook
  call void %f()
  ret void
}
define void @dirty_address() {
  call void inttoptr (i64 4096 to ptr)()
  ret void
}
define void @dirty_assembly() {
  call void asm sideeffect "nop; call ijl_box_int64", ""()
  ret void
}
define void @dirty_intrinsic_that_calls() gc "statepoint-example" {
  call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0,
      ptr elementtype(void ()) @dirty_box, i32 0, i32 0, i32 0, i32 0)
  ret void
}
define void @dirty_other_image() {
  %f = load ptr, ptr @pjlsys_sum_4
  call void %f()
  ret void
}
define void @clean_ccall(ptr %text) {
  %f = load ptr, ptr @jlplt_strlen_1_got
  call i64 %f(ptr %text)
  ret void
}
define void @dirty_ccall(ptr %callback) {
  %f = load ptr, ptr @jlplt_qsort_2_got
  call void %f(ptr %callback)
  ret void
}
define void @throws_in_lookup() {
entry:
  %cached = load ptr, ptr @ccall_memchr_3
  %absent = icmp eq ptr %cached, null
  br i1 %absent, label %lookup, label %call
lookup:
  %found = call ptr @ijl_load_and_lookup(ptr null, ptr @memchr_name, ptr null)
  store ptr %found, ptr @ccall_memchr_3
  br label %call
call:
  %f = phi ptr [ %cached, %entry ], [ %found, %lookup ]
  call void %f()
  ret void
}
define void @dirty_lookup(ptr %name) {
  %f = call ptr @ijl_load_and_lookup(ptr null, ptr %name, ptr null)
  call void %f()
  ret void
}

; Whose function a slot holds.

define void @dirty_own_library() {
  %f = load ptr, ptr @jlplt_log_5_got
  call void %f()
  ret void
}
define void @clean_known_library() {
  %f = load ptr, ptr @jlplt_log_6_got
  call void %f()
  ret void
}
define void @dirty_unknown_library() {
  %f = load ptr, ptr @jlplt_log_7_got
  call void %f()
  ret void
}
define void @clean_writes_slots(ptr %out) {
  store ptr @dirty_box, ptr @jlplt_strlen_8_got
  store ptr @jlplt_strlen_9_got, ptr %out
  store ptr @dirty_box, ptr @clean_leaf.reloc_slot
  ret void
}
define void @dirty_slot_is_written() {
  %f = load ptr, ptr @jlplt_strlen_8_got
  call void %f()
  ret void
}
define void @dirty_slot_escapes() {
  %f = load ptr, ptr @jlplt_strlen_9_got
  call void %f()
  ret void
}
define void @dirty_slot_starts_wrong() {
  %f = load ptr, ptr @jlplt_strlen_10_got
  call void %f()
  ret void
}
define void @dirty_clone_slot_is_written() {
  %f = load ptr, ptr @clean_leaf.reloc_slot
  call void %f()
  ret void
}
define void @dirty_alias_named_like_a_slot() {
  call void @jlplt_strlen_11_got()
  ret void
}
define void @dirty_own_library_in_the_jit() {
  %f = load ptr, ptr @jlplt_log_12_got
  call void %f()
  ret void
}
define void @clean_known_library_in_the_jit() {
  %f = load ptr, ptr @jlplt_log_13_got
  call void %f()
  ret void
}
define void @throws_filling_a_cache() {
  %f = call ptr @ijl_load_and_lookup(ptr @own_library, ptr @memchr_name, ptr null)
  store ptr %f, ptr @ccall_memchr_14
  ret void
}
define void @dirty_cache_of_own_library() {
  %f = load ptr, ptr @ccall_memchr_14
  call void %f()
  ret void
}

; Calls that the back end makes.

define void @dirty_assembly_after_a_return() {
  call void asm sideeffect "nop\0Dcall dirty_box", ""()
  ret void
}
define void @dirty_assembly_after_a_label() {
  call void asm sideeffect "nop : call dirty_box", ""()
  ret void
}
define void @clean_thread_pointer() {
  call ptr asm sideeffect "movq %fs:0, $0;\0Aaddq $$-8, $0", "=r"()
  ret void
}
define void @dirty_trap_function() {
  call void @llvm.debugtrap() "trap-func-name"="dirty_box"
  ret void
}
define void @dirty_instrumented() "instrument-function-entry-inlined"="dirty_box" {
  ret void
}
define void @dirty_stack_probe() "probe-stack"="dirty_box" {
  ret void
}
define void @clean_inline_stack_probe() "probe-stack"="inline-asm" {
  ret void
}
define void @dirty_prologue() prologue i8 144 {
  ret void
}

; Callees that are defined.

define void @clean_alias() {
  call void @to_clean()
  ret void
}
define void @dirty_alias() {
  call void @to_dirty()
  ret void
}
define void @dirty_weak_alias() {
  call void @replaceable()
  ret void
}
define weak void @clean_but_weak() {
  ret void
}
define void @dirty_weak_callee() {
  call void @clean_but_weak()
  ret void
}
define void @clean_either(i1 %c) {
  %f = select i1 %c, ptr @clean_leaf, ptr @clean_alias
  call void %f()
  ret void
}
define void @dirty_either(i1 %c) {
  %f = select i1 %c, ptr @clean_leaf, ptr @dirty_box
  call void %f()
  ret void
}
define void @clean_even(i1 %c) {
  br i1 %c, label %again, label %done
again:
  call void @clean_odd(i1 %c)
  br label %done
done:
  ret void
}
define void @clean_odd(i1 %c) {
  call void @clean_even(i1 %c)
  ret void
}
define void @dirty_ping(i1 %c) {
  call void @dirty_pong(i1 %c)
  ret void
}
define void @dirty_pong(i1 %c) {
  br i1 %c, label %again, label %done
again:
  call void @dirty_ping(i1 %c)
  ret void
done:
  call void @dirty_box()
  ret void
}

; Errors that leave the function.

define void @throws_always() {
  %error = call ptr @ijl_box_int64(i64 1000)
  call void @ijl_throw(ptr %error)
  unreachable
}
define void @throws_sometimes(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_box()
  call void @j_throw_boundserror_5()
  unreachable
done:
  ret void
}
define void @throws_in_callee(i1 %c) {
  call void @throws_sometimes(i1 %c)
  ret void
}
define void @throws_by_helper(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_box()
  call void @throws_always()
  unreachable
done:
  ret void
}
define void @throws_in_runtime() {
  call void @jl_genericmemory_copyto()
  ret void
}

; Paths that do not return, and do not throw either.

define void @dirty_until_an_error(ptr %flag) {
entry:
  br label %loop
loop:
  call void @dirty_box()
  %c = load volatile i1, ptr %flag
  br i1 %c, label %loop, label %fail
fail:
  call void @ijl_throw(ptr null)
  unreachable
}
define void @clean_spin() {
entry:
  br label %loop
loop:
  call void @clean_leaf()
  br label %loop
}
define void @clean_starts_spinning() {
  call void @clean_spin()
  unreachable
}
define void @dirty_before_spinning(i1 %c) {
  br i1 %c, label %prepare, label %done
prepare:
  call void @dirty_box()
  br label %start
start:
  call void @clean_starts_spinning()
  unreachable
done:
  ret void
}
define void @dirty_main_loop_elsewhere() {
  call void @j_elsewhere_6()
  unreachable
}
define void @dirty_before_exit(i1 %c) {
  br i1 %c, label %quit, label %done
quit:
  call void @dirty_box()
  call void @ijl_exit(i32 0)
  unreachable
done:
  ret void
}
define void @dirty_tail_ping() noinline {
  call void @dirty_box()
  musttail call void @dirty_tail_pong()
  ret void
}
define void @dirty_tail_pong() noinline {
  musttail call void @dirty_tail_ping()
  ret void
}
define void @dirty_endless_tail_calls(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_tail_ping()
  unreachable
done:
  ret void
}
define void @dirty_endless_before_a_throw(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_tail_ping()
  call void @ijl_throw(ptr null)
  unreachable
done:
  ret void
}
define void @dirty_boxes_for_a_dispatch() {
  call void @dirty_box()
  call ptr @ijl_apply_generic(ptr null, ptr null, i32 0)
  ret void
}
define void @throws_in_a_callee_that_could_return(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_boxes_for_a_dispatch()
  unreachable
done:
  ret void
}
define void @dirty_boxes_in_a_loop(i1 %c) {
  br label %loop
loop:
  call void @dirty_box()
  br i1 %c, label %loop, label %done
done:
  ret void
}
define void @dirty_endless_in_a_callee_that_could_return(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_boxes_in_a_loop(i1 %c)
  unreachable
done:
  ret void
}
define void @dirty_calls_itself() {
  call void @dirty_box()
  call void @dirty_calls_itself()
  unreachable
}
define void @dirty_endless_recursion(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_calls_itself()
  unreachable
done:
  ret void
}
define void @dirty_before_an_indirect_end(i1 %c, ptr %next) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_box()
  call void %next()
  unreachable
done:
  ret void
}
define void @dirty_before_an_end_by_address(i1 %c) {
  br i1 %c, label %fail, label %done
fail:
  call void @dirty_box()
  call void inttoptr (i64 4096 to ptr)()
  unreachable
done:
  ret void
}
define void @throws_after_an_indirect_call(i1 %c, ptr %next) {
  br i1 %c, label %fail, label %done
fail:
  call void %next()
  call void @ijl_throw(ptr null)
  unreachable
done:
  ret void
}

; Signals that Julia throws as errors.

define void @dirty_catches_a_raw_store(ptr %buffer, ptr %raw, i64 %n) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  store i8 0, ptr %raw
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @dirty_catches_memset(ptr %buffer, ptr %raw, i64 %n) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  call void @llvm.memset.p0.i64(ptr %raw, i8 0, i64 %n, i1 false)
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @dirty_catches_a_division(ptr %buffer, ptr %raw, i64 %n) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  sdiv i64 1, %n
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @dirty_catches_a_stack_overflow(ptr %buffer, ptr %raw, i64 %n) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  call void @clean_even(i1 true)
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @clean_nothing_to_catch(ptr %buffer, ptr %raw, i64 %n) {
  %local = alloca i64
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  store volatile i64 %n, ptr %local
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}

; Handlers.

define void @dirty_catches_its_own(ptr %buffer, ptr %error) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  call void @ijl_throw(ptr %error)
  unreachable
catch:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @dirty_catches_two_calls_down(ptr %buffer, i1 %c) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %second = icmp ne i32 %again, 0
  br i1 %second, label %done, label %try
try:
  call void @throws_in_callee(i1 %c)
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @dirty_callee_catches(ptr %buffer, i1 %c) {
  call void @dirty_catches_two_calls_down(ptr %buffer, i1 %c)
  ret void
}
define void @throws_after_the_handler(ptr %buffer, i1 %c) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  call void @throws_sometimes(i1 %c)
  ret void
}
define void @dirty_outer_handler_is_open(ptr %outer, ptr %inner, i1 %c) {
  %again = call i32 @__sigsetjmp(ptr %outer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  call i32 @__sigsetjmp(ptr %inner, i32 0)
  call void @ijl_pop_handler(ptr null, i32 1)
  call void @throws_sometimes(i1 %c)
  br label %done
done:
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
define void @dirty_handler_open_round_a_loop(ptr %buffer, ptr %flag) {
entry:
  br label %loop
loop:
  %c = load volatile i1, ptr %flag
  call void @throws_sometimes(i1 %c)
  call i32 @__sigsetjmp(ptr %buffer, i32 0)
  br i1 %c, label %done, label %loop
done:
  ret void
}
define void @throws_through_finally(ptr %buffer, i1 %c) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  call void @throws_sometimes(i1 %c)
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
catch:
  call void @ijl_pop_handler(ptr null, i32 1)
  call void @ijl_rethrow()
  unreachable
}
define void @dirty_spins_after_catching(ptr %buffer, i1 %c) {
  %again = call i32 @__sigsetjmp(ptr %buffer, i32 0)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  call void @throws_sometimes(i1 %c)
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
catch:
  call void @ijl_pop_handler(ptr null, i32 1)
  call void @clean_spin()
  unreachable
}
define void @dirty_landing_pad(i1 %c) personality ptr @personality {
  invoke void @throws_sometimes(i1 %c) to label %done unwind label %catch
catch:
  landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}
