; Types change wherever they appear.
; RUN: --julia=1.12 -passes=jl-remove-addrspaces
; NEXT: %pair = type { ptr, i64 }
; NEXT: ptr addrspace(1) %device
; NEXT: <ptr null, ptr undef>
; NONE: addrspace({{1[0-3]}})
; NONE: .bad

%pair = type { ptr addrspace(10), i64 }
declare void @g(ptr sret(%pair), ptr byval([2 x ptr addrspace(10)]))

define <2 x ptr addrspace(10)> @f(ptr addrspace(10) %object, ptr addrspace(1) %device) {
  %slot = alloca %pair
  %second = getelementptr %pair, ptr %slot, i64 1, i32 0
  call void @g(ptr sret(%pair) %second, ptr byval([2 x ptr addrspace(10)]) %slot)
  call void asm "", "r"(ptr addrspace(10) %object)
  %v = insertelement <2 x ptr addrspace(10)> <ptr addrspace(10) null, ptr addrspace(10) undef>, ptr addrspace(10) %object, i32 1
  ret <2 x ptr addrspace(10)> %v
}
