# usage: julia --project=PROJECT gpucompiler.jl LIBJULIAIR DIR
# In Julia 1.12: compiles kernels to PTX with GPUCompiler, without and with juliair's passes, and writes it into DIR.
# PROJECT must have GPUCompiler, LLVM and NVPTX_LLVM_Backend_jll, and the library the features llvm18-1 and link-host.

using GPUCompiler, LLVM, NVPTX_LLVM_Backend_jll

include("julia/DeviceKernels.jl")
include("julia/LibJuliair.jl")
include("julia/PassBuilders.jl")

"What GPUCompiler asks of a back-end's runtime. CUDA's driver supplies `malloc`."
module DeviceRuntime
malloc(size::Csize_t)::Ptr{Cvoid} = ccall("extern malloc", llvmcall, Ptr{Cvoid}, (Csize_t,), size)
signal_exception()::Nothing = nothing
report_oom(size::Csize_t)::Nothing = nothing
report_exception(name::Ptr{Cchar})::Nothing = nothing
report_exception_name(name::Ptr{Cchar})::Nothing = nothing
report_exception_frame(index::Cint, func::Ptr{Cchar}, file::Ptr{Cchar}, line::Cint)::Nothing = nothing
end

struct StockParams <: AbstractCompilerParams end
struct JuliairParams <: AbstractCompilerParams end
const Job = CompilerJob{PTXCompilerTarget,<:Union{StockParams,JuliairParams}}

GPUCompiler.runtime_module(::Job)::Module = DeviceRuntime

function GPUCompiler.finish_linked_module!(job::CompilerJob{PTXCompilerTarget,JuliairParams}, mod::LLVM.Module)::Nothing
    @invoke GPUCompiler.finish_linked_module!(job::CompilerJob{PTXCompilerTarget}, mod::LLVM.Module)
    pass = PassBuilders.juliair_pass("remove-allocations", LibJuliair.DEVICE_PASSES)
    @dispose builder = NewPMPassBuilder() begin
        register!(builder, pass)
        add!(builder, pass)
        run!(builder, mod)
    end
    return
end

function job(kernel::Function, params::AbstractCompilerParams)::CompilerJob
    source = methodinstance(typeof(kernel), Tuple{DeviceKernels.SIGNATURE...})
    return CompilerJob(source, CompilerConfig(PTXCompilerTarget(cap = v"7.5", ptx = v"6.3"), params))
end

ptx(kernel::Function, params::AbstractCompilerParams)::String =
    JuliaContext(_ -> first(GPUCompiler.compile(:asm, job(kernel, params))))

"The calls of GPUCompiler's function around `malloc`."
allocations(ptx::String)::Int = count(r"call(\.uni)?\s+\(\w+\),\s+gpu_gc_pool_alloc,", ptx)

describe(ptx::String)::String = "$(allocations(ptx)) allocating calls, $(contains(ptx, "malloc") ? "a" : "no") malloc"

function main(library::String, dir::String)::Nothing
    LibJuliair.load(library)
    println("Julia $VERSION, GPUCompiler $(pkgversion(GPUCompiler)), LLVM.jl $(pkgversion(LLVM))")
    for kernel in DeviceKernels.KERNELS
        stock, ours = ptx(kernel, StockParams()), ptx(kernel, JuliairParams())
        write(joinpath(mkpath(dir), "$kernel.stock.ptx"), stock)
        write(joinpath(dir, "$kernel.juliair.ptx"), ours)
        println("$kernel: $(describe(stock)) with GPUCompiler alone; $(describe(ours)) with juliair")
    end
end

if abspath(PROGRAM_FILE) == @__FILE__
    main(ARGS...)
end
