# usage: julia in_julia.jl LIBJULIAIR
# In Julia 1.12: takes a module fresh from the code generator through juliair's pipeline, and runs the result in this
# process. The library must be built with the features llvm18-1 and link-host.

using Libdl: RTLD_GLOBAL, RTLD_NOW, dlopen

const Handle = Ptr{Cvoid}
const libllvm = string(Base.libllvm_path())
const libjuliair = abspath(only(ARGS))

# The library takes LLVM's symbols from whatever the process has made global.
dlopen(libllvm, RTLD_GLOBAL)
dlopen(libjuliair, RTLD_NOW)

"Throws the error that a function of juliair returned, if any."
function check(failure::Handle)::Nothing
    failure == C_NULL && return
    message = unsafe_string(@ccall libjuliair.juliair_error_message(failure::Handle)::Cstring)
    @ccall libjuliair.juliair_error_free(failure::Handle)::Cvoid
    error(message)
end

"Throws the error that a function of LLVM or the JIT returned, if any."
check_llvm(failure::Handle)::Nothing =
    failure == C_NULL ? nothing : error(unsafe_string(@ccall libllvm.LLVMGetErrorMessage(failure::Handle)::Cstring))

"This process's runtime, with the place of its tasks' GC stacks."
function this_runtime()::Handle
    runtime = Ref{Handle}()
    check(@ccall libjuliair.juliair_runtime_new(string(VERSION)::Cstring, runtime::Ptr{Handle})::Handle)
    offset = string(unsafe_load(cglobal(:jl_tls_offset, Int)))
    check(@ccall libjuliair.juliair_runtime_set_fact(runtime[]::Handle, "tls_offset"::Cstring, offset::Cstring)::Handle)
    return runtime[]
end

function host_machine()::Handle
    triple = @ccall JLJITGetTripleString((@ccall JLJITGetJuliaOJIT()::Handle)::Handle)::Cstring
    target, problem = Ref{Handle}(), Ref{Cstring}()
    failed = @ccall libllvm.LLVMGetTargetFromTriple(triple::Cstring, target::Ptr{Handle}, problem::Ptr{Cstring})::Cint
    failed == 0 || error(unsafe_string(problem[]))
    cpu = @ccall libllvm.LLVMGetHostCPUName()::Cstring
    features = @ccall libllvm.LLVMGetHostCPUFeatures()::Cstring
    default_level, static_relocation, large_model = 2, 1, 6
    return @ccall libllvm.LLVMCreateTargetMachine(
        target[]::Handle, triple::Cstring, cpu::Cstring, features::Cstring,
        default_level::Cint, static_relocation::Cint, large_model::Cint)::Handle
end

"The unoptimised module of a method, its owner, and the name of its entry point that takes boxed arguments."
function generate(f::Function, types::Tuple)::Tuple{Handle,Handle,String}
    instance = Base.method_instance(f, types)
    source = Base.Compiler.typeinf_code(Base.Compiler.NativeInterpreter(), instance, true)
    result = Ref{NTuple{2,Handle}}()
    wrapper, optimize = true, false
    @ccall jl_get_llvmf_defn(
        result::Ptr{Cvoid}, instance::Any, source::Any, wrapper::Bool, optimize::Bool,
        Base.CodegenParams()::Base.CodegenParams)::Cvoid
    owner, entry = result[]
    entry == C_NULL && error("Julia cannot compile $instance")
    name = unsafe_string(@ccall libllvm.LLVMGetValueName(entry::Handle)::Cstring)
    return (@ccall libllvm.LLVMGetGlobalParent(entry::Handle)::Handle), owner, name
end

"Compiles a lowered module, hands it to Julia's JIT, and returns the address of one of its functions."
function load(mod::Handle, machine::Handle, name::String)::Handle
    object, problem, object_file = Ref{Handle}(), Ref{Cstring}(), 1
    failed = @ccall libllvm.LLVMTargetMachineEmitToMemoryBuffer(
        machine::Handle, mod::Handle, object_file::Cint, problem::Ptr{Cstring}, object::Ptr{Handle})::Cint
    failed == 0 || error(unsafe_string(problem[]))
    jit = @ccall JLJITGetJuliaOJIT()::Handle
    library = @ccall JLJITGetExternalJITDylib(jit::Handle)::Handle
    check_llvm(@ccall JLJITAddObjectFile(jit::Handle, library::Handle, object[]::Handle)::Handle)
    address = Ref{Handle}()
    check_llvm(@ccall JLJITLookup(jit::Handle, address::Ptr{Handle}, name::Cstring, true::Cint)::Handle)
    return address[]
end

"""
A function that runs the method of `f` for `types` as juliair optimises it. The method may call Julia's runtime, and
other methods only if they are inlined.
"""
function compile(f::Function, types::Tuple; options::String = "level=2")::Function
    runtime, machine = this_runtime(), host_machine()
    mod, owner, name = generate(f, types)
    entry = try
        check(@ccall libjuliair.juliair_optimize(runtime::Handle, options::Cstring, mod::Handle, machine::Handle)::Handle)
        load(mod, machine, name)
    finally
        @ccall libllvm.LLVMOrcDisposeThreadSafeModule(owner::Handle)::Cvoid
        @ccall libllvm.LLVMDisposeTargetMachine(machine::Handle)::Cvoid
        @ccall libjuliair.juliair_runtime_free(runtime::Handle)::Cvoid
    end
    return (arguments...) -> @ccall $entry(f::Any, Any[arguments...]::Ptr{Any}, length(arguments)::UInt32)::Any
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

for level in 0:3
    total = compile(sum_of_list, (Int,); options = "level=$level")(2000)
    total == sum(1:2000) || error("level $level computed $total")
    println("level $level: sum_of_list(2000) = $total")
end
