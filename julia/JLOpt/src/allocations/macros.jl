# The forms that take code. Its outermost operation is judged, on the types of its operands, which are evaluated.

"The call of [`explain`](@ref) for a macro's arguments."
function explaining(context::Module, arguments::Tuple)::Any
    isempty(arguments) && throw(ArgumentError("give a call, as in `@explain f(x)`"))
    options..., code = arguments
    if Meta.isexpr(code, (:call, :do)) && !is_broadcast(code)
        return InteractiveUtils.gen_call_with_extracted_types_and_kwargs(context, :explain, arguments)
    end
    # A field's name, an index and the shape of a broadcast are no types, so they stay in a function of their own.
    operands = Pair{Symbol,Any}[]
    body = operation!(operands, code)
    body isa Expr || throw(ArgumentError("`$code` is no call, broadcast, index or field"))
    f = Expr(:function, :($OPERATION($(first.(operands)...))), Expr(:block, LineNumberNode(0, :none), body))
    keywords = [Expr(:kw, option.args[1], esc(option.args[2])) for option in options]
    types = :(Base.typesof($(esc.(last.(operands))...)))
    return :(explain($(esc(:(let; local $OPERATION; $f; end))), $types; title = $(string(code)), $(keywords...)))
end

is_broadcast(code::Any)::Bool =
    Meta.isexpr(code, :., 2) && Meta.isexpr(code.args[2], :tuple) ||
    Meta.isexpr(code, :call) && code.args[1] isa Symbol && code.args[1] != :.. && startswith(string(code.args[1]), '.')

"Whether `code` means something only inside an index."
has_bound(code::Any)::Bool = code in (:begin, :end) || code isa Expr && code.head != :ref && any(has_bound, code.args)

function operand!(operands::Vector{Pair{Symbol,Any}}, code::Any)::Any
    code isa Union{Number,QuoteNode} && return code
    return first(push!(operands, gensym(:operand) => code)[end])
end

"`code` with a parameter in the place of each operand."
function operation!(operands::Vector{Pair{Symbol,Any}}, code::Any)::Any
    operand(it::Any) = operand!(operands, it)
    fused(it::Any) = is_broadcast(it) ? operation!(operands, it) : operand(it)
    index(it::Any) = !has_bound(it) ? operand(it) : it isa Expr ? Expr(it.head, map(index, it.args)...) : it
    code isa Expr || return operand(code)
    head, parts = code.head, code.args
    if is_broadcast(code)
        head == :call && return Expr(:call, parts[1], map(fused, parts[2:end])...)
        return Expr(:., operand(parts[1]), Expr(:tuple, map(fused, parts[2].args)...))
    elseif head in (:., :ref, Symbol("'"))
        return Expr(head, map(index, parts)...)
    elseif endswith(string(head), '=')
        return Expr(head, operation!(operands, parts[1]), fused(parts[2]))
    end
    return operand(code)
end

"""
    @explain [error_paths=true] [tuned=true] f(x)

Prints each allocation of the call and of all that it calls, with the chain of calls, the type and the reason. The
arguments are evaluated, and the call is not. A broadcast, an index, a field or an assignment to one may stand for it.
[`JLOpt.explain`](@ref) gives the same as values.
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
