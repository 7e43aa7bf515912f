# Prints what passes need to know about this Julia's runtime, one line each:
# `julia VERSION`, `fact NAME VALUE`, `pool LARGEST OFFSET CELL`, or `unknown WHAT: WHY`.
#
# Julia exports few of these. The rest are found by watching the task change, or are read off the code
# that Julia generates. A fact that does not show unambiguously is reported unknown, never guessed.
module Probe

using InteractiveUtils: code_llvm

const WORD = sizeof(UInt)
const Facts = Vector{Pair{Symbol,Any}}

is_at_least(minor::Int)::Bool = (VERSION.major, VERSION.minor) >= (1, minor)

task_address()::UInt = UInt(pointer_from_objref(current_task()))
gcstack_offset()::Int = Int(ccall(:jl_get_pgcstack, UInt, ()) - task_address())
thread_state()::UInt = ccall(:jl_get_ptls_states, UInt, ())

"The words that follow the GC stack in the task, where the runtime's other fields are."
@noinline task_words()::Vector{UInt} = [unsafe_load(Ptr{UInt}(task_address() + gcstack_offset()), i) for i in 2:10]
task_field(matches::BitVector)::Int = gcstack_offset() + WORD * only(findall(matches))

function code(f::Function, types::Type...; whole::Bool=false)::String
    return sprint(io -> code_llvm(io, f, Tuple{types...}; raw=true, debuginfo=:none, dump_module=whole))
end

function capture(pattern::Regex, ir::String)::Vector{String}
    found = unique(Vector{String}(match.captures) for match in eachmatch(pattern, ir))
    length(found) == 1 || error("the generated code has $(length(found)) matches of $pattern")
    return found[1]
end

"The constant offset that a safepoint's code adds to an address, in the instruction that `pattern` finds."
function safepoint_step(pattern::Regex)::Int
    element, index = capture(pattern, code(() -> GC.safepoint()))
    return parse(Int, index) * (element == "i8" ? 1 : WORD)
end

function tasks()::Facts
    # Other words of the task may happen to hold the thread's state too, so the code decides.
    offset = gcstack_offset() + safepoint_step(r"%ptls_field\d* = getelementptr (?:\w+ )*(\S+), \S+ %\S+, i\d+ (\d+)")
    unsafe_load(Ptr{UInt}(task_address() + offset)) == thread_state() || error("no thread state at offset $offset")
    return [:task_gcstack => gcstack_offset(), :task_ptls => offset]
end

function world_age()::Facts
    older = Base.get_world_counter()
    @eval later_definition() = nothing
    newer = Base.get_world_counter()
    seen_in(world::UInt)::BitVector = Core._call_in_world(world, task_words) .== world
    return [:task_world_age => task_field(seen_in(older) .& seen_in(newer))]
end

@noinline words_in_try()::Vector{UInt} = try Base.inferencebarrier(task_words)() catch; rethrow() end

function handler_field()::Int
    words_in_try()
    before, inside, after = task_words(), words_in_try(), task_words()
    return task_field((before .== after) .& (before .!= inside))
end

function gc_state()::Facts
    unsafe, safe, state = zeros(UInt8, 256), zeros(UInt8, 256), Ptr{UInt8}(thread_state())
    GC.@preserve unsafe safe begin
        unsafe_bytes, safe_bytes = pointer(unsafe), pointer(safe)
        unsafe_copyto!(unsafe_bytes, state, 256)
        previous = ccall(:jl_gc_safe_enter, Int8, ())
        unsafe_copyto!(safe_bytes, state, 256)
        ccall(:jl_gc_safe_leave, Cvoid, (Int8,), previous)
    end
    return [:tls_gc_state => only(findall(unsafe .!= safe)) - 1]
end

safepoint()::Facts = [:tls_safepoint => safepoint_step(r"getelementptr (?:\w+ )*(\S+), \S+ %ptls_load\d*, i\d+ (\d+)")]

"The name, size and alignment of the one array of integers on the stack. Julia 1.13 counts it in `i128`, not in bytes."
function stack_buffer(ir::String)::Tuple{String,Int,Int}
    name, count, bits, alignment = capture(r"(%\S+) = alloca \[(\d+) x i(\d+)\], align (\d+)", ir)
    return (name, parse(Int, count) * parse(Int, bits) ÷ 8, parse(Int, alignment))
end

function handlers()::Facts
    ir = code(f -> (try f() catch end; nothing), Any)
    _, size, alignment = stack_buffer(ir)
    return [:handler_size => size, :handler_align => alignment, :setjmp => only(capture(r"@(\w*setjmp\w*)\(", ir))]
end

function small_tags()::Facts
    tag(object::Any)::UInt = GC.@preserve object unsafe_load(ccall(:jl_value_ptr, Ptr{UInt}, (Any,), object), 0) >> 4
    fits(shift::Int)::Bool = all(object -> typeof(object).flags >> shift == tag(object), Any["", :a, Main, Int])
    bound = only(capture(r"icmp ult .*?i\d+ (?:%\S+ )?(\d+)\b", code(box -> typeof(box[]), Base.RefValue{Any})))
    return [:smalltag_shift => only(filter(fits, 0:15)), :max_small_tag => parse(Int, bound) >> 4]
end

"Where a type keeps what is needed to find a field by its index, if that has the form which `jl-index-tuples` reads."
function datatypes()::Facts
    types, layout, flags = (Int(fieldoffset(DataType, Base.fieldindex(DataType, name))) for name in (:types, :layout, :flags))
    sample, fields = Tuple{Int8,String,Int32}, sizeof(Base.DataTypeLayout)
    counts = [unsafe_load(Ptr{UInt32}(sample.layout), i) for i in 2:3]
    described = [unsafe_load(Ptr{NTuple{2,UInt8}}(sample.layout + fields), i) for i in 1:3]
    has_bits_flag(type::DataType)::Bool = (type.flags & 8 != 0) == isbitstype(type)
    counts == [3, 1] && described == [(2, 0), (2WORD + 1, WORD), (8, 2WORD)] &&
        all(has_bits_flag, [Int, Nothing, Tuple{Int,Int}, sample, String, Base.RefValue{Int}]) ||
        error("types have another layout")
    return [:datatype_types => types, :datatype_layout => layout, :datatype_flags => flags, :layout_fields => fields]
end

function cfunctions()::Facts
    is_at_least(12) || return []
    ir = code(() -> @cfunction(identity, Int, (Int,)); whole=true)
    arguments = split(only(capture(r"call .*@i?jl_get_abi_converter\(([^)]*)\)", ir)), ", ")
    data = last(split(last(arguments)))
    words = only(capture(Regex("\\Q$data\\E = .*global \\[(\\d+) x ptr\\]"), ir))
    cache = Dict(4 => "arguments", 2 => "cfuncdata")[length(arguments)]
    return [:cfuncdata_size => parse(Int, words) * WORD, :cfunction_cache => cache]
end

"Reads the layout of a reset context off optimised code with one cancellation point."
function reset_context(ir::String, gcstack::Int, handler::Int)::Facts
    steps = Dict(m[1] => (m[2], parse(Int, m[3]))
                 for m in eachmatch(r"(%\S+) = getelementptr (?:\w+ )*i8, ptr (%[^\s,]+), i\d+ (-?\d+)", ir))
    function place(name::AbstractString)::Tuple{String,Int}
        haskey(steps, name) || return (name, 0)
        base, offset = place(steps[name][1])
        return (base, offset + steps[name][2])
    end
    loads = Dict(m[1] => place(m[2]) for m in eachmatch(r"(%\S+) = load (?:\w+ )*ptr, ptr (%[^\s,]+)", ir))
    stores = [(m[1], place(m[2])) for m in eachmatch(r"store (?:\w+ )*ptr (%[^\s,]+), ptr (%[^\s,]+)", ir)]
    buffer, size, alignment = stack_buffer(ir)
    stack, published = only(unique(to for (value, to) in stores if value == buffer && to[1] != buffer))
    saved(offset::Int)::Int =
        only(unique(to[2] for (value, to) in stores if to[1] == buffer && get(loads, value, nothing) == (stack, offset)))
    _, jump_buffer = place(only(capture(r"@\w*setjmp\w*\(ptr (?:\w+ )*(%[^\s,)]+)", ir)))
    return [:task_reset_ctx => gcstack + published, :reset_ctx_size => size, :reset_ctx_align => alignment,
            :reset_ctx_gcstack => saved(0), :reset_ctx_eh => saved(handler - gcstack), :reset_ctx_mctx => jump_buffer]
end

function cancellation()::Facts
    isdefined(Base, Symbol("@cancel_check")) || return []
    ir = Base.invokelatest(code, @eval(() -> (Base.@cancel_check; nothing)))
    return reset_context(ir, gcstack_offset(), handler_field())
end

has_fma(::Type{T}) where {T} = Core.Intrinsics.have_fma(T)

function jit_target()::Facts
    jit = ccall(:JLJITGetJuliaOJIT, Ptr{Cvoid}, ())
    triple = :jit_triple => unsafe_string(ccall(:JLJITGetTripleString, Cstring, (Ptr{Cvoid},), jit))
    if is_at_least(14)
        target = ccall(:jl_get_llvm_target, NTuple{2,Cstring}, (Ptr{UInt8}, Bool), Base.JLOptions().cpu_target, false)
        return [triple, :jit_cpu => unsafe_string(target[1]), :jit_features => unsafe_string(target[2])]
    end
    # Older Julias export no features, so these are the ones that give the JIT's own answers.
    fuses(type::Type)::Bool = occursin("ret i8 1", code(has_fma, Type{type}))
    x86 = Sys.ARCH in (:x86_64, :i686)
    features = String[]
    if x86 && fuses(Float64)
        push!(features, "+fma")
    elseif startswith(string(Sys.ARCH), "arm") && fuses(Float32)
        push!(features, fuses(Float64) ? "+vfp4" : "+vfp4sp")
    end
    if !is_at_least(12) && occursin("fadd half", code(+, Float16, Float16))
        push!(features, x86 ? "+avx512fp16" : "+fullfp16")
    end
    return [triple, :jit_features => join(features, ',')]
end

function print_pools()::Nothing
    !isdefined(Base, :USING_STOCK_GC) || Base.USING_STOCK_GC || error("this Julia has another collector")
    cell = Ref{Cint}()
    classify(size::Int)::Tuple{Cint,Cint} = (ccall(:jl_gc_classify_pools, Cint, (Csize_t, Ref{Cint}), size, cell), cell[])
    for size in Iterators.countfrom(0)
        class = classify(size)
        class[1] < 0 && return
        classify(size + 1) == class || println("pool $size $(class[1]) $(class[2])")
    end
end

function attempt(action::Function, what::String)::Nothing
    try
        action()
    catch failure
        println("unknown $what: ", first(split(sprint(showerror, failure), '\n')))
    end
    return
end

function main()::Nothing
    println("julia $VERSION")
    for (what, probe) in [
        "the task's layout" => tasks,
        "the world age's offset" => world_age,
        "the handler's offset" => () -> [:task_eh => handler_field()],
        "the GC state's offset" => gc_state,
        "the safepoint's offset" => safepoint,
        "the layout of handlers" => handlers,
        "ELF TLS support" => () -> [:tls_elf_support => unsafe_load(cglobal(:jl_tls_elf_support, Cint)) != 0],
        "the small tags" => small_tags,
        "the layout of types" => datatypes,
        "the layout of @cfunction's data" => cfunctions,
        "the layout of reset contexts" => cancellation,
        "the JIT's target" => jit_target,
    ]
        attempt(() -> foreach(((name, value),) -> println("fact $name $value"), probe()), what)
    end
    attempt(print_pools, "the GC's pools")
    return
end

end

# A test includes this file for its functions.
isempty(ARGS) && Probe.main()
