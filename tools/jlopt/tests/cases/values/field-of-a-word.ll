; A field lies at an offset from the word, which is what gets the root. The tag comes off once.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc,jl-expand-runtime,jl-late-lower-gc-frame<check>
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime,jl-expand-runtime,jl-late-lower-gc-frame<check>
; COUNT: 1 call i64 @juliair.tag_bits(ptr addrspace(10) %word)
; NEXT: store ptr addrspace(10) %word, ptr
; NEXT: call void @collect()
; NONE: ptrtoint
; RUN: --collector=%c/nan-boxed.json -passes=jl-lower-gc<check>
; NEXT: getelementptr i8, ptr %word, i64 1970324836974600
; RUN: --collector=%c/small-integers.json -passes=jl-lower-gc<check>
; NEXT: i8, ptr %word, i64 8

declare ptr addrspace(10) @make()
declare void @collect()

define i64 @f(ptr "gc-thread" %thread) {
  %word = call ptr addrspace(10) @make()
  %fields = addrspacecast ptr addrspace(10) %word to ptr addrspace(11)
  %field = getelementptr inbounds i8, ptr addrspace(11) %fields, i64 8
  call void @collect()
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
}
