# usage: julia measure-allocations.jl DIR
#
# Prints the name, the expectation and the allocated bytes of each case, and writes its unoptimised IR to DIR/NAME.ll.
using InteractiveUtils

include("Allocations/src/Allocations.jl")

# The result is neither boxed, as a returned one would be, nor dropped with the call.
allocated(f::F, arguments::Tuple) where {F} = @allocated Base.donotdelete(f(arguments...))

for (f, arguments, expected) in Allocations.CASES
    allocated(f, arguments())
    println(nameof(f), ' ', expected, ' ', allocated(f, arguments()))
    open(joinpath(ARGS[1], "$(nameof(f)).ll"), "w") do file
        code_llvm(file, f, map(typeof, arguments()); raw = true, dump_module = true, optimize = false)
    end
end
