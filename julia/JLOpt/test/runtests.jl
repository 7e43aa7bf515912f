# `cargo xtask julia` runs these in each Julia. They need `jlopt` on the PATH, and write to no depot but their own.
using JLOpt, Test

@testset "JLOpt" begin
    @test isempty(detect_ambiguities(JLOpt)) && isempty(detect_unbound_args(JLOpt))
    include("verdicts.jl")
    include("explaining.jl")
    include("images.jl")
end
