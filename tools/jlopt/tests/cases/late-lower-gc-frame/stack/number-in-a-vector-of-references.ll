; SROA has given a struct the type of a load, so its number must not move into the frame.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; NEXT: %pair = alloca <2 x ptr addrspace(10)>
; NEXT: store ptr addrspace(10) %object
; NEXT: store ptr addrspace(10) %object, ptr %pair
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @make()
declare void @collect()

define <2 x ptr addrspace(10)> @f(i64 %number) {
  %pair = alloca <2 x ptr addrspace(10)>
  %chain = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @make()
  store ptr addrspace(10) %object, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 8
  store i64 %number, ptr %second
  call void @collect()
  %lanes = load <2 x ptr addrspace(10)>, ptr %pair
  %kept = select <2 x i1> <i1 true, i1 false>, <2 x ptr addrspace(10)> %lanes, <2 x ptr addrspace(10)> zeroinitializer
  ret <2 x ptr addrspace(10)> %kept
}
