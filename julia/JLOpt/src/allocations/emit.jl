# Has Julia's code generator put one call, and every method that it reaches, into one unoptimised module.

const Handle = Ptr{Cvoid}
const LLVM = Ref(C_NULL)
const ENTRY = "jlopt_call"
"The function that a macro makes of a broadcast, an index or a field."
const OPERATION = :jlopt_operation
const MOST_ARGUMENTS = 32

# What is judged is a compiled caller, since that may box an argument, or inline a method which Julia does not
# specialise. It has no line, so that its callee's come first, and an effect, so that it gets code.
for count in 0:MOST_ARGUMENTS+1
    arguments = count > MOST_ARGUMENTS ? [:(arguments...)] : [Symbol(:argument, index) for index in 1:count]
    body = Expr(:block, LineNumberNode(0, :none), :(Base.donotdelete()), :(f($(arguments...))))
    @eval $(Expr(:function, :(jlopt_call(f, $(arguments...))), body))
end

"What is known of a module beside its bitcode."
struct Emitted
    "The address of the value that each global stands for, by its symbol."
    constants::Dict{String,Handle}
    "The lowest level at which Julia would optimise one of its methods."
    level::Int
end

"`@ccall` for the LLVM that Julia runs on."
macro llvm(call::Expr)
    name = popfirst!(call.args[1].args)
    pushfirst!(call.args[1].args, Expr(:$, :(llvm_function($(QuoteNode(name))))))
    return esc(:(@ccall $call))
end

function llvm_function(name::Symbol)::Handle
    LLVM[] == C_NULL && (LLVM[] = Libdl.dlopen(string(Base.libllvm_path())))
    return Libdl.dlsym(LLVM[], name)
end

caller_of(@nospecialize(signature::Type), world::UInt)::Core.MethodInstance =
    Core.Compiler.specialize_method(Base._which(Tuple{typeof(jlopt_call),signature.parameters...}; world))

"Calls one of the compiler's functions in the world in which it is compiled."
compiler(f::Function, arguments::Any...)::Any =
    Base.invoke_in_world(unsafe_load(cglobal(:jl_typeinf_world, UInt)), f, arguments...)

"Writes the bitcode of `caller` and its callees to `path`."
function emit(caller::Core.MethodInstance, world::UInt, path::String)::Emitted
    native = create_native(Any[caller], world)
    owner = @ccall jl_get_llvm_module(native::Handle)::Handle
    try
        return with_module(owner) do mod
            emitted = Emitted(constants(native, mod), lowest_level(mod))
            keep_only_entry(mod)
            failed = @llvm LLVMWriteBitcodeToFile(mod::Handle, path::Cstring)::Cint
            failed == 0 || throw(JLOptError("cannot write $path"))
            return emitted
        end
    finally
        # Julia has no function that frees its result, which starts with the module.
        owner == native && @llvm LLVMOrcDisposeThreadSafeModule(owner::Handle)::Cvoid
    end
end

function create_native(instances::Vector{Any}, world::UInt)::Handle
    line_tables = Cint(2)
    parameters = Ref(Base.CodegenParams(debug_info_kind = line_tables))
    @static if VERSION >= v"1.12-"
        sources = compiler(Core.Compiler.typeinf_ext_toplevel, instances, [world], Core.Compiler.TRIM_NO)
        return @ccall jl_emit_native(sources::Any, C_NULL::Handle, parameters::Ptr{Base.CodegenParams}, 0::Cint)::Handle
    else
        # As for an image, C functions and types get names and not addresses.
        keeps_linkage, is_imaging, links_images = true, true, false
        return @ccall jl_create_native(
            instances::Any, C_NULL::Handle, parameters::Ptr{Base.CodegenParams},
            keeps_linkage::Cint, is_imaging::Cint, links_images::Cint, world::Csize_t)::Handle
    end
end

function run_on_module(state::Any, mod::Handle)::Handle
    try
        state[2] = state[1](mod)
    catch error
        # To unwind through LLVM would leave the lock held.
        state[3] = error
    end
    return C_NULL
end

"Calls `work` on a module under the lock of its context, which the JIT may share."
function with_module(work::Function, owner::Handle)::Any
    state = Any[work, nothing, nothing]
    callback = @cfunction(run_on_module, Handle, (Any, Handle))
    @llvm LLVMOrcThreadSafeModuleWithModuleDo(owner::Handle, callback::Handle, state::Any)::Handle
    state[3] === nothing || throw(state[3])
    return state[2]
end

function listed(first::Handle, next::Symbol)::Vector{Handle}
    values = Handle[]
    while first != C_NULL
        push!(values, first)
        first = ccall(llvm_function(next), Handle, (Handle,), first)
    end
    return values
end

variables(mod::Handle)::Vector{Handle} = listed(@llvm(LLVMGetFirstGlobal(mod::Handle)::Handle), :LLVMGetNextGlobal)

definitions(mod::Handle)::Vector{Handle} =
    filter(listed(@llvm(LLVMGetFirstFunction(mod::Handle)::Handle), :LLVMGetNextFunction)) do f
        @llvm(LLVMIsDeclaration(f::Handle)::Cint) == 0
    end

function symbol_of(value::Handle)::String
    size = Ref{Csize_t}()
    return unsafe_string(@llvm(LLVMGetValueName2(value::Handle, size::Ptr{Csize_t})::Ptr{UInt8}), size[])
end

"Lets the pipeline delete what only dynamic dispatch would call."
function keep_only_entry(mod::Handle)::Nothing
    external, internal = 0, 8
    has_entry = false
    for f in definitions(mod)
        is_entry = occursin(Regex("^(julia|japi[13])_$(ENTRY)_[0-9]+\$"), symbol_of(f))
        @llvm LLVMSetLinkage(f::Handle, (is_entry ? external : internal)::Cint)::Cvoid
        has_entry |= is_entry
    end
    has_entry || throw(JLOptError("Julia cannot compile this call"))
    return nothing
end

"A module of Julia's may lower the level with `Base.Experimental.@optlevel`, and fewer allocations are then removed."
function lowest_level(mod::Handle)::Int
    key, of_function, size = "julia-optimization-level", -1, Ref{Cuint}()
    level = Int(Base.JLOptions().opt_level)
    for f in definitions(mod)
        own = @llvm LLVMGetStringAttributeAtIndex(f::Handle, of_function::Cint, key::Cstring, sizeof(key)::Cuint)::Handle
        own == C_NULL && continue
        digits = @llvm LLVMGetStringAttributeValue(own::Handle, size::Ptr{Cuint})::Ptr{UInt8}
        level = min(level, parse(Int, unsafe_string(digits, size[])))
    end
    return level
end

@static if VERSION >= v"1.12-"
    # Each such global starts as `inttoptr` of the address.
    function constants(::Handle, mod::Handle)::Dict{String,Handle}
        addresses = Dict{String,Handle}()
        for variable in variables(mod)
            initial = @llvm LLVMGetInitializer(variable::Handle)::Handle
            (initial == C_NULL || @llvm(LLVMIsAConstantExpr(initial::Handle)::Handle) == C_NULL) && continue
            number = @llvm LLVMIsAConstantInt(@llvm(LLVMGetOperand(initial::Handle, 0::Cuint)::Handle)::Handle)::Handle
            number == C_NULL && continue
            addresses[symbol_of(variable)] = @llvm LLVMConstIntGetZExtValue(number::Handle)::UInt64
        end
        return addresses
    end
else
    # A function gives the addresses, but their globals are only in the field `jl_sysimg_gvars` of
    # `jl_native_code_desc_t`. That vector follows a module and another vector, of three words each.
    function constants(native::Handle, mod::Handle)::Dict{String,Handle}
        all = variables(mod)
        addresses = zeros(UInt, length(all) + 1)
        # An `arraylist_t` is a length, a capacity and the items.
        list = UInt[0, length(addresses), pointer(addresses)]
        GC.@preserve addresses @ccall jl_get_llvm_gvs(native::Handle, list::Ptr{UInt})::Cvoid
        start, stop = (unsafe_load(Ptr{Ptr{Handle}}(native), word) for word in 7:8)
        globals = stop - start == list[1] * sizeof(Handle) ? [unsafe_load(start, i) for i in 1:list[1]] : Handle[]
        return issubset(globals, all) ? Dict(zip(map(symbol_of, globals), map(Handle, addresses))) : Dict()
    end
end
