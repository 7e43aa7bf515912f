; What GVN makes of two references that are stored as a vector and loaded singly, without `ni` in the data layout.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame)
; ERROR: in function `f`
; ERROR: %second = inttoptr
; ERROR: run no optimiser between `jl-remove-ni` and this pass
declare void @collect()
declare <2 x ptr addrspace(10)> @make()
define ptr addrspace(10) @f() {
  %pair = call <2 x ptr addrspace(10)> @make()
  %words = ptrtoint <2 x ptr addrspace(10)> %pair to <2 x i64>
  %wide = bitcast <2 x i64> %words to i128
  call void @collect()
  %high = lshr i128 %wide, 64
  %word = trunc i128 %high to i64
  %second = inttoptr i64 %word to ptr addrspace(10)
  ret ptr addrspace(10) %second
}
