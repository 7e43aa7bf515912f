; Behind a test of the word tag, taking it off costs no instruction.
; RUN: --collector=%c/tagged.json -passes=jl-lower-gc,default<O2>
; NEXT: getelementptr i8, ptr %word, i64 5

declare i64 @juliair.word_tag(ptr addrspace(10))

define i64 @f(ptr addrspace(10) %word) {
entry:
  %tag = call i64 @juliair.word_tag(ptr addrspace(10) %word)
  %is_vector = icmp eq i64 %tag, 3
  br i1 %is_vector, label %vector, label %other
vector:
  %fields = addrspacecast ptr addrspace(10) %word to ptr addrspace(11)
  %field = getelementptr inbounds i8, ptr addrspace(11) %fields, i64 8
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
other:
  ret i64 0
}
