"The C API of `juliair.h`, for the Julia that runs this. The library must be built with `llvm18-1` and `link-host`."
module LibJuliair

using Libdl: RTLD_GLOBAL, RTLD_NOW, dlopen

const Handle = Ptr{Cvoid}

"""
The passes that remove device allocations, for Julia's unoptimised IR with its callees. They lower nothing and ask
nothing of the target, so a device's own pipeline can follow.
"""
const DEVICE_PASSES =
    "function(jl-propagate-addrspaces,dce,simplifycfg,jl-protect-objects,sroa,instcombine,jl-alloc-opt)," *
    "jl-specialize,function(jl-sink-allocs,adce),globaldce"

"What the library refused. `kind` is the result of `juliair_error_kind`, such as `:Pipeline`."
struct JuliairError <: Exception
    kind::Symbol
    message::String
end

Base.showerror(io::IO, error::JuliairError)::Nothing = print(io, "JuliairError (", error.kind, "): ", error.message)

global library::String

"Loads `libjuliair` from `path`. Call this first."
function load(path::AbstractString)::Nothing
    # The library takes LLVM's symbols from whatever the process has made global.
    dlopen(Base.libllvm_path(), RTLD_GLOBAL)
    dlopen(abspath(path), RTLD_NOW)
    global library = abspath(path)
    return
end

"Throws the error that a function of the library returned, if any."
function check(failure::Handle)::Nothing
    failure == C_NULL && return
    kind = Symbol(unsafe_string(@ccall library.juliair_error_kind(failure::Handle)::Cstring))
    message = unsafe_string(@ccall library.juliair_error_message(failure::Handle)::Cstring)
    @ccall library.juliair_error_free(failure::Handle)::Cvoid
    throw(JuliairError(kind, message))
end

"Calls `use` with this process's `JuliairRuntime *`: its version, and the place of its tasks' GC stacks."
function with_runtime(use::Function)::Any
    result = Ref{Handle}()
    check(@ccall library.juliair_runtime_new(string(VERSION)::Cstring, result::Ptr{Handle})::Handle)
    runtime, offset = result[], string(unsafe_load(cglobal(:jl_tls_offset, Int)))
    try
        check(@ccall library.juliair_runtime_set_fact(runtime::Handle, "tls_offset"::Cstring, offset::Cstring)::Handle)
        return use(runtime)
    finally
        @ccall library.juliair_runtime_free(runtime::Handle)::Cvoid
    end
end

"Runs pipeline text on an `LLVMModuleRef`, with an `LLVMTargetMachineRef` or without."
function run_passes(passes::String, mod::Ptr, machine::Ptr = C_NULL)::Nothing
    with_runtime() do runtime::Handle
        check(@ccall library.juliair_run(runtime::Handle, passes::Cstring, mod::Handle, machine::Handle)::Handle)
    end
end

"Runs Julia's pipeline with `options`, such as `level=2;tuned`."
function optimize(options::String, mod::Ptr, machine::Ptr)::Nothing
    with_runtime() do runtime::Handle
        check(@ccall library.juliair_optimize(runtime::Handle, options::Cstring, mod::Handle, machine::Handle)::Handle)
    end
end

"Lets the pipeline text of an `llvm::PassBuilder *` name the library's passes."
function register_passes(builder::Handle)::Nothing
    with_runtime() do runtime::Handle
        check(@ccall library.juliair_register_passes(runtime::Handle, builder::Handle)::Handle)
    end
end

end
