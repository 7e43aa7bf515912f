; Non-integral spaces go from the start of a layout.
; RUN: --julia=1.12 -passes=jl-remove-ni
; NEXT: "e-S128"

target datalayout = "ni:10-e-S128"
