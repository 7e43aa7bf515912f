module Explained
mutable struct Cell{T}
    value::T
end
@noinline wrap(x) = Cell(x)
@noinline keep!(v, x) = (v[1] = wrap(x); nothing)
const LINE = @__LINE__
function twice!(v, x)
    keep!(v, x)
    keep!(v, x)
    return v[2] + 1
end
scaled(x; by = 2) = Cell(x * by)
@noinline peek(cell) = cell.value
peeked(x) = peek(Cell(x))
@noinline deep(::Val{N}) where {N} = N == 0 ? Cell(N) : deep(Val(N - 1))

module Unoptimised
Base.Experimental.@optlevel 0
@noinline loaded(n) = (r = Ref(n); GC.@preserve r unsafe_load(Ptr{Int}(pointer_from_objref(r))))
end
end

printed(work) = mktemp() do path, io
    redirect_stdout(work, io)
    flush(io)
    return read(path, String)
end

"Keeps the results that would fail an ordinary test set."
struct Recorded <: Test.AbstractTestSet
    results::Vector{Any}
end
Recorded(::String) = Recorded([])
Test.record(set::Recorded, result) = push!(set.results, result)
Test.finish(set::Recorded) = set.results

@testset "explaining" begin
    (; Cell, LINE, twice!, scaled, peeked, deep) = Explained
    chain(finding) = [(frame.func, frame.line) for frame in finding.frames]

    @testset "a callee's allocation has its chain, type and reason" begin
        cell, again, dispatch = explanation = JLOpt.explain(twice!, (Vector{Any}, Pair{Int,Float64}))
        @test [finding.cause for finding in explanation] == [:allocation, :repeated_call, :dispatch]
        @test cell.type === Cell{Pair{Int,Float64}}
        @test cell.reason == "it is returned"
        @test chain(cell)[1:3] == [("twice!", LINE + 2), ("keep!", LINE - 1), ("wrap", LINE - 2)]
        @test cell.frames[1].file == @__FILE__
        @test chain(again) == [("twice!", LINE + 3)]
        @test (dispatch.subject, chain(dispatch)) == ("dynamic dispatch of `+`", [("twice!", LINE + 4)])
    end

    @testset "the runtime's objects have their types" begin
        @test Vector{Int8} in [finding.type for finding in JLOpt.explain(zeros, (Type{Int8}, Int))]
        @test only(JLOpt.explain(setindex!, (Base.RefValue{Any}, Int))).type === Int
    end

    @testset "errors are shown when asked for" begin
        @test !JLOpt.may_allocate(getindex, (Vector{Int}, Int))
        findings = JLOpt.explain(getindex, Tuple{Vector{Int},Int}; error_paths = true)
        @test !isempty(findings) && all(finding -> finding.on_error_path, findings)
    end

    @testset "the pipeline is the one that would compile it" begin
        @test JLOpt.may_allocate(peeked, (Int,))
        @test !JLOpt.may_allocate(peeked, (Int,); tuned = true)
        (; loaded) = Explained.Unoptimised
        allocated(loaded, (1,))
        @test allocated(loaded, (1,)) > 0 && JLOpt.may_allocate(loaded, (Int,))
    end

    @testset "the code is that which a call would run" begin
        home = Module()
        include_string(home, raw"""
            @noinline late(x, is_used) = is_used ? helper(x) : x
            late(1.5, false)
            helper(x) = 2x

            foreach(T -> @eval(pick(::$T, x) = x > 0), (Int8, Int16, Int32, Int64, Float32))
            pick(::Any, x) = x > 1
            @noinline picked(cell, x) = (pick(cell[], x); nothing)
            picked(Ref{Any}(1), 1.5)
            foreach(T -> Base.delete_method(which(pick, (T, Any))), (Int8, Int16, Int32, Int64, Float32))

            @noinline replaced(x) = Ref(x)
            """)
        Base.invokelatest() do
            for (f, arguments) in [(home.late, (1.5, true)), (home.picked, (Ref{Any}(1), 1.5))]
                allocated(f, arguments)
                @test JLOpt.may_allocate(f, typeof.(arguments)) == (allocated(f, arguments) > 0)
            end
            @test only(JLOpt.explain(home.picked, (Base.RefValue{Any}, Float64))).cause == :stale_code
            Core.eval(home, :(replaced(x) = x))
            @test JLOpt.may_allocate(home.replaced, (Int,))
        end
        @test !Base.invokelatest(() -> JLOpt.may_allocate(home.replaced, (Int,)))
    end

    @testset "any call can be asked about" begin
        @test !JLOpt.may_allocate(() -> 1)
        @test !JLOpt.may_allocate(getfield, (Cell{Int}, Int))
        @test_throws "not concrete" JLOpt.may_allocate(setindex!, (Base.RefValue{Any}, Real))
        @test !JLOpt.may_allocate(tuple, ntuple(_ -> Int, 20))
        @test JLOpt.may_allocate(vcat, ntuple(_ -> Int, 40))
        @test any(frame -> endswith(frame.func, "more calls)"), only(JLOpt.explain(deep, (Val{20},))).frames)
        @test_throws "no method matches sin(::String)" JLOpt.may_allocate(sin, (String,))
        @test_throws "no method matches" @explain scaled(1, 2; by = 3)
    end

    @testset "the macros" begin
        text = printed(() -> @explain scaled(1; by = 1.5))
        @test occursin("scaled(::Int64; by::Float64) may allocate in 1 place", text)
        @test occursin("Cell{Float64}` of 8 bytes: it is returned\n      scaled at $(@__FILE__):$(LINE + 6)\n", text)
        @test !occursin(r"jlopt_call|jfptr|#scaled", text)
        @test startswith(printed(() -> @explain [1] .+ 2), "[1] .+ 2 may allocate")
        @test !occursin("jlopt_", printed(() -> @explain sin.([1])))
        mixed, cell, v = (a = 1.5, b = "b"), Cell{Any}(0), [1.0]
        @test_no_allocations mixed.a
        @test_no_allocations mixed[end - 1]
        @test_no_allocations v[1] += mixed.a
        @test_no_allocations tuned=true v .*= 2
        @test occursin("`Float64`", printed(() -> @explain cell.value = v[1]))

        line = @__LINE__
        passed, failed = @testset Recorded "" begin
            @test_no_allocations tuned=true peeked(1)
            @test_no_allocations peeked(1)
        end
        @test passed isa Test.Pass
        @test failed isa Test.Fail && failed.source.line == line + 3
        @test occursin("it is passed to `peek`, which was not inlined", sprint(show, failed))
    end

    withenv("PATH" => "") do
        @test_throws "cargo xtask install-jlopt" JLOpt.may_allocate(sin, (Float64,))
    end
end
