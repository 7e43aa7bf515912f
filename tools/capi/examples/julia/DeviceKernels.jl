"Kernels whose allocations Julia's own passes keep. Each reads `xs[1:n]` and writes `out[1:n]`."
module DeviceKernels

"A pointer to a device's global memory."
const Device = Core.LLVMPtr{Int64,1}
const SIGNATURE = (Device, Device, Int)

const ADDRESS = "%address = getelementptr inbounds i64, ptr addrspace(1) %0, i64 %1"
const LOAD = "$ADDRESS \n %value = load i64, ptr addrspace(1) %address, align 8 \n ret i64 %value"
const STORE = "$ADDRESS \n store i64 %2, ptr addrspace(1) %address, align 8 \n ret void"

@inline load(p::Device, i::Int)::Int64 = Base.llvmcall(LOAD, Int64, Tuple{Device,Int}, p, i - 1)
@inline store!(p::Device, i::Int, x::Int64)::Nothing =
    Base.llvmcall(STORE, Nothing, Tuple{Device,Int,Int64}, p, i - 1, x)

mutable struct Run
    value::Int64
    length::Int64
end

"A mutable temporary that the loop sometimes replaces."
function run_lengths(out::Device, xs::Device, n::Int)::Nothing
    run = Run(0, 0)
    for i in 1:n
        x = load(xs, i)
        if x != run.value
            run = Run(x, 0)
        end
        run.length += 1
        store!(out, i, run.length)
    end
end

@noinline function add!(total::Base.RefValue{Int64}, x::Int64)::Nothing
    total[] += x
    return
end

"A `Ref` that is passed to a function which is not inlined."
function running_sums(out::Device, xs::Device, n::Int)::Nothing
    total = Ref(0)
    for i in 1:n
        add!(total, load(xs, i))
        store!(out, i, total[])
    end
end

const KERNELS = [run_lengths, running_sums]

end
