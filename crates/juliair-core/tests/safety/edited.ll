; What the random edits start from: one of most things that a handle can name.
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"

%pair = type { i64, ptr addrspace(10) }

@table = internal global [2 x ptr] [ptr @leaf, ptr getelementptr (i8, ptr @counter, i64 4)]
@counter = global i64 0
@other_name = alias i64, ptr @counter
@label = constant ptr blockaddress(@jumps, %target)

declare void @opaque(ptr)
declare ptr @identity(ptr returned)
declare void @varargs(...)
declare i32 @personality(...)
declare i32 @__CxxFrameHandler3(...)
declare void @llvm.example(metadata)
declare void @llvm.assume(i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.dbg.value(metadata, metadata, metadata)

define internal i64 @leaf(i64 %x) alwaysinline {
  %slot = alloca i64
  store i64 %x, ptr %slot
  %y = load i64, ptr %slot
  %twice = add i64 %y, %x
  ret i64 %twice
}

define i64 @loops(ptr %p, i64 %n, i1 %c) {
entry:
  %stack = alloca %pair
  call void @llvm.assume(i1 %c)
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %k, %inner ]
  %at = getelementptr inbounds %pair, ptr %p, i64 %j, i32 0
  %old = load i64, ptr %at, !tbaa !10
  %new = call i64 @leaf(i64 %old)
  store i64 %new, ptr @counter
  %k = add nuw i64 %j, 1
  %more = icmp ult i64 %k, %n
  br i1 %more, label %inner, label %latch, !llvm.loop !13
latch:
  %next = add i64 %i, 1
  call void @llvm.memcpy.p0.p0.i64(ptr %stack, ptr %p, i64 16, i1 false)
  switch i64 %next, label %outer [ i64 7, label %exit  i64 9, label %exit ]
exit:
  %last = phi i64 [ %new, %latch ], [ %new, %latch ]
  ret i64 %last
}

define %pair @shapes(ptr %p, ptr addrspace(10) %object, <2 x i64> %lanes, double %real) {
  %same = call ptr @identity(ptr %p) [ "note"(ptr addrspace(10) %object) ]
  %inner = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %pointer = load ptr, ptr addrspace(11) %inner, !align !14
  %addresses = getelementptr i64, ptr %pointer, <2 x i64> %lanes
  %swapped = shufflevector <2 x ptr> %addresses, <2 x ptr> poison, <2 x i32> <i32 1, i32 0>
  %first = extractelement <2 x ptr> %swapped, i32 0
  %seen = atomicrmw add ptr %first, i64 1 monotonic
  %tried = cmpxchg ptr %same, i64 %seen, i64 2 seq_cst monotonic
  %won = extractvalue { i64, i1 } %tried, 1
  %square = fmul double %real, %real
  %whole = fptosi double %square to i64
  %chosen = select i1 %won, i64 %whole, i64 ptrtoint (ptr @counter to i64)
  call void (...) @varargs(double %square, ptr inttoptr (i64 8 to ptr))
  call void asm sideeffect "", "r"(i64 %chosen)
  call void @llvm.example(metadata i64 %whole)
  call void @llvm.example(metadata i64 %seen)
  %half = insertvalue %pair poison, i64 %chosen, 0
  %result = insertvalue %pair %half, ptr addrspace(10) %object, 1
  ret %pair %result
}

define void @throws(ptr %p) personality ptr @personality {
  %got = invoke ptr @identity(ptr %p) to label %fine unwind label %pad
fine:
  call void @opaque(ptr %got)
  ret void
pad:
  %thrown = landingpad { ptr, i32 } catch ptr @counter
  resume { ptr, i32 } %thrown
}

define void @funclets(ptr %p) personality ptr @__CxxFrameHandler3 {
  invoke void @opaque(ptr %p) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %catch] unwind label %clean
catch:
  %caught = catchpad within %switch [ptr null]
  call void @opaque(ptr %p) [ "funclet"(token %caught) ]
  catchret from %caught to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  ret void
}

define void @jumps(ptr %to) {
  indirectbr ptr %to, [label %target]
target:
  fence seq_cst
  ret void
}

define i64 @described(i64 %n) !dbg !3 {
  %a = add i64 %n, 1, !dbg !7
  %b = mul i64 %a, %n, !dbg !7
  call void @llvm.dbg.value(metadata i64 %a, metadata !5, metadata !DIExpression()), !dbg !7
  call void @llvm.dbg.value(metadata i64 %b, metadata !5, metadata !DIExpression()), !dbg !7
  call void @llvm.dbg.value(metadata !DIArgList(i64 %a, i64 %b), metadata !5, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value)), !dbg !7
  ret i64 %b, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "described", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, type: !6)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DILocation(line: 1, scope: !3)
!10 = !{!11, !11, i64 0}
!11 = !{!"long", !12, i64 0}
!12 = !{!"root"}
!13 = distinct !{!13}
!14 = !{i64 8}
