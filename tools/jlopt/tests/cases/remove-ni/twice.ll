; Non-integral spaces go where a layout lists them twice.
; RUN: --julia=1.12 -passes=jl-remove-ni
; NEXT: "e-n8"

target datalayout = "e-ni:7-n8-ni:10"
