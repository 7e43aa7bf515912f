; As float16-shims.ll, for Julia 1.10, whose runtime passes a Float16 as an integer.

declare float @julia__gnu_h2f_ieee(i16)
declare i16 @julia__gnu_f2h_ieee(float)
declare i16 @julia__truncdfhf2(double)

define hidden float @__extendhfsf2(half %x) {
  %bits = bitcast half %x to i16
  %converted = tail call float @julia__gnu_h2f_ieee(i16 zeroext %bits)
  ret float %converted
}

define hidden half @__truncsfhf2(float %x) {
  %bits = call i16 @julia__gnu_f2h_ieee(float %x)
  %converted = bitcast i16 %bits to half
  ret half %converted
}

define hidden half @__truncdfhf2(double %x) {
  %bits = call i16 @julia__truncdfhf2(double %x)
  %converted = bitcast i16 %bits to half
  ret half %converted
}
