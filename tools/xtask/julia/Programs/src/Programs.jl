"Ordinary programs, to time the code that a pipeline emits. Each takes a size and returns a checksum."
module Programs

mutable struct Random
    state::UInt64
end

function below(random::Random, bound::Int)::Int
    random.state = random.state * 0x5851f42d4c957f2d + 0x14057b7ef767814f
    return Int((random.state >> 33) % UInt64(bound))
end

word(random::Random)::String = String([UInt8('a') + UInt8(below(random, 6)) for _ in 0:below(random, 6)])

include("parsing.jl")
include("collections.jl")
include("trees.jl")
include("numerics.jl")
include("libraries.jl")

const PROGRAMS = Tuple{Function,Int}[
    (parse_json, 20_000), (interpret, 600_000), (split_fields, 30_000), (edit_distance, 40_000),
    (count_words, 150_000), (shortest_paths, 60_000), (sort_records, 100_000), (grow_queues, 1_500_000),
    (binary_trees, 15), (balanced_tree, 60_000), (n_body, 150_000), (multiply, 260),
    Libraries.PROGRAMS...,
]

function thread_seconds()::Float64
    time = Ref((Clong(0), Clong(0)))
    thread_clock = 3
    @ccall clock_gettime(thread_clock::Cint, time::Ptr{Cvoid})::Cint
    return time[][1] + time[][2] / 1e9
end

"Prints each program's name, its checksum, its least time in seconds and the bytes that it allocates."
function main()::Int
    for (program, size) in PROGRAMS
        checksum, least, bytes = 0, Inf, 0
        for _ in 1:5
            GC.gc()
            start = thread_seconds()
            bytes = @allocated checksum = program(size)::Int
            least = min(least, thread_seconds() - start)
        end
        println(nameof(program), " ", checksum, " ", least, " ", bytes)
    end
    return 0
end

precompile(main, ())
foreach(((program, _),) -> precompile(program, (Int,)), PROGRAMS)
# Running them also compiles what they call dynamically.
foreach(((program, size),) -> program(min(size, 10)), PROGRAMS)

end
