"""
juliair from Julia: why a call allocates, and images that its pipeline compiles.

- [`@explain`](@ref), [`JLOpt.explain`](@ref), [`JLOpt.may_allocate`](@ref) and [`@test_no_allocations`](@ref)
- [`JLOpt.precompile`](@ref), [`JLOpt.restore`](@ref), [`JLOpt.build_sysimage`](@ref) and [`JLOpt.pipeline_of`](@ref)

The work is done by the program `jlopt`, which must be on the `PATH`.
"""
module JLOpt

using Base: PkgId
using Base.Libc: Libdl
import InteractiveUtils, Test

export @explain, @test_no_allocations

include("tool.jl")

include("allocations/emit.jl")
include("allocations/explain.jl")
include("allocations/stale.jl")
include("allocations/show.jl")
include("allocations/macros.jl")

include("images/link.jl")
include("images/survey.jl")
include("images/stage.jl")
include("images/depot.jl")
include("images/sysimage.jl")

Base.precompile(explanation, (Type, String, UInt, Bool, Bool))
Base.precompile(show, (Base.TTY, MIME"text/plain", Explanation))

end
