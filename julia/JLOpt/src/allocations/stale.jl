# Machine code that Julia goes on running, although it would now compile better. That is so after a method is deleted, and
# on 1.10 after a name is defined that was not when its user was compiled. Only the machine code is left to tell.

"A finding for each method that `caller` reaches whose machine code looks up more at run time than new code would."
function stale_code(caller::Core.MethodInstance, world::UInt)::Vector{Finding}
    findings, seen, pending = Finding[], Set([caller]), [caller => Frame[]]
    # The list grows meanwhile.
    for (instance, frames) in pending
        running = running_code(instance, world)
        running !== nothing && is_from_image(running) && continue
        statements = fresh_statements(instance, world)
        if running !== nothing && !isempty(frames) && looks_up_more(machine_code(instance, world), statements)
            reason = "it dispatches at run time, as it was compiled when less was known. Define the method again"
            subject = "the code that Julia has for `$(instance.def.name)`"
            push!(findings, Finding(:stale_code, nothing, subject, reason, frames, false))
        end
        for statement in filter(it -> Meta.isexpr(it, (:invoke, :invoke_modify)), statements)
            callee = statement.args[1] isa Core.CodeInstance ? statement.args[1].def : statement.args[1]
            callee isa Core.MethodInstance && !(callee in seen) || continue
            push!(seen, callee)
            push!(pending, callee => [frames; Frame(string(callee.def.name), string(callee.def.file), callee.def.line)])
        end
    end
    return findings
end

function running_code(instance::Core.MethodInstance, world::UInt)::Union{Core.CodeInstance,Nothing}
    code = isdefined(instance, :cache) ? instance.cache : nothing
    while code !== nothing && !(code.min_world <= world <= code.max_world && code.specptr != C_NULL)
        code = isdefined(code, :next) ? code.next : nothing
    end
    return code
end

function is_from_image(code::Core.CodeInstance)::Bool
    flags = Base.fieldindex(Core.CodeInstance, VERSION >= v"1.12-" ? :specsigflags : :isspecsig)
    return unsafe_load(Ptr{UInt8}(pointer_from_objref(code)) + fieldoffset(Core.CodeInstance, flags)) & 0b100 != 0
end

function fresh_statements(instance::Core.MethodInstance, world::UInt)::Vector{Any}
    interpreter = Core.Compiler.NativeInterpreter(world)
    @static if VERSION >= v"1.12-"
        source = compiler(Core.Compiler.typeinf_code, interpreter, instance, true)
    else
        source, _ = compiler(Core.Compiler.typeinf_code, interpreter, instance.def, instance.specTypes, instance.sparam_vals, true)
    end
    return source isa Core.CodeInfo ? source.code : []
end

machine_code(instance::Core.MethodInstance, world::UInt)::String = @ccall jl_dump_method_asm(
    instance::Any, world::UInt, false::Bool, false::Bool, "att"::Cstring, "none"::Cstring, false::Bool)::Ref{String}

looks_up_more(assembly::String, statements::Vector{Any})::Bool =
    count("jl_apply_generic", assembly) > count(is_dispatch, statements) ||
    count("jl_get_binding_or_error", assembly) > sum(undefined_names, statements; init = 0)

function is_dispatch(@nospecialize(statement::Any))::Bool
    Meta.isexpr(statement, :call) || return false
    f = statement.args[1]
    f isa GlobalRef && isdefined(f.mod, f.name) && isconst(f.mod, f.name) && (f = getglobal(f.mod, f.name))
    return !((f isa QuoteNode ? f.value : f) isa Core.Builtin)
end

function undefined_names(@nospecialize(code::Any))::Int
    code isa Expr && return sum(undefined_names, code.args; init = 0)
    return code isa GlobalRef && !isdefined(code.mod, code.name)
end
