# Random definitions and types, as source text that needs only the built-in names.
module Generate

using Random

const HAS_MEMORY = isdefined(Core, :GenericMemory)

const LEAVES = split("""
    Int8 Int8 UInt8 Int16 Int32 UInt32 Int Int64 Int128 UInt128 Float16 Float32 Float64 Bool Char Cstring Ptr{Int}
    Core.LLVMPtr{Float32,1} Nothing Nothing Missing Val{1} Val{2} Val{:a} Tuple{} String Symbol Any Integer Real
    ComplexF32 ComplexF64 Complex Rational{Int8} UnitRange{Int} StepRange{Char,Int8} Base.OneTo{Int16} BigInt
    CartesianIndex{2} SubString{String} Set{Int} Dict{Int,Any} Vector Vector{<:Real} Matrix{Float64} Expr Module
    Core.SimpleVector Core.Box DataType Union UnionAll TypeVar Core.TypeofVararg Type Type{Int} Type{Vector}
    Type{Union{}} typeof(Union{}) Function Tuple NamedTuple NTuple{5,UInt8} NTuple{40,Int} NTuple{4200,Int}
    SubArray{Int,1,Vector{Int},Tuple{UnitRange{Int}},true}
    """ * (HAS_MEMORY ? "Core.BFloat16" : ""))
const LANES = split("Int8 UInt16 Int32 Int64 Int128 Float16 Float32 Float64 Bool Ptr{Int} Bits3 Nothing Any ComplexF32")
const WRAPPERS = split("Some Base.RefValue Vector Ptr VecElement" * (HAS_MEMORY ? " Memory AtomicMemory MemoryRef" : ""))
const WIDTHS = (1, 2, 3, 5, 8, 9, 12, 16, 17, 32, 40)

"The names that are defined so far, each with its number of parameters."
const Known = Vector{Pair{String,Int}}

function type(rng::AbstractRNG, known::Known, variables::Vector{String}, depth::Int)::String
    inner()::String = type(rng, known, variables, depth - 1)
    several(counts::UnitRange{Int})::String = join([inner() for _ in 1:rand(rng, counts)], ",")
    choice = rand(rng, depth == 0 ? (1:10) : (1:24))
    choice <= 2 && !isempty(variables) && return rand(rng, variables)
    choice <= 5 && return rand(rng, LEAVES[1:23])
    # As a parameter these two are one type to Julia, which keeps the spelling that it meets first.
    choice <= 8 && return replace(rand(rng, LEAVES), "typeof(Union{})" => "Type{Union{}}")
    choice <= 10 && return "Bits$(rand(rng, WIDTHS))"
    choice <= 12 && return "Tuple{$(several(1:4))}"
    choice == 13 && return "NTuple{$(rand(rng, 0:9)),$(inner())}"
    choice == 14 && return "NTuple{$(rand(rng, 1:9)),VecElement{$(rand(rng, LANES))}}"
    choice <= 17 && return "Union{$(several(2:4))}"
    choice == 18 && return "@NamedTuple{" * join(["f$i::$(inner())" for i in 1:rand(rng, 1:3)], ",") * "}"
    choice <= 20 && return "$(rand(rng, WRAPPERS)){$(inner())}"
    name, parameters = rand(rng, known)
    return parameters == 0 || rand(rng, 1:10) == 1 ? name : "$name{$(several(parameters:parameters))}"
end

function definition(rng::AbstractRNG, known::Known, name::String)::Pair{String,Int}
    variables = ["A", "B"][1:rand(rng, (0, 0, 1, 2))]
    head = isempty(variables) ? name : "$name{$(join(variables, ","))}"
    is_mutable, count = rand(rng, 1:3) == 1, rand(rng, 0:5)
    lines = map(1:count) do index
        atomic = is_mutable && rand(rng, 1:3) == 1 ? "@atomic " : ""
        wrapper = rand(rng, [WRAPPERS; [name for (name, parameters) in known if parameters == 1]])
        recursive = rand(rng, ("Union{Nothing,$head}", "Vector{$head}", "Ptr{$head}", "Union{Int8,$wrapper{$head}}"))
        "    $(atomic)x$index::$(rand(rng, 1:12) == 1 ? recursive : type(rng, known, variables, rand(rng, 0:2)))"
    end
    if rand(rng, 1:4) == 1
        arguments = join(["x$index" for index in 1:rand(rng, 0:count)], ", ")
        parameters = isempty(variables) ? "" : "{$(join(variables, ","))}"
        push!(lines, "    $head($arguments) $(isempty(variables) ? "" : "where $parameters") = new$parameters($arguments)")
    end
    supertype = rand(rng, ("", "", "", " <: Signed", " <: Ref{$head}"))
    return "$(is_mutable ? "mutable " : "")struct $head$supertype\n$(join(lines, "\n"))\nend\n" => length(variables)
end

"Source with definitions, and `count` types that use them."
function program(seed::Int, count::Int)::Tuple{String,Vector{String}}
    rng, known = Xoshiro(seed), Known(["Pair" => 2])
    source = join("primitive type Bits$bytes $(isodd(bytes) ? "<: Signed" : "") $(8 * bytes) end\n" for bytes in WIDTHS)
    types = [LEAVES; ["Bits$bytes" for bytes in WIDTHS]]
    for number in 1:count÷3
        text, parameters = definition(rng, known, "G$number")
        source *= text
        push!(known, "G$number" => parameters)
        arguments = [type(rng, known, String[], rand(rng, 0:1)) for _ in 1:parameters]
        push!(types, parameters == 0 ? "G$number" : "G$number{$(join(arguments, ","))}")
    end
    while length(types) < count
        text = type(rng, known, String[], rand(rng, 1:3))
        text in types || push!(types, text)
    end
    return source, types
end

end
