# `cargo xtask julia` runs these in each Julia. They need `jlopt` on the PATH, and write to no depot but their own.
using JLOpt, Test

@testset "JLOpt" begin
    include("verdicts.jl")
    include("explaining.jl")
    include("images.jl")
end
