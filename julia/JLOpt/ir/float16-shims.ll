; LLVM's code generator calls these for Float16 and BFloat16 conversions that the CPU lacks. Julia adds them to
; an image after its pipeline, so that the image depends on Julia's runtime and not on the C compiler's.

declare float @julia__gnu_h2f_ieee(half)
declare half @julia__gnu_f2h_ieee(float)
declare half @julia__truncdfhf2(double)
declare bfloat @julia__truncsfbf2(float)
declare bfloat @julia__truncdfbf2(double)

define hidden float @__extendhfsf2(half %x) {
  %converted = tail call float @julia__gnu_h2f_ieee(half %x)
  ret float %converted
}

define hidden half @__truncsfhf2(float %x) {
  %converted = tail call half @julia__gnu_f2h_ieee(float %x)
  ret half %converted
}

define hidden half @__truncdfhf2(double %x) {
  %converted = tail call half @julia__truncdfhf2(double %x)
  ret half %converted
}

define hidden bfloat @__truncsfbf2(float %x) {
  %converted = tail call bfloat @julia__truncsfbf2(float %x)
  ret bfloat %converted
}

define hidden bfloat @__truncdfbf2(double %x) {
  %converted = tail call bfloat @julia__truncdfbf2(double %x)
  ret bfloat %converted
}
