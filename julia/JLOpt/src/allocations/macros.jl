# The forms that take a call, whose arguments are evaluated for their types.

# InteractiveUtils fuses a broadcast only for a function whose name starts so.
const code_allocations = explain

explaining(context::Module, arguments::Tuple)::Any =
    InteractiveUtils.gen_call_with_extracted_types_and_kwargs(context, :code_allocations, arguments)

"""
    @explain [error_paths=true] [tuned=true] f(x)

Prints each allocation of the call and of all that it calls, with the chain of calls, the type and the reason. The
arguments are evaluated, and the call is not. [`JLOpt.explain`](@ref) gives the same as values.
"""
macro explain(arguments::Any...)
    return :(println($(explaining(__module__, arguments))))
end

"""
    @test_no_allocations [error_paths=true] [tuned=true] f(x)

A test that passes if the call is proved not to allocate, and else fails with what [`@explain`](@ref) prints.
"""
macro test_no_allocations(arguments::Any...)
    test = Expr(:macrocall, GlobalRef(Test, Symbol("@test")), __source__, :(isempty(allocations)))
    # The function keeps the name `allocations` out of the caller's scope, and in the test's text.
    return :($(esc(:(allocations -> $test)))($(explaining(__module__, arguments))))
end
