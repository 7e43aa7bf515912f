# usage: julia -J IMAGE -t2 system-tests.jl NAME [PERIOD]
# Runs one of Julia's own test files, while another thread collects every PERIOD seconds. The parser, inference and
# all that is precompiled run from IMAGE.
using Random, Test

function run_file(name::String)::Nothing
    # Some files start other programs by relative paths.
    cd(joinpath(Sys.BINDIR, Base.DATAROOTDIR, "julia", "test"))
    scope = Core.eval(Main, :(module $(Symbol("Test_", name)) using Random, Test end))
    @testset "$name" begin
        Base.include(scope, abspath("$name.jl"))
    end
    return nothing
end

function run_collecting(name::String, period::Float64)::Nothing
    is_done = Threads.Atomic{Bool}(false)
    collector = Threads.@spawn while !is_done[]
        Libc.systemsleep(period)
        GC.gc(false)
    end
    try
        run_file(name)
    finally
        is_done[] = true
        wait(collector)
    end
    return nothing
end

const NAME = popfirst!(ARGS)
isempty(ARGS) ? run_file(NAME) : run_collecting(NAME, parse(Float64, popfirst!(ARGS)))
println(Base.gc_num().pause, " collections")
