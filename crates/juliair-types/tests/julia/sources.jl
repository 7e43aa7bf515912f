# usage: julia sources.jl DIR
#
# Writes this Julia's layouts of the types that its own source files define, its aliases, and a description.
using Dates, LibGit2, LinearAlgebra, Logging, Markdown, Mmap, Printf, Random, Serialization, Sockets, TOML, UUIDs

include("../../julia/export-types.jl")
using .TypeExport: json

const PACKAGES = [Dates, LibGit2, LinearAlgebra, Logging, Markdown, Mmap, Printf, Random, Serialization, Sockets, TOML, UUIDs]
const BASE = normpath(Sys.BINDIR, Base.DATAROOTDIR, "julia", "base")

list(items::Any)::String = "[" * join(items, ",") * "]"

defined_name(head::Any)::Any = head isa Expr && head.head in (:<:, :curly, :(::)) ? defined_name(head.args[1]) : head

"The path within its file of each type that some code defines, under whatever construct."
function defined_paths(code::Any, modules::Vector{Symbol} = Symbol[])::Vector{Vector{Symbol}}
    code isa Expr || return Vector{Symbol}[]
    code.head === :module && code.args[2] isa Symbol && return defined_paths(code.args[3], [modules; code.args[2]])
    head = code.head === :struct ? code.args[2] :
           code.head in (:abstract, :primitive) ? code.args[1] :
           code.head === :macrocall && code.args[1] === Symbol("@enum") ? get(code.args, 3, nothing) : nothing
    defined_name(head) isa Symbol && return [[modules; defined_name(head)]]
    return Vector{Symbol}[path for part in code.args for path in defined_paths(part, modules)]
end

"A concrete instance of a type, and its parameters as text."
function instance(@nospecialize(T::Type))::Union{Nothing,Tuple{DataType,String}}
    choices(variable::TypeVar)::Vector{Any} = variable.name in (:M, :N) ? Any[2] : Any[Int16, Vector{Int16}, UnitRange{Int}, String]
    variables = Base.unwrap_unionall(T).parameters
    count = length(variables)
    for parameters in Iterators.take(Iterators.product([choices(variable) for variable in variables]...), 200)
        applied = try
            count == 0 ? T : T{parameters...}
        catch error
            error isa Union{TypeError,ErrorException} ? continue : rethrow()
        end
        isconcretetype(applied) && applied.layout != C_NULL && all(field -> field isa Type, fieldtypes(applied)) || continue
        return applied, count == 0 ? "" : "{$(join(parameters, ","))}"
    end
    return nothing
end

function cases(file::String, modules::Vector{Module})::Vector{String}
    found = String[]
    for path in unique(defined_paths(Meta.parseall(read(file, String))))
        owners = filter(modules) do m
            isdefined(m, path[end]) && last(TypeExport.path(m), length(path) - 1) == path[1:(end - 1)] || return false
            T = Base.unwrap_unionall(getglobal(m, path[end]))
            T isa DataType && T.name.module === m && T.name.name === path[end]
        end
        # Nothing tells which of several namesakes is the file's.
        concrete = length(owners) == 1 ? instance(getglobal(owners[1], path[end])) : nothing
        concrete === nothing && continue
        T, parameters = concrete
        offsets = list(Int[fieldoffset(T, index) for index in 1:fieldcount(T)])
        push!(found, "[$(json(join(path, ".") * parameters)),[$(Core.sizeof(T)),$offsets,$(Base.allocatedinline(T))]]")
    end
    return found
end

julia_files(dir::String)::Vector{String} =
    String[joinpath(root, name) for (root, _, names) in walkdir(dir) for name in names if endswith(name, ".jl")]

function main(dir::String)::Nothing
    homes = Pair{String,Vector{Module}}[joinpath(pkgdir(package), "src") => TypeExport.modules_in(package) for package in PACKAGES]
    base = TypeExport.modules_in(Base)
    # Before 1.12, the compiler is among Base's files.
    pushfirst!(homes, joinpath(BASE, "compiler") => TypeExport.modules_in(Core.Compiler), joinpath(BASE, "") => base)
    pushfirst!(homes, joinpath(BASE, "boot.jl") => Module[Core])
    files = map([julia_files(BASE); julia_files(Sys.STDLIB)]) do file
        home = findfirst(home -> startswith(file, home.first), homes)
        "[$(json(file)),$(list(home === nothing ? String[] : cases(file, homes[home].second)))]"
    end
    Core.eval(Main, :(module Shapes; const Row{T<:Real} = NTuple{3,T}; const Bits = Pair{BitVector,Row{Int8}}; end))
    Base.invokelatest() do
        subjects = Any[Core; Base; PACKAGES; Main.Shapes]
        open(io -> TypeExport.write_description(io, subjects), joinpath(dir, "description.json"), "w")
        globals = [
            (m, name, value) for m in subjects for (name, value) in TypeExport.globals_of(m)
            if TypeExport.is_closed_type(value) && isconst(m, name) && Base.isidentifier(name)
        ]
        constants = map(globals) do (m, name, value)
            list(json.([join(TypeExport.path(m), "."), string(name), TypeExport.spell!(TypeExport.Definitions(), value)]))
        end
        hidden = [json(name) for m in (Core, Base) for (name, _) in TypeExport.globals_of(m) if Base.isidentifier(name) && !isdefined(Main, name)]
        write(joinpath(dir, "answers.json"), "{\"files\":$(list(files)),\"constants\":$(list(constants)),\"hidden\":$(list(hidden))}")
    end
    return nothing
end

main(ARGS[1])
