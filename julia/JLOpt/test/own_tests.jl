# usage: julia own_tests.jl PACKAGE...
#
# Precompiles each package with JLOpt, and runs its own tests in a new process. The image's code is paged out first, so
# what is resident afterwards shows that they ran it. This changes the first depot, and takes its images out again.
using JLOpt

const CHILD = raw"""
    const NAME = popfirst!(ARGS)
    const TESTED = Base.require(Main, Symbol(NAME))
    # Loaded later, this cannot make Julia take another cache of the package.
    import JLOpt

    "The addresses of the image's code, and how many kilobytes of that are resident."
    function code_pages()::Tuple{UInt,UInt,Int}
        image = realpath(Base.ocachefile_from_cachefile(Base.pkgorigins[Base.PkgId(TESTED)].cachepath))
        lines = readlines("/proc/self/smaps")
        heading = findfirst(line -> occursin(" r-xp ", line) && endswith(line, image), lines)
        start, stop = parse.(UInt, split(first(split(lines[heading])), '-'); base = 16)
        return start, stop, parse(Int, split(lines[findnext(startswith("Rss:"), lines, heading)])[2])
    end

    let (start, stop) = code_pages(), dont_need = 4, passes = something(JLOpt.pipeline_of(TESTED))
        @ccall madvise(start::UInt, (stop - start)::Csize_t, dont_need::Cint)::Cint
        last(code_pages()) == 0 || error("the code of $NAME cannot be paged out")
        cd(() -> include(abspath("runtests.jl")), joinpath(pkgdir(TESTED), "test"))
        resident = last(code_pages())
        resident > 0 || error("the tests of $NAME ran no code of its image")
        println("$NAME passes its tests in Julia $VERSION, which page in $resident of $((stop - start) >> 10) kB from $passes")
    end
    """

for name in ARGS
    built = JLOpt.precompile(name)
    try
        run(`$(Base.julia_cmd()) --startup-file=no --eval=$CHILD $name`)
    finally
        JLOpt.restore(built...)
    end
end
