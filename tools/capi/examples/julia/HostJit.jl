"Compiles a lowered module for this host, and links it into the process through Julia's JIT."
module HostJit

const Handle = Ptr{Cvoid}
const libllvm = string(Base.libllvm_path())

"Throws the error that a function of LLVM or the JIT returned, if any."
check_llvm(failure::Handle)::Nothing =
    failure == C_NULL ? nothing : error(unsafe_string(@ccall libllvm.LLVMGetErrorMessage(failure::Handle)::Cstring))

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

"Calls `use` with an `LLVMTargetMachineRef` of this host."
function with_machine(use::Function)::Any
    machine = host_machine()
    try
        return use(machine)
    finally
        @ccall libllvm.LLVMDisposeTargetMachine(machine::Handle)::Cvoid
    end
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

end
