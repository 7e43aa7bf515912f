# usage: julia --output-unopt-bc ARCHIVE -J STOCK_IMAGE system-image.jl
# Adds the workload to the stock system image, all of which Julia then emits as unoptimised IR.
Base.reinit_stdio()
include(joinpath(@__DIR__, "Workload", "src", "Workload.jl"))
