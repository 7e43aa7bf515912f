; The table lists runs of roots and the references to constant objects, and its constructor comes first.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc
; NEXT: @juliair.globals = internal global
; NEXT: { ptr null, i64 3, i64 1, ptr @mixed, i64 1, ptr getelementptr inbounds {{(nuw )?}}(i8, ptr @mixed, i64 16), i64 2,
; NEXT: ptr @huge, i64 1000000000, ptr getelementptr inbounds {{(nuw )?}}(i8, ptr @object, i64 8) }
; NEXT: section ".init_array.00000"
; NEXT: { i32 0, ptr @juliair.add_globals.{{[0-9a-f]+}}.from_list, ptr null }, { i32, ptr, ptr } { i32 200, ptr @start, ptr null }
; NEXT: call void @add_globals(ptr @juliair.globals)
; RUN: --collector=%c/snapshot.json -passes=jl-prepare-gc
; REFUSED: GcInvariant
; ERROR: `Collector::with_globals`

@mixed = global { ptr addrspace(10), i64, ptr addrspace(10), ptr addrspace(10) } zeroinitializer, !gc.root !0
@huge = internal global [1000000000 x ptr addrspace(10)] zeroinitializer, !gc.root !0
@elsewhere = external global ptr addrspace(10), !gc.root !0
@unmarked = global ptr addrspace(10) null
@object = constant [2 x i64] [i64 256, i64 7], align 8, !gc.constant !0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @start, ptr null }]

declare void @start()

!0 = !{}
