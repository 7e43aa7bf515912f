; What the test runtime gives every generated program. Each function may collect.

target triple = "x86_64-unknown-linux-gnu"

@digest = external global i64
@cursor = external global i64
@tape = external global [256 x i8]
@type.node = external global i8, align 16
@type.cell = external global i8, align 16
@permanent = external global ptr
@scratch = external global ptr
@catcher = external global i64
@fuel = external global i64

declare nonnull ptr addrspace(10) @make()
declare void @idle()
declare void @observe(ptr addrspace(10))
declare void @consume(ptr addrspace(12))
declare void @peek(ptr addrspace(11))
declare void @touch(ptr, i64)
declare void @check_aligned(ptr, i64)
declare void @block()
declare ptr addrspace(10) @pick(ptr addrspace(10), ptr addrspace(10))
declare ptr addrspace(10) @apply(ptr addrspace(10), ptr, i32)
declare ptr addrspace(10) @may_unwind(ptr addrspace(10))
declare void @may_throw()
declare void @may_throw_to_caller()
declare void @throw() noreturn
declare void @throw_object(ptr addrspace(10)) noreturn
declare nonnull ptr addrspace(10) @last_thrown_node()
declare void @may_cancel(ptr addrspace(10))
declare void @fill(ptr, ptr)
declare void @fill_at_once(ptr, ptr)
declare void @inspect(ptr nocapture readonly, ptr)
declare void @observe_words(ptr addrspace(10), i64)
declare void @read_first(ptr, ptr addrspace(10))
declare ptr @launder(ptr)
declare i64 @differ(ptr, ptr)
declare i64 @recursion_depth(i64)
declare void @soil_stack()
declare void @keep(ptr addrspace(10))
declare ptr addrspace(10) @last_kept_parcel()
declare void @disturb_kept()
declare void @raise(ptr addrspace(10)) noreturn
declare void @may_raise()
declare nonnull ptr addrspace(10) @make_watched()
declare void @expect_watched_alive()
declare void @expect_watched_dead()
declare void @check_stack_level(i64)
declare void @observe_memory(ptr addrspace(10))
declare ptr addrspace(10) @jl_alloc_genericmemory_unchecked(ptr, i64, ptr)

; One allocator of records, with the attributes that Julia gives to those of boxes and of memory.
declare nonnull ptr addrspace(10) @box(ptr, i64)
declare nonnull ptr addrspace(10) @box_quietly(ptr, i64) nounwind willreturn memory(inaccessiblemem: readwrite)
declare nonnull ptr addrspace(10) @box_reading(ptr, i64) nounwind willreturn memory(read, inaccessiblemem: readwrite)
declare noalias nonnull ptr addrspace(10) @box_like_malloc(ptr, i64)
  nounwind willreturn allockind("alloc") memory(argmem: read, inaccessiblemem: readwrite)

declare i32 @__gcc_personality_v0(...)
declare i32 @__sigsetjmp(ptr, i32) returns_twice
declare i64 @llvm.umin.i64(i64, i64)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
declare void @llvm.memset.p11.i64(ptr addrspace(11), i8, i64, i1)
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)
declare void @llvm.memmove.p11.p11.i64(ptr addrspace(11), ptr addrspace(11), i64, i1)
declare <2 x i64> @llvm.masked.gather.v2i64.v2p11(<2 x ptr addrspace(11)>, i32, <2 x i1>, <2 x i64>)
declare <2 x ptr addrspace(10)> @llvm.masked.load.v2p10.p11(ptr addrspace(11), i32, <2 x i1>, <2 x ptr addrspace(10)>)

; Julia's alias classes: !5 tags mutable fields, !7 immutable ones, and !9 constants.
!0 = !{!"jtbaa"}
!1 = !{!"jtbaa", !0, i64 0}
!2 = !{!"jtbaa_data", !1, i64 0}
!3 = !{!"jtbaa_value", !2, i64 0}
!4 = !{!"jtbaa_mutab", !3, i64 0}
!5 = !{!4, !4, i64 0}
!6 = !{!"jtbaa_immut", !3, i64 0}
!7 = !{!6, !6, i64 0}
!8 = !{!"jtbaa_const", !1, i64 0}
!9 = !{!8, !8, i64 0, i64 1}

; From Julia 1.14, the scope !12 marks immutable fields.
!10 = !{!"jnoalias"}
!11 = !{!"jnoalias_immutdata", !10}
!12 = !{!11}

; Asks for a loop to get scalable vectors.
!13 = distinct !{!13, !{!"llvm.loop.vectorize.width", i32 2}, !{!"llvm.loop.vectorize.scalable.enable", i1 true}}


; !15 tags the address of the data of a `Memory`.
!14 = !{!"jtbaa_memoryptr", !1, i64 0}
!15 = !{!14, !14, i64 0}
