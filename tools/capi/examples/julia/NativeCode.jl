"Asks Julia 1.12's code generator for one unoptimised module with a method and all that it calls."
module NativeCode

const Handle = Ptr{Cvoid}
const libllvm = string(Base.libllvm_path())
const EXTERNAL_LINKAGE, INTERNAL_LINKAGE = 0, 8
"What `jl_get_function_id` gives in place of a wrapper when the method's own function takes boxed arguments."
const NEEDS_NO_WRAPPER = -1

"Code for a device has no task, so neither a GC stack to be passed nor a collector to poll for."
const DEVICE_PARAMS = Base.CodegenParams(;
    gcstack_arg = false, safepoint_on_entry = false, force_emit_all = true, debug_info_kind = Cint(2))

"""
The `LLVMModuleRef` of the method of `f` for `types`, and the name of its one external function. That takes boxed
arguments as `(f, arguments, count)` if `boxed`, and otherwise has the method's own signature. Julia owns the module,
and has no way to free it.
"""
function emit(
    f::Function, types::Tuple; boxed::Bool, params::Base.CodegenParams = Base.CodegenParams(force_emit_all = true),
)::Tuple{Handle,String}
    instance = Base.method_instance(f, types)
    instance === nothing && throw(MethodError(f, Tuple{types...}))
    # Each code instance that the method can reach without dynamic dispatch, followed by its source.
    reached = Base.Compiler.typeinf_ext_toplevel(Any[instance], [Base.get_world_counter()], Base.Compiler.TRIM_NO)
    code = first(item for item in reached if item isa Core.CodeInstance && item.def === instance)
    links_to_images = false
    native = @ccall jl_emit_native(
        reached::Any, C_NULL::Handle, params::Ref{Base.CodegenParams}, links_to_images::Cint)::Handle

    wrapper, specialized = Ref{Int32}(0), Ref{Int32}(0)
    @ccall jl_get_function_id(native::Handle, code::Any, wrapper::Ptr{Int32}, specialized::Ptr{Int32})::Cvoid
    id = boxed && wrapper[] != NEEDS_NO_WRAPPER ? wrapper[] : specialized[]
    id > 0 || throw(ArgumentError("Julia has no plain entry point for $instance; give concrete types"))
    entry = @ccall jl_get_llvm_function(native::Handle, (id - 1)::UInt32)::Handle
    mod = @ccall libllvm.LLVMGetGlobalParent(entry::Handle)::Handle
    hide_all_but(entry, mod)
    return mod, unsafe_string(@ccall libllvm.LLVMGetValueName(entry::Handle)::Cstring)
end

"Lets unused copies go, and keeps the names of two modules from clashing in the JIT."
function hide_all_but(entry::Handle, mod::Handle)::Nothing
    func = @ccall libllvm.LLVMGetFirstFunction(mod::Handle)::Handle
    while func != C_NULL
        if iszero(@ccall libllvm.LLVMIsDeclaration(func::Handle)::Cint)
            linkage = func == entry ? EXTERNAL_LINKAGE : INTERNAL_LINKAGE
            @ccall libllvm.LLVMSetLinkage(func::Handle, linkage::Cint)::Cvoid
        end
        func = @ccall libllvm.LLVMGetNextFunction(func::Handle)::Handle
    end
end

"A module as text."
function text(mod::Handle)::String
    printed = @ccall libllvm.LLVMPrintModuleToString(mod::Handle)::Cstring
    result = unsafe_string(printed)
    @ccall libllvm.LLVMDisposeMessage(printed::Cstring)::Cvoid
    return result
end

end
