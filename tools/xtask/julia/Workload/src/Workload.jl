"""
A package whose native code goes through an external optimiser. Each check returns whether it got the right answer.
Most keep fresh objects reachable from the stack alone across a collection, so a lost root or barrier shows.
"""
module Workload

mutable struct Node
    value::Int
    left::Union{Node,Nothing}
    right::Union{Node,Nothing}
end
@noinline leaf(value::Int)::Node = Node(value, nothing, nothing)
@noinline eight_from(n::Int)::Vector{Int} = collect(n:n+7)

const SINK = Ref{Any}(nothing)

"Collects, then reuses the freed cells of the common size classes."
@noinline function churn()::Nothing
    GC.gc(false)
    for _ in 1:3000
        SINK[] = leaf(-1)
        SINK[] = fill(-1, 8)
        SINK[] = Ref(-1)
        SINK[] = repeat("#", 5)
    end
end

@noinline function straight_line(n::Int)::Bool
    a, b, c = leaf(n), leaf(n + 1), leaf(n + 2)
    churn()
    return a.value + b.value + c.value == 3n + 3
end

@noinline function phis(n::Int)::Bool
    a, b = leaf(0), leaf(n)
    for _ in 1:10
        a, b = b, leaf(a.value + b.value)
        churn()
    end
    return a.value == 55n
end

@noinline function derived_pointer(n::Int)::Bool
    numbers, sum = eight_from(n), 0
    for i in 1:8
        churn()
        sum += @inbounds numbers[i]
    end
    return sum == 8n + 28
end

@noinline triple(n::Int)::Tuple{Node,Float64,Node} = (leaf(n), 1.5, leaf(2n))
@noinline function returned_roots(n::Int)::Bool
    result = triple(n)
    churn()
    return result[1].value + result[3].value == 3n
end

@noinline function preserved(n::Int)::Bool
    numbers = eight_from(n)
    GC.@preserve numbers begin
        address = pointer(numbers)
        churn()
        return unsafe_load(address, 3) == n + 2
    end
end

const OLD = Ref{Node}()
@noinline attach!(parent::Node, n::Int)::Nothing = (parent.left = leaf(n); nothing)
@noinline function write_barrier(n::Int)::Bool
    OLD[] = leaf(0)
    foreach(_ -> GC.gc(false), 1:3)
    attach!(OLD[], n)
    churn()
    return (OLD[].left::Node).value == n
end

tree(depth::Int)::Node = depth == 0 ? leaf(1) : Node(1, tree(depth - 1), tree(depth - 1))
weight(node::Node)::Int = node.value + (node.left === nothing ? 0 : weight(node.left::Node) + weight(node.right::Node))
@noinline recursion(::Int)::Bool = weight(tree(16)) == 2^17 - 1

@noinline function containers(::Int)::Bool
    table = Dict{String,Node}()
    for i in 1:2000
        table[string(i)] = leaf(i)
        i % 500 == 0 && churn()
    end
    sorted = sort!(collect(values(table)); by = node -> -node.value)
    return all(i -> sorted[i].value == 2001 - i, 1:2000)
end

@noinline function stack_allocation(n::Int)::Bool
    from, to = Ref(n), Ref(0)
    @ccall memmove(to::Ptr{Int}, from::Ptr{Int}, sizeof(Int)::Csize_t)::Ptr{Cvoid}
    return to[] == n
end

@noinline fail(n::Int)::Nothing = (churn(); throw(leaf(n)))
@noinline function exceptions(n::Int)::Bool
    kept, sum = leaf(n), 0
    for i in 1:3
        try
            try
                fail(i)
            finally
                sum += kept.value
            end
        catch thrown
            churn()
            sum += (thrown::Node).value
        end
    end
    return sum == 3n + 6
end

@noinline function dot(xs::Vector{T}, ys::Vector{T})::T where {T}
    sum = zero(T)
    @simd for i in eachindex(xs)
        @inbounds sum += xs[i] * ys[i]
    end
    return sum
end
@noinline simd(n::Int)::Bool = dot(Float64.(1:1001), fill(Float64(n), 1001)) == 501_501n

# Each operation must round to Float16: in Float32 throughout, the answer would be `small`.
@noinline absorb(large::Float16, small::Float16)::Float16 = (large + small) - large
@noinline narrow(x::Float64)::Float16 = Float16(x)
@noinline function float16(n::Int)::Bool
    ones = fill(narrow(n / n), 100)
    return absorb(narrow(2048.0), ones[1]) == 0 && dot(ones, ones) == 100 && narrow(n / 3n) === Float16(0.3333)
end

@noinline have_fma()::Bool = Core.Intrinsics.have_fma(Float64)
# Exact only if the product is not rounded, whether by the instruction or by Julia's emulation of it.
@noinline fused(n::Int)::Bool = (x = n / n + 2.0^-30; fma(x, x, -(x * x)) == 2.0^-60)

function descending(a::Int, b::Int)::Cint
    x, y = leaf(a), leaf(b)
    a % 4 == 0 && churn()
    return cmp(y.value, x.value)
end
@noinline function callback(n::Int)::Bool
    numbers = eight_from(n)
    compare = @cfunction(descending, Cint, (Ref{Int}, Ref{Int}))
    @ccall qsort(numbers::Ptr{Int}, 8::Csize_t, sizeof(Int)::Csize_t, compare::Ptr{Cvoid})::Cvoid
    return all(i -> numbers[i] == n + 8 - i, 1:8)
end

@noinline function threads(n::Int)::Bool
    tasks = Task[Threads.@spawn(straight_line(n + i) && exceptions(i)) for i in 1:4]
    return all(task -> fetch(task)::Bool, tasks)
end

on_foreign_thread(n::Int)::Int = straight_line(n) ? n + 1 : 0
"Julia adopts a thread that calls back, and that thread can collect only while this one waits in a GC-safe call."
@noinline function foreign_thread(n::Int)::Bool
    thread, result = Ref{Culong}(), Ref(0)
    start = @cfunction(on_foreign_thread, Int, (Int,))
    status = @ccall pthread_create(thread::Ptr{Culong}, C_NULL::Ptr{Cvoid}, start::Ptr{Cvoid}, n::Int)::Cint
    status == 0 || return false
    @static if VERSION >= v"1.12"
        @ccall gc_safe = true pthread_join(thread[]::Culong, result::Ptr{Int})::Cint
    else
        state = @ccall jl_gc_safe_enter()::Int8
        @ccall pthread_join(thread[]::Culong, result::Ptr{Int})::Cint
        @ccall jl_gc_safe_leave(state::Int8)::Cvoid
    end
    return result[] == n + 1
end

mutable struct Holder
    held::Node
end
@noinline holder()::Holder = Holder(leaf(0))
@noinline watched_leaf(watcher::WeakRef)::Node = (watcher.value = leaf(0))
@noinline collect_young()::Nothing = GC.gc(false)
@noinline function store_in_loop(parent::Holder, watcher::WeakRef, turns::Int)::Nothing
    child = watched_leaf(watcher)
    for _ in 1:turns
        collect_young()
        parent.held = child
    end
end
"A barrier that is hoisted above the loop's collection lets the next one free the child."
@noinline function barrier_in_loop(n::Int)::Bool
    parent, watcher = holder(), WeakRef(nothing)
    foreach(_ -> collect_young(), 1:3)
    store_in_loop(parent, watcher, sign(n))
    foreach(_ -> collect_young(), 1:2)
    return watcher.value === parent.held
end

"Julia 1.10 aligns `b` to 8 bytes, where the LLVMs that compile this package would align it to 16."
struct Wide
    a::Int8
    b::Int128
    c::Int8
end
struct WideAndRooted
    a::Int8
    b::Int128
    node::Node
end
@noinline middle(values::Vector{Wide}, i::Int)::Int128 = values[i].b
@noinline wide_and_rooted(n::Int)::WideAndRooted = WideAndRooted(1, Int128(n) << 64, leaf(n))
@noinline function wide_fields(n::Int)::Bool
    values, rooted = [Wide(1, 2, 3), Wide(4, n, 6)], wide_and_rooted(n)
    churn()
    # The runtime reads these fields, at its own offsets.
    boxed = Base.inferencebarrier(rooted)
    return middle(values, 2) == n && getfield(Base.inferencebarrier(values[2]), 2) === Int128(n) &&
           getfield(boxed, 2) === Int128(n) << 64 && (getfield(boxed, 3)::Node).value == n
end

"Its `Int128` starts in the last register, and is not passed as a newer LLVM would."
@noinline takes_wide(a::Int, b::Int, c::Int, d::Int, e::Int, wide::Int128)::Int = a + b + c + d + e + (wide >> 64) % Int
@noinline function wide_arguments(n::Int)::Bool
    # Julia's own LLVM compiles this caller.
    caller = Core.eval(Main, Expr(:->, :n, Expr(:call, takes_wide, 1, 1, 1, 1, :n, Int128(3) << 64)))
    return Base.invokelatest(caller, n) === n + 7
end

mutable struct Failure
    code::Int
end
@noinline function failures(turns::Int)::Vector{Any}
    caught = Any[]
    for i in 1:turns
        try
            failure = Failure(i)
            isodd(i) && throw(failure)
        catch thrown
            push!(caught, thrown)
        end
    end
    return caught
end
"An allocation that is hoisted out of the loop makes every turn throw one object."
@noinline thrown_in_loop(n::Int)::Bool = Int[(failure::Failure).code for failure in failures(6 + sign(n))] == 1:2:7

@noinline function stored_through_tuple(n::Int)::Int
    cell = Ref(0)
    for (turn, same) in ((1, cell), (2, cell))
        turn == 2 && return same[]
        try
            same[] = n
            throw(nothing)
        catch
        end
    end
    return -1
end
@noinline function stored_directly(n::Int)::Int
    cell = Ref(0)
    try
        cell[] = n
        throw(nothing)
    catch
    end
    return cell[]
end
@noinline read_cell(cell::Base.RefValue{Int})::Int = cell[]
@noinline function stored_and_passed_on(n::Int)::Int
    cell = Ref(0)
    for (turn, same) in ((1, cell), (2, cell))
        turn == 2 && return read_cell(same)
        try
            same[] = n
            throw(nothing)
        catch
        end
    end
    return -1
end
"A store just before a throw is lost if its object has become a register."
@noinline store_in_try(n::Int)::Bool = stored_through_tuple(n) == stored_directly(n) == stored_and_passed_on(n) == n

const CHECKS = Function[
    straight_line, phis, derived_pointer, returned_roots, preserved, write_barrier, recursion, containers,
    stack_allocation, exceptions, simd, float16, fused, callback, threads, foreign_thread, barrier_in_loop,
    wide_fields, wide_arguments, thrown_in_loop, store_in_try,
]

"Runs every check and returns the number of wrong answers."
function main()::Int
    wrong = 0
    for n in (7, 1000), check in CHECKS
        check(n)::Bool && continue
        println(stderr, "wrong answer from ", nameof(check))
        wrong += 1
    end
    println(2 * length(CHECKS) - wrong, " of ", 2 * length(CHECKS), " checks right, have_fma=", have_fma())
    return wrong
end

precompile(main, ())
foreach(check -> precompile(check, (Int,)), CHECKS)
precompile(takes_wide, (Int, Int, Int, Int, Int, Int128))
precompile(on_foreign_thread, (Int,))
# The bodies of tasks have no name to precompile them by.
threads(1)

end
