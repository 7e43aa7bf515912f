; Julia has inlined a method into each `outer`. The method's name starts with the gate's verdict on it.
declare ptr @ijl_box_int64(i64)
declare void @ijl_throw(ptr) noreturn
declare void @j_elsewhere_1()

define void @julia_dirty_2() {
  ret void
}
define void @julia_outer_3() !dbg !10 {
  call ptr @ijl_box_int64(i64 1000), !dbg !DILocation(line: 1, scope: !20, inlinedAt: !DILocation(line: 5, scope: !21, inlinedAt: !DILocation(line: 9, scope: !10)))
  ret void
}

; What the caller allocates is not the method's, and neither is its own error path.
define void @julia_outer_4(i1 %c) !dbg !11 {
  call ptr @ijl_box_int64(i64 1000), !dbg !DILocation(line: 8, scope: !11)
  br i1 %c, label %fail, label %done
fail:
  %error = call ptr @ijl_box_int64(i64 1001), !dbg !30
  call void @ijl_throw(ptr %error), !dbg !30
  unreachable
done:
  ret void
}

; The method returns, and only then does its caller throw.
define void @julia_outer_5() !dbg !12 {
  %error = call ptr @ijl_box_int64(i64 1000), !dbg !DILocation(line: 1, scope: !23, inlinedAt: !DILocation(line: 9, scope: !12))
  call void @ijl_throw(ptr %error), !dbg !DILocation(line: 10, scope: !12)
  unreachable
}

; The pipeline merges the two calls into one, which names neither method.
define void @julia_outer_6(i1 %c) !dbg !13 {
  br i1 %c, label %one, label %other
one:
  call void @j_elsewhere_1(), !dbg !DILocation(line: 1, scope: !24, inlinedAt: !DILocation(line: 9, scope: !13))
  ret void
other:
  call void @j_elsewhere_1(), !dbg !DILocation(line: 1, scope: !20, inlinedAt: !DILocation(line: 9, scope: !13))
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.jl", directory: ".")
!3 = !DISubroutineType(types: !{})
!10 = distinct !DISubprogram(name: "outer", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!11 = distinct !DISubprogram(name: "outer", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!12 = distinct !DISubprogram(name: "outer", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!13 = distinct !DISubprogram(name: "outer", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!20 = distinct !DISubprogram(name: "Ref;", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!21 = distinct !DISubprogram(name: "#dirty#1;", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!22 = distinct !DISubprogram(name: "throws;", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!23 = distinct !DISubprogram(name: "dirty_before_error;", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!24 = distinct !DISubprogram(name: "dirty_merged;", file: !2, type: !3, spFlags: DISPFlagDefinition, unit: !1)
!30 = !DILocation(line: 1, scope: !22, inlinedAt: !DILocation(line: 9, scope: !11))
