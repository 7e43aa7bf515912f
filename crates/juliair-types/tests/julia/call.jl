# usage: julia call.jl FILE
#
# Calls the functions that calls.rs has written to FILE, and prints their results.
using Dates

struct Sample
    tag::Int8
    extra::Union{Nothing,Float32}
    day::Date
end

const Samples = Core.LLVMPtr{Sample,0}

const IR = read(ARGS[1], String)

"One function and the declarations, since each `llvmcall` links all of its module."
entry(name::String)::Tuple{String,String} = (replace(IR, Regex("^define [^@]*@(?!$name\\().*?^}", "ms") => ""), name)

@eval swap(p::Samples, index::Int, new::Sample)::Sample = Base.llvmcall($(entry("swap")), Sample, Tuple{Samples,Int,Sample}, p, index, new)
@eval day_at(p::Samples)::Date = Base.llvmcall($(entry("day")), Date, Tuple{Samples}, p)
@eval flip(a::Int, b::Int)::Tuple{Int,Int} = Base.llvmcall($(entry("flip")), Tuple{Int,Int}, Tuple{Int,Int}, a, b)

samples = [Sample(1, nothing, Date(1999, 12, 31)), Sample(2, 1.5f0, Date(2024, 2, 29))]
GC.@preserve samples begin
    start = reinterpret(Samples, pointer(samples))
    old = swap(start, 1, Sample(9, nothing, Date(1)))
    println(join(Any[old.tag, old.extra, old.day, samples[2].tag, samples[2].extra, day_at(start), flip(3, 4)], " "))
end
