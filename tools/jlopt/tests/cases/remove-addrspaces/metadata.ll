; Ifuncs, metadata and debug information survive.
; RUN: --julia=1.12 -passes=jl-remove-addrspaces
; NEXT: global ptr, !note
; NEXT: ifunc void (ptr), ptr @resolve
; NEXT: !{ptr @declared}
; NEXT: line: 7
; NONE: addrspace({{1[0-3]}})
; COUNT: 1 DICompileUnit
; COUNT: 1 {{ptr %object, metadata !|value\(ptr %object, !}}

@declared = external global ptr addrspace(10), !note !5
@indirect = ifunc void (ptr addrspace(10)), ptr @resolve

define ptr @resolve() {
  ret ptr @f
}

define void @f(ptr addrspace(10) %object) !dbg !2 {
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11), !dbg !4
  call void @llvm.dbg.value(metadata ptr addrspace(11) %field, metadata !3, metadata !DIExpression()), !dbg !4
  call void @llvm.dbg.value(metadata ptr addrspace(10) null, metadata !3, metadata !DIExpression()), !dbg !4
  call void @indirect(ptr addrspace(10) %object), !dbg !4, !note !5
  ret void
}

declare void @llvm.dbg.value(metadata, metadata, metadata)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!6}
!0 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.jl", directory: ".")
!2 = distinct !DISubprogram(name: "f", file: !1, type: !7, unit: !0, spFlags: DISPFlagDefinition)
!3 = !DILocalVariable(name: "x", scope: !2)
!4 = !DILocation(line: 7, scope: !2)
!5 = !{ptr addrspace(10) addrspacecast (ptr @declared to ptr addrspace(10))}
!6 = !{i32 2, !"Debug Info Version", i32 3}
!7 = !DISubroutineType(types: !{})
