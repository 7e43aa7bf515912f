; Non-integral spaces go from the end of a layout.
; RUN: --julia=1.12 -passes=jl-remove-ni
; NEXT: "e"

target datalayout = "e-ni:10:11"
