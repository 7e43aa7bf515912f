# usage: julia --project=PROJECT gpucompiler.jl LIBJULIAIR DIR
# Runs the example for GPUCompiler, checks the PTX that it writes into DIR, and tries both ways into LLVM.jl's builder.

using LLVM.Interop: AllocOptPass, RemoveNIPass
using Test

include("../examples/gpucompiler.jl")
using .PassBuilders: juliair_pass, run_with_juliair!

const LIBRARY, DIR = ARGS
main(LIBRARY, DIR)

"Calls `use` with a new builder and a kernel's unoptimised module."
function with_builder(use::Function, kernel::Function)::Any
    stock = job(kernel, StockParams())
    config = CompilerConfig(stock.config; optimize = false, cleanup = false, validate = false)
    JuliaContext() do _
        mod, _ = GPUCompiler.compile(:llvm, CompilerJob(stock; config))
        @dispose builder = NewPMPassBuilder() begin
            use(builder, mod)
        end
    end
end

allocates(mod::LLVM.Module)::Bool = contains(string(mod), r"call .*@julia\.gc_alloc_obj\(")

@testset "GPUCompiler and LLVM.jl" begin
    @testset "$kernel loses its malloc" for kernel in DeviceKernels.KERNELS
        stock, ours = (read(joinpath(DIR, "$kernel.$route.ptx"), String) for route in ("stock", "juliair"))
        @test allocations(stock) > 0 && contains(stock, "malloc")
        @test contains(ours, ".entry") && !contains(ours, "malloc")
    end

    @testset "names in a builder's own pipeline" begin
        for (last, keeps) in (AllocOptPass() => true, "jl-sink-allocs" => false)
            with_builder(DeviceKernels.run_lengths) do builder, mod
                add!(builder, NewPMFunctionPassManager()) do functions
                    foreach(pass -> add!(functions, pass), [SimplifyCFGPass(), SROAPass(), InstCombinePass(), last])
                end
                run_with_juliair!(builder, mod)
                @test allocates(mod) == keeps
            end
        end
    end

    @testset "errors" begin
        with_builder(DeviceKernels.running_sums) do builder, mod
            handler = LLVM.API.LLVMContextGetDiagnosticHandler(context(mod))
            add!(builder, "jl-drop-runtime")
            add!(builder, RemoveNIPass())
            @test contains(string(datalayout(mod)), "-ni:")
            @test_throws r"JuliairError \(Diagnostic\).*allocates an object"s run_with_juliair!(builder, mod)
            @test LLVM.API.LLVMContextGetDiagnosticHandler(context(mod)) == handler
            # juliair's pass of this name would not have run after an error.
            @test !contains(string(datalayout(mod)), "-ni:")
        end
        with_builder(DeviceKernels.running_sums) do builder, mod
            pass = juliair_pass("mistaken", "nonsense")
            register!(builder, pass)
            add!(builder, pass)
            @test_throws r"PassException.*JuliairError \(Pipeline\)"s run!(builder, mod)
        end
        @test_throws ArgumentError juliair_pass("juliair", "verify")
    end
end
