# usage: julia in_julia.jl LIBJULIAIR
# In Julia 1.12: takes modules fresh from the code generator through juliair's pipeline, and runs the results in this
# process. The library must be built with the features llvm18-1 and link-host.

include("julia/HostJit.jl")
include("julia/LibJuliair.jl")
include("julia/NativeCode.jl")

LibJuliair.load(only(ARGS))

"""
A function that runs the method of `f` for `types`, and the methods that it calls, as juliair optimises them. A dynamic
call goes to Julia's own code. The result does not follow later definitions of methods.
"""
function compile(f::Function, types::Tuple; options::String = "level=2")::Function
    mod, name = NativeCode.emit(f, types; boxed = true)
    entry = HostJit.with_machine() do machine::Ptr{Cvoid}
        LibJuliair.optimize(options, mod, machine)
        HostJit.load(mod, machine, name)
    end
    return function (arguments...)
        # The compiled code trusts its caller.
        arguments isa Tuple{types...} || throw(MethodError(f, arguments))
        return @ccall $entry(f::Any, Any[arguments...]::Ptr{Any}, length(arguments)::UInt32)::Any
    end
end

mutable struct Cell
    value::Int
    next::Union{Cell,Nothing}
end

"Sums a list whose cells are made between collections, so it needs roots and write barriers."
function sum_of_list(count::Int)::Int
    head = last = Cell(0, nothing)
    for value in 1:count
        value % 100 == 0 && GC.gc(false)
        last = last.next = Cell(value, nothing)
    end
    total, cell = 0, head
    while cell !== nothing
        total += cell.value
        cell = cell.next
    end
    return total
end

"Calls the method that throws a `BoundsError`."
element(v::Vector{Int}, i::Int)::Int = v[i]

@noinline fibonacci(n::Int)::Int = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)

"Calls a recursive method, and one of Base's that grows an array, and catches what a third throws."
function fibonaccis(v::Vector{Int}, count::Int)::Vector{Int}
    results = Int[]
    for i in 1:count
        push!(results, try fibonacci(element(v, i)) catch; -1 end)
    end
    return results
end

"Dispatches at run time."
doubled(values::Vector{Any}, i::Int)::Any = 2 * values[i]

"What a call returns, or the `BoundsError` that it throws, in a form that can be compared."
function outcome(f::Function, arguments::Tuple)::Any
    try
        return f(arguments...)
    catch thrown
        thrown isa BoundsError || rethrow()
        return (BoundsError, thrown.a, thrown.i)
    end
end

const CALLS = [
    sum_of_list => [(2000,)],
    element => [([10, 20, 30], 2), ([10, 20, 30], 4)],
    fibonaccis => [([10, 20], 3)],
    doubled => [(Any[1, 2.5], 2), (Any[1, 2.5], 0)],
]

for options in ["level=0", "level=1", "level=2", "level=3", "level=2;tuned"], (f, calls) in CALLS
    compiled = compile(f, typeof.(first(calls)); options)
    for arguments in calls
        found, expected = outcome(compiled, arguments), outcome(f, arguments)
        found == expected || error("with $options, $f$arguments gives $found, and not $expected")
        println("$options: $f$arguments gives $found")
    end
end
