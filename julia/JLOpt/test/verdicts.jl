include("cases.jl")

# The result is neither boxed, as a returned one would be, nor dropped with the call.
allocated(f::F, arguments::Tuple) where {F} = @allocated Base.donotdelete(f(arguments...))

@testset "verdicts agree with @allocated" begin
    counts = Dict(:allocates => 0, :passed => 0, :denied => 0)
    seconds = Float64[]
    @testset "$(nameof(f))" for (f, arguments, expected) in Allocations.CASES
        allocated(f, arguments())
        bytes, types = allocated(f, arguments()), map(Core.Typeof, arguments())
        push!(seconds, @elapsed findings = JLOpt.explain(f, types))
        @test (bytes > 0) == (expected == :allocates)
        if expected == :allocates
            @test !isempty(findings)
        elseif expected != :unproved
            @test isempty(findings)
        end
        counts[bytes > 0 ? :allocates : isempty(findings) ? :passed : :denied] += 1
    end
    println("Julia $VERSION: $(counts[:allocates]) functions allocate; of those that do not, $(counts[:passed]) are ",
            "proved clean and $(counts[:denied]) are not")
    first, later = round(seconds[1]; digits = 2), sort(round.(seconds[2:end]; digits = 2))
    println("The first question takes $first s, and the others $(later[end ÷ 2]) s in the median and $(later[end]) s at most")
end
