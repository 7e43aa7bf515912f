"Two ways to put juliair's passes into LLVM.jl's pass builder. Include `LibJuliair.jl` beside this."
module PassBuilders

using LLVM: LLVM, API, NewPMModulePass, NewPMPassBuilder, TargetMachine
using ..LibJuliair: LibJuliair, Handle, JuliairError

"""
A module pass of LLVM.jl's, for `register!` and `add!`, that runs the pipeline text `passes`. If they fail, `run!`
throws a `PassException` that holds the `JuliairError`.
"""
function juliair_pass(
    name::String, passes::String, machine::Union{TargetMachine,Nothing} = nothing,
)::LLVM.NewPMCustomPass
    if startswith(name, "julia")
        throw(ArgumentError("Julia would take `$name` for its own pipeline; choose a name without that prefix"))
    end
    return NewPMModulePass(name, function (mod::LLVM.Module)
        LibJuliair.run_passes(passes, mod.ref, machine === nothing ? C_NULL : machine.ref)
        return true
    end)
end

"""
`run!` for a builder whose pipeline names juliair's passes, such as `"jl-sink-allocs"`, at any level. Julia's names,
such as that of `AllocOptPass()`, still mean Julia's passes. A failure is a `JuliairError` of kind `:Diagnostic`.
"""
function run_with_juliair!(
    builder::NewPMPassBuilder, mod::LLVM.Module, machine::Union{TargetMachine,Nothing} = nothing,
)::Nothing
    # Throws here, and not inside LLVM, if the library does not suit this Julia.
    LibJuliair.with_runtime(identity)
    # juliair also answers to Julia's names, and the first to register a name keeps it.
    julia = cglobal(:jl_register_passbuilder_callbacks)
    for callback in (julia, @cfunction(LibJuliair.register_passes, Cvoid, (Handle,)))
        API.LLVMPassBuilderExtensionsPushRegistrationCallbacks(builder.exts, callback)
    end
    errors = collect_errors(() -> LLVM.run!(builder, mod, machine), LLVM.context(mod))
    isempty(errors) || throw(JuliairError(:Diagnostic, join(errors, "\n")))
    return
end

function record(reported::API.LLVMDiagnosticInfoRef, errors::Handle)::Nothing
    diagnostic = LLVM.DiagnosticInfo(reported)
    severity, message = LLVM.severity(diagnostic), LLVM.message(diagnostic)
    if severity == API.LLVMDSError
        push!((unsafe_pointer_to_objref(errors)::Base.RefValue{Vector{String}})[], message)
    elseif severity == API.LLVMDSWarning
        @warn message
    end
    return
end

"The errors that `context` reports during `action`. LLVM.jl's own handler would throw through the library's frames."
function collect_errors(action::Function, context::LLVM.Context)::Vector{String}
    errors = Ref(String[])
    handler, state = API.LLVMContextGetDiagnosticHandler(context), API.LLVMContextGetDiagnosticContext(context)
    recorder = @cfunction(record, Cvoid, (API.LLVMDiagnosticInfoRef, Handle))
    API.LLVMContextSetDiagnosticHandler(context, recorder, pointer_from_objref(errors))
    try
        GC.@preserve errors action()
    finally
        API.LLVMContextSetDiagnosticHandler(context, handler, state)
    end
    return errors[]
end

end
