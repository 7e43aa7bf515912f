# usage: julia kernels.jl dump DIR        writes each kernel's unoptimised IR as DIR/NAME.ll
#        julia kernels.jl check LIBRARY   compares the kernels in a host library with Julia's own results
using InteractiveUtils, Libdl, Random

include("../../tools/capi/examples/julia/NativeCode.jl")

"A pointer to a device's global memory."
const Device{T} = Core.LLVMPtr{T,1}

for (T, ty) in (Int64 => "i64", Float32 => "float")
    address = "%address = getelementptr inbounds $ty, ptr addrspace(1) %0, i64 %1"
    load = "$address \n %value = load $ty, ptr addrspace(1) %address, align $(sizeof(T)) \n ret $ty %value"
    store = "$address \n store $ty %2, ptr addrspace(1) %address, align $(sizeof(T)) \n ret void"
    @eval @inline load(p::Device{$T}, i::Int)::$T = Base.llvmcall($load, $T, Tuple{Device{$T},Int}, p, i - 1)
    @eval @inline store!(p::Device{$T}, i::Int, x::$T)::Nothing =
        Base.llvmcall($store, Nothing, Tuple{Device{$T},Int,$T}, p, i - 1, x)
end

"Passed by reference."
struct Affine
    scale::Int64
    shift::Int64
end

"Arithmetic on arrays."
function add_scaled(out::Device{T}, xs::Device{T}, map::Affine, n::Int)::Nothing where {T}
    for i in 1:n
        store!(out, i, load(out, i) + (map.scale % Int16) * load(xs, i))
    end
end

"A struct that is passed by reference."
function transform(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    for i in 1:n
        store!(out, i, map.scale * load(xs, i) + map.shift)
    end
end

"A temporary whose address is taken, so that Julia leaves its allocation to alloc-opt."
function prefix_sums(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    total = Ref(map.shift)
    for i in 1:n
        GC.@preserve total unsafe_store!(Base.unsafe_convert(Ptr{Int64}, total), total[] + load(xs, i))
        store!(out, i, total[])
    end
end

"A temporary that is indexed at run time, so that it stays on the stack."
function count_classes(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    counts = Ref((0, 0, 0, 0))
    GC.@preserve counts for i in 1:n
        count = Ptr{Int64}(pointer_from_objref(counts)) + 8 * (load(xs, i) & 3)
        unsafe_store!(count, unsafe_load(count) + map.scale)
        store!(out, i, unsafe_load(count))
    end
end

mutable struct Run
    class::Int64
    length::Int64
end

"A temporary that the loop sometimes replaces, which only sinking removes."
function run_lengths(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    run = Run(0, 0)
    for i in 1:n
        class = load(xs, i) & 1
        if class != run.class
            run = Run(class, 0)
        end
        store!(out, i, run.length += 1)
    end
end

@noinline function add!(total::Base.RefValue{Int64}, x::Int64)::Nothing
    total[] += x
    return
end

"A `Ref` that is passed to a function which is not inlined."
function running_sums(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    total = Ref(0)
    for i in 1:n
        add!(total, load(xs, i))
        store!(out, i, total[])
    end
end

"Tests the types of objects whose addresses are in `xs`."
function unbox_integers(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    for i in 1:n
        object = unsafe_pointer_to_objref(Ptr{Cvoid}(load(xs, i) % UInt))
        store!(out, i, object isa Int64 ? object : map.shift)
    end
end

const OBJECTS = Any[7, 2.5, "text", 1 << 40, UInt64(3)]

"What a kernel is given as `xs`."
input(::Function, ::Type{T}, n::Int) where {T} = rand(Xoshiro(1), T, n)::Vector{T}
input(::typeof(unbox_integers), ::Type{Int64}, n::Int)::Vector{Int64} =
    GC.@preserve OBJECTS [unsafe_load(Ptr{Int64}(pointer(OBJECTS)), i) for i in rand(Xoshiro(1), eachindex(OBJECTS), n)]

"Cannot run on a device."
function needs_runtime(out::Device{Int64}, xs::Device{Int64}, map::Affine, n::Int)::Nothing
    n < 0 && throw(DomainError(n))
    println(load(xs, 1))
end

const KERNELS = [
    ("add_scaled", add_scaled, Int64),
    ("add_scaled_floats", add_scaled, Float32),
    ("transform", transform, Int64),
    ("prefix_sums", prefix_sums, Int64),
    ("count_classes", count_classes, Int64),
    ("run_lengths", run_lengths, Int64),
    ("running_sums", running_sums, Int64),
    ("unbox_integers", unbox_integers, Int64),
]
"`code_llvm` would only declare what these call."
const CALLERS = [running_sums]

function dump(dir::String)::Nothing
    params = Base.CodegenParams(gcstack_arg=false, safepoint_on_entry=false, debug_info_kind=Cint(2))
    for (name, kernel, T) in [KERNELS; ("needs_runtime", needs_runtime, Int64)]
        open(joinpath(dir, "$name.ll"), "w") do io
            types = (Device{T}, Device{T}, Affine, Int)
            if kernel in CALLERS
                mod, _ = NativeCode.emit(kernel, types; boxed=false, params=NativeCode.DEVICE_PARAMS)
                write(io, NativeCode.text(mod))
            else
                code_llvm(io, kernel, types; raw=true, dump_module=true, optimize=false, params)
            end
        end
    end
end

function check(library::String)::Nothing
    map, n = Affine(-7, 1000), 1001
    for (name, kernel, T) in KERNELS
        xs, initial = input(kernel, T, n), rand(Xoshiro(2), T, n)
        expected, found = copy(initial), copy(initial)
        on_device(array::Vector) = reinterpret(Device{T}, pointer(array))
        GC.@preserve xs expected kernel(on_device(expected), on_device(xs), map, n)
        compiled = dlsym(dlopen(library), name)
        @ccall $compiled(found::Ptr{Cvoid}, xs::Ptr{Cvoid}, map::Ref{Affine}, n::Int)::Cvoid
        found == expected != initial || error("$name does not give Julia's results")
        println("$name gives Julia's results")
    end
end

Dict("dump" => dump, "check" => check)[ARGS[1]](ARGS[2])
