; Such memory is a register, and cannot move into the frame.
; RUN: --collector=%c/plain.json -passes=jl-prepare-gc
; ERROR: `swifterror` memory
; REFUSED: UnsupportedInput
declare swiftcc void @fails(ptr swifterror)

define void @f(ptr "gc-thread" %thread) {
  %error = alloca swifterror ptr addrspace(10)
  call swiftcc void @fails(ptr swifterror %error)
  ret void
}
