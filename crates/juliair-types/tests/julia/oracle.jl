# usage: julia oracle.jl DIR TYPES METHODS SEED
#
# Writes what this Julia says of TYPES types, half from its own libraries and half generated, and of METHODS methods.
using InteractiveUtils, Dates, LinearAlgebra, Logging, Markdown, Printf, Random, Serialization, Sockets, TOML, UUIDs

include("../../julia/export-types.jl")
include("generate.jl")

const LIBRARIES = [Core, Base, Dates, LinearAlgebra, Logging, Markdown, Printf, Random, Serialization, Sockets, TOML, UUIDs]
const LLVM = string(Base.libllvm_path())
const CONTEXT = ccall((:LLVMContextCreate, LLVM), Ptr{Cvoid}, ())
Base.libllvm_version < v"17" && ccall((:LLVMContextSetOpaquePointers, LLVM), Cvoid, (Ptr{Cvoid}, Cint), CONTEXT, 1)
const PARAMETERS = Base.CodegenParams(; prefer_specsig = true, gcstack_arg = true, debug_info_kind = Cint(0))

json(::Nothing)::String = "null"
json(x::Integer)::String = string(x)
json(text::AbstractString)::String = TypeExport.json(text)
json(items::AbstractVector)::String = "[" * join(String[json(item) for item in items], ",") * "]"
json(entries::Dict{Symbol,Any})::String = "{" * join(["\"$key\":$(json(value))" for (key, value) in entries], ",") * "}\n"
record(; entries...)::Dict{Symbol,Any} = Dict{Symbol,Any}(entries)

printed(type::Ptr{Cvoid})::String = unsafe_string(ccall((:LLVMPrintTypeToString, LLVM), Cstring, (Ptr{Cvoid},), type))

"The line of unoptimised IR that matches `pattern`."
function ir_line(pattern::Regex, @nospecialize(f), @nospecialize(arguments::Type))::Union{Nothing,String}
    ir = InteractiveUtils._dump_function(f, arguments, false, false, true, true, :att, false, :none, false, PARAMETERS)
    found = match(pattern, ir)
    return found === nothing ? nothing : String(found.match)
end

const DEFINITION = r"^define [^@\n]*@\"?julia_.*\)(?= #\d)"m

function signature(spell::Function, @nospecialize(f), @nospecialize(arguments::Type))::Union{Nothing,Dict{Symbol,Any}}
    results = Base.return_types(f, arguments)
    definition = length(results) == 1 ? ir_line(DEFINITION, f, arguments) : nothing
    definition === nothing && return nothing
    return record(; arguments = String[spell(type) for type in arguments.parameters], result = spell(results[1]), definition)
end

@noinline pass_on(x::Any) = (Base.donotdelete(x); x)
call_pass_on(x::Any) = pass_on(x)
@generated call_intrinsic(x::T) where {T} = :(ccall("extern probe", llvmcall, Cvoid, ($T,), x))

function layout(spell::Function, T::DataType)::Dict{Symbol,Any}
    descriptors = Base.DataTypeFieldDesc(T)
    fields = map(1:fieldcount(T)) do index
        (; offset, size, isptr) = descriptors[index]
        members = fieldtype(T, index) isa Union && !isptr ? spell.(Base.uniontypes(fieldtype(T, index))) : String[]
        record(; name = string(fieldname(T, index)), offset, size, is_reference = isptr, members)
    end
    width = 1 << Base.datatype_fielddesc_type(T)
    first = T.layout + sizeof(Base.DataTypeLayout) + 2 * width * fieldcount(T)
    count = unsafe_load(Ptr{Base.DataTypeLayout}(T.layout)).npointers
    words = [Int(unsafe_load(Ptr{(UInt8, UInt16, UInt32)[trailing_zeros(width) + 1]}(first), index)) for index in 1:count]
    return record(; size = Core.sizeof(T), alignment = Base.datatype_alignment(T), fields, references = sizeof(Int) * words)
end

is_memory(@nospecialize(T))::Bool = Generate.HAS_MEMORY && T isa DataType && T.name === Base.typename(GenericMemory)

function element(T::DataType)::Dict{Symbol,Any}
    is_memory(T) || return record(; stride = Base.elsize(T), is_reference = !Base.allocatedinline(eltype(T)))
    return record(; stride = Base.datatype_layoutsize(T), is_reference = Base.datatype_arrayelem(T) & 1 == 1)
end

function answers(spell::Function, text::String, @nospecialize(T))::Dict{Symbol,Any}
    is_boxed = Ref(false)
    llvm = printed(ccall(:jl_type_to_llvm, Ptr{Cvoid}, (Any, Ptr{Cvoid}, Ref{Bool}), T, CONTEXT, is_boxed))
    case = record(; text, llvm, is_boxed = is_boxed[], is_concrete = isconcretetype(T), is_bits = isbitstype(T))
    case[:is_singleton] = Base.issingletontype(T)
    T === Union{} && return case
    case[:identity] = signature(spell, pass_on, Tuple{T})
    isconcretetype(T) || return case
    case[:declaration] = Base.iskindtype(T) || T <: Function ? nothing :
                         ir_line(r"^declare [^@\n]*@j_pass_on.*\)(?= #\d)"m, call_pass_on, Tuple{T})
    T <: Array || is_memory(T) ? case[:element] = element(T) : nothing
    is_opaque = T in (String, Symbol, Core.SimpleVector, Module) || is_memory(T) || T <: Array && !Generate.HAS_MEMORY
    is_opaque || (case[:layout] = layout(spell, T))
    # Julia aborts when it is asked to lower atomic fields.
    if VERSION >= v"1.12" && T.name.atomicfields == C_NULL
        case[:unboxed] = printed(ccall(:jl_struct_to_llvm, Ptr{Cvoid}, (Any, Ptr{Cvoid}, Ref{Bool}), T, CONTEXT, is_boxed))
    end
    if isbitstype(T) && sizeof(T) > 0
        case[:llvmcall] = ir_line(r"^declare void @probe.*\)"m, call_intrinsic, Tuple{T})
    end
    return case
end

"The signatures that the libraries' methods have been compiled for."
function compiled_signatures()::Vector{Any}
    found = Base.IdSet{Any}()
    for library in LIBRARIES, name in names(library; all = true)
        isdefined(library, name) && !Base.isdeprecated(library, name) || continue
        f = getglobal(library, name)
        f isa Function && !(f isa Core.Builtin) && Base.issingletontype(typeof(f)) || continue
        for method in methods(f), instance in Base.specializations(method)
            types = instance.specTypes
            Base.isdispatchtuple(types) && types.parameters[1] === typeof(f) && !isdefined(method, :generator) && push!(found, types)
        end
    end
    return collect(found)
end

function main(dir::String, type_count::Int, method_count::Int, seed::Int)::Nothing
    rng, definitions = Xoshiro(seed), TypeExport.Definitions()
    spell(@nospecialize(T))::String = TypeExport.spell!(definitions, T)
    # Sorting by text makes the sample depend on the seed alone.
    sample(items::Vector{Any})::Vector{Any} =
        shuffle!(rng, items[sortperm(String[TypeExport.spell!(TypeExport.Definitions(), item) for item in items])])
    signatures = sample(filter(!Base.has_free_typevars, compiled_signatures()))
    found = Base.IdSet{Any}()
    foreach(library -> union!(found, TypeExport.types_in(library)), LIBRARIES)
    foreach(types -> union!(found, Iterators.filter(T -> !Base.isType(T), types.parameters[2:end])), signatures)
    # Functions without data are most of them, and all alike.
    filter!(T -> !(T <: Function && Base.issingletontype(T)) || T === typeof(+), found)
    library = [answers(spell, spell(T), T) for T in first(sample(collect(found)), type_count ÷ 2)]

    methods = Dict{Symbol,Any}[]
    for types in signatures
        length(methods) == method_count && break
        case = signature(spell, types.parameters[1].instance, Tuple{types.parameters[2:end]...})
        case === nothing || push!(methods, case)
    end
    open(io -> TypeExport.write_description(io, definitions), joinpath(dir, "description.json"), "w")

    source, texts = Generate.program(seed, type_count - length(library))
    write(joinpath(dir, "generated.jl"), source)
    include_string(Main, source)
    generated = [Base.invokelatest(answers, spell, String(text), include_string(Main, text)) for text in texts]
    data_layout = match(r"\"(.*)\"", ir_line(r"^target datalayout.*"m, pass_on, Tuple{Int}))[1]
    write(joinpath(dir, "answers.json"), json(record(; library, generated, methods, data_layout)))
    return nothing
end

main(ARGS[1], parse.(Int, ARGS[2:4])...)
