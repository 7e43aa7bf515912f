# usage: julia dump-corpus.jl DIR COUNT
#
# Writes COUNT modules of unoptimised IR, one per file: the rare constructs below, and an even sample of the
# method instances that Julia's system image and a few libraries hold.
using InteractiveUtils, Dates, LinearAlgebra, Markdown, Printf, Random, Serialization, TOML

"Constructs that a sample of Julia's own code is thin on."
module Rare

const FLOATS = (Float16, Float32, Float64)
const NUMBERS = (FLOATS..., Int32, Int64)

@noinline opaque(x::Any)::Any = Base.inferencebarrier(x)

function caught(x::Any)::Any
    try
        return opaque(x)
    catch
        return x
    end
end

function nested(xs::Vector)::Any
    kept = Any[]
    for x in xs
        try
            try
                push!(kept, opaque(x))
            finally
                opaque(kept)
            end
        catch failure
            failure isa InterruptException ? rethrow() : continue
        end
    end
    return kept
end

locked(guard::ReentrantLock, x::Any)::Any = @lock guard opaque((x, guard))

function total(xs::Vector{T})::T where {T}
    sum = zero(T)
    @simd for i in eachindex(xs)
        @inbounds sum += xs[i]
    end
    return sum
end

function product(xs::Matrix{T})::T where {T}
    result = one(T)
    for column in axes(xs, 2)
        @simd for row in axes(xs, 1)
            @inbounds result *= xs[row, column] - one(T)
        end
    end
    return result
end

function scale!(out::Vector{T}, xs::Vector{T}, factor::T)::Nothing where {T}
    @simd ivdep for i in eachindex(xs)
        @inbounds out[i] = muladd(factor, xs[i], out[i])
    end
end

arithmetic(x::T, y::T) where {T} = x < y ? -x * y + x / y : sqrt(abs(x - y))
fast(x::T, y::T) where {T} = @fastmath x * y + x / y
fused(x::T, y::T) where {T} = fma(x, y, x)
has_fma(::T) where {T} = Core.Intrinsics.have_fma(T)

for T in FLOATS
    @eval callback(::$T)::Ptr{Cvoid} = @cfunction(arithmetic, $T, ($T, Ref{$T}))
end
boxing_callback()::Ptr{Cvoid} = @cfunction(opaque, Any, (Any,))
@static if VERSION >= v"1.12"
    sleeping(microseconds::Cuint)::Cint = @ccall gc_safe = true usleep(microseconds::Cuint)::Cint
else
    sleeping(microseconds::Cuint)::Cint = @ccall usleep(microseconds::Cuint)::Cint
end

function through_pointer(x::T)::T where {T}
    cell = Ref(x)
    GC.@preserve cell ccall(:memset, Ptr{Cvoid}, (Ptr{Cvoid}, Cint, Csize_t), pointer_from_objref(cell), 0, 1)
    return cell[]
end

function preserving(xs::Vector{T}, n::Int)::T where {T}
    sum = zero(T)
    for i in 1:n
        GC.@preserve xs sum += unsafe_load(pointer(xs), i)
    end
    return sum
end

function overwrite!(cell::Base.RefValue{Any}, x::Vector, n::Int)::Nothing
    for _ in 1:n
        cell[] = x
    end
end

function cases()::Vector{Any}
    found = Any[(boxing_callback, Tuple{}), (sleeping, Tuple{Cuint})]
    for T in (Int, String, Vector{Any}, Tuple{String,Float64})
        push!(found, (caught, Tuple{T}), (nested, Tuple{Vector{T}}), (locked, Tuple{ReentrantLock,T}))
        push!(found, (overwrite!, Tuple{Base.RefValue{Any},Vector{T},Int}))
    end
    for T in NUMBERS
        push!(found, (total, Tuple{Vector{T}}), (product, Tuple{Matrix{T}}), (scale!, Tuple{Vector{T},Vector{T},T}))
        push!(found, (through_pointer, Tuple{T}), (preserving, Tuple{Vector{T},Int}))
    end
    for T in FLOATS
        push!(found, (arithmetic, Tuple{T,T}), (fast, Tuple{T,T}), (fused, Tuple{T,T}), (has_fma, Tuple{T}))
        push!(found, (callback, Tuple{T}), (exp, Tuple{T}), (*, Tuple{Complex{T},Complex{T}}))
    end
    return found
end

end

"The values bound in `owner`."
function bindings(owner::Module)::Vector{Any}
    bound = filter(name -> isdefined(owner, name) && !Base.isdeprecated(owner, name), names(owner; all = true))
    return Any[getfield(owner, name) for name in bound]
end

function loaded_modules()::Set{Module}
    seen = Set{Module}()
    pending = filter(!=(Main), Base.loaded_modules_array())
    while !isempty(pending)
        owner = pop!(pending)
        owner in seen && continue
        push!(seen, owner)
        for value in bindings(owner)
            value isa Module && value !== Main && parentmodule(value) === owner && push!(pending, value)
        end
    end
    return seen
end

"Every compiled call with concrete argument types, as its function and those types, in the order of their source."
function compiled_calls()::Vector{Any}
    # No closure or tuple here may hold a function: Julia would compile it anew for each of thousands.
    owners = IdDict{Method,Any}()
    for owner in loaded_modules(), value in bindings(owner)
        value isa Function && !(value isa Core.Builtin) && Base.issingletontype(typeof(value)) || continue
        for method in methods(value)
            owners[method] = value
        end
    end
    found = Any[]
    for method in sort!(collect(keys(owners)); by = method -> (method.file, method.line, method.name))
        for instance in Base.specializations(method)
            signature = instance.specTypes
            isdefined(instance, :cache) && Base.isdispatchtuple(signature) || continue
            signature.parameters[1] === typeof(owners[method]) || continue
            push!(found, Any[owners[method], Tuple{signature.parameters[2:end]...}])
        end
    end
    return found
end

function write_modules(dir::String, prefix::String, calls::Vector{Any})::Nothing
    for (number, call) in enumerate(calls)
        open(joinpath(dir, prefix * string(number; pad = 4) * ".ll"), "w") do file
            code_llvm(file, call[1], call[2]; raw = true, dump_module = true, optimize = false, debuginfo = :none)
        end
        number % 200 == 0 && println(stderr, "  ", number, " of ", length(calls))
    end
end

function main(dir::String, count::Int)::Nothing
    calls, rare = compiled_calls(), Rare.cases()
    wanted = clamp(count - length(rare), 2, length(calls))
    write_modules(dir, "rare", rare)
    write_modules(dir, "base", calls[round.(Int, range(1, length(calls); length = wanted))])
end

main(ARGS[1], parse(Int, ARGS[2]))
