; A pointer that walks an object keeps its distance from the reloaded reference.
; RUN: --collector=%c/moving.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; NEXT: sub i64
; NEXT: call void @collect()
; NEXT: = load ptr addrspace(10)
; NEXT: add i64
; NEXT: inttoptr
; NEXT: store i64 0
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %array, i1 %again) {
entry:
  %start = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
  br label %loop
loop:
  %element = phi ptr addrspace(11) [ %start, %entry ], [ %next, %loop ]
  call void @collect()
  store i64 0, ptr addrspace(11) %element
  %next = getelementptr i64, ptr addrspace(11) %element, i64 1
  br i1 %again, label %loop, label %done
done:
  ret void
}
