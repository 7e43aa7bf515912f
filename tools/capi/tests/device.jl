# usage: julia device.jl LIBJULIAIR
# Checks the passes for device code without GPUCompiler: on kernels generated for a device, and run on this host.

using Random: Xoshiro
using Test

for name in ["DeviceKernels", "HostJit", "LibJuliair", "NativeCode"]
    include("../examples/julia/$name.jl")
end
using .DeviceKernels: Device, KERNELS, SIGNATURE

LibJuliair.load(only(ARGS))

emit(kernel::Function)::Tuple{Ptr{Cvoid},String} =
    NativeCode.emit(kernel, SIGNATURE; boxed = false, params = NativeCode.DEVICE_PARAMS)

allocations(mod::Ptr{Cvoid})::Int = count(r"call .*@julia\.gc_alloc_obj\(", NativeCode.text(mod))

on_device(array::Vector{Int64})::Device = reinterpret(Device, pointer(array))

@testset "$kernel loses the allocations that Julia keeps" for kernel in KERNELS
    xs = rand(Xoshiro(1), -1:1, 1001)
    expected, found = zero(xs), zero(xs)
    run_in_julia() = GC.@preserve xs expected kernel(on_device(expected), on_device(xs), length(xs))
    run_in_julia()
    @test @allocated(run_in_julia()) > 0

    mod, name = emit(kernel)
    @test allocations(mod) > 0
    LibJuliair.run_passes(LibJuliair.DEVICE_PASSES, mod)
    @test allocations(mod) == 0

    LibJuliair.run_passes("jl-drop-runtime,jl-late-gc-cleanup,jl-remove-ni,jl-remove-addrspaces", mod)
    entry = HostJit.with_machine(machine -> HostJit.load(mod, machine, name))
    @ccall $entry(found::Ptr{Int64}, xs::Ptr{Int64}, length(xs)::Int)::Cvoid
    @test found == expected != zero(xs)
end

@testset "a mistake is a typed error" begin
    mod, _ = emit(first(KERNELS))
    @test_throws r"JuliairError \(Pipeline\).*nonsense" LibJuliair.run_passes("nonsense", mod)
    refusal = r"JuliairError \(UnsupportedInput\).*allocates an object"s
    @test_throws refusal LibJuliair.run_passes("jl-drop-runtime", mod)
    @test_throws "JuliairError (Argument): `pass_builder` is null" LibJuliair.register_passes(C_NULL)
end
