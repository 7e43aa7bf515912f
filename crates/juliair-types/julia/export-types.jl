# Describes Julia types as JSON, for `Types::from_json` and `jlopt --types`.
#
# usage: julia export-types.jl [--using=Package]... TYPE_OR_MODULE... > types.json
#    or: include("export-types.jl"); TypeExport.write_description(io, Any[MyType, MyModule])
#
# The description holds the definitions of these types, or of all in these modules, and of every type that
# they refer to, with the aliases of those types. It holds no layout.
module TypeExport

"The definitions met so far, each after those that the bounds of its parameters need."
struct Definitions
    order::Vector{Core.TypeName}
    seen::Set{Core.TypeName}
end
Definitions()::Definitions = Definitions(Core.TypeName[], Set{Core.TypeName}())

const Scope = Vector{Pair{TypeVar,String}}

quoted(text::Any)::String = '"' * replace(string(text), '\\' => "\\\\", '"' => "\\\"") * '"'

function json(text::Any)::String
    escape(control::AbstractString)::String = "\\u" * string(codepoint(control[1]); base = 16, pad = 4)
    return replace(quoted(text), r"[\x00-\x1f]" => escape)
end

function identifier(name::Symbol)::String
    is_plain = occursin(r"^[A-Za-z_][A-Za-z0-9_!]*$", string(name)) && !(name in (:const, :end, :function, :struct, :where))
    return is_plain ? string(name) : "var" * quoted(name)
end

# A module's parent is itself at the top, except that `Base` has `Main`.
path(m::Module)::Vector{Symbol} = m === Base || parentmodule(m) === m ? [nameof(m)] : push!(path(parentmodule(m)), nameof(m))

function declare!(definitions::Definitions, name::Core.TypeName)::Nothing
    name in definitions.seen && return nothing
    push!(definitions.seen, name)
    parameters!(definitions, name)
    push!(definitions.order, name)
    return nothing
end

"A type or parameter in Julia's syntax, with full names and no aliases. It notes the definitions that this needs."
function spell!(definitions::Definitions, @nospecialize(x), scope::Scope = Scope())::String
    list(items)::String = join(String[spell!(definitions, item, scope) for item in items], ",")
    if x isa TypeVar
        position = findlast(pair -> pair.first === x, scope)
        position === nothing && throw(ArgumentError("the type variable $x is not bound"))
        return scope[position].second
    elseif x isa UnionAll
        name = "_$(length(scope) + 1)"
        body = spell!(definitions, x.body, push!(copy(scope), x.var => name))
        return "($body where ($(list(Any[x.var.lb])))<:$name<:$(list(Any[x.var.ub])))"
    elseif x isa Union || x === Union{}
        return "Union{$(list(x === Union{} ? Any[] : Base.uniontypes(x)))}"
    elseif x isa Core.TypeofVararg
        return "Vararg{$(list(Any[getfield(x, part) for part in (:T, :N) if isdefined(x, part)]))}"
    elseif x isa DataType
        x.name === Tuple.name && return "Tuple{$(list(x.parameters))}"
        declare!(definitions, x.name)
        name = join(identifier.(push!(path(x.name.module), x.name.name)), ".")
        return isempty(x.parameters) ? name : "$name{$(list(x.parameters))}"
    elseif x isa Tuple
        return isempty(x) ? "()" : "($(list(x)),)"
    elseif x isa Symbol
        return "Symbol($(quoted(x)))"
    elseif x isa Union{Int,Bool,Nothing,Missing}
        return repr(x)
    elseif x isa Int32
        return "Int32($x)"
    elseif isdefined(Core, :CPU) && x === Core.CPU
        return "Core.CPU"
    end
    return "value($(quoted(typeof(x))), $(quoted(repr(x))))"
end

"The scope of a definition's parameters, and their descriptions."
function parameters!(definitions::Definitions, name::Core.TypeName)::Tuple{Scope,Vector{String}}
    scope, described = Scope(), String[]
    for variable::TypeVar in Base.unwrap_unionall(name.wrapper).parameters
        spelled = "_$(length(scope) + 1)"
        entries = ["\"name\": $(json(spelled))"]
        variable.lb === Union{} || push!(entries, "\"lower\": $(json(spell!(definitions, variable.lb, scope)))")
        variable.ub === Any || push!(entries, "\"upper\": $(json(spell!(definitions, variable.ub, scope)))")
        push!(described, "{$(join(entries, ", "))}")
        push!(scope, variable => spelled)
    end
    return scope, described
end

function describe!(definitions::Definitions, name::Core.TypeName)::String
    template::DataType = Base.unwrap_unionall(name.wrapper)
    scope, parameters = parameters!(definitions, name)
    kind = isabstracttype(template) ? "abstract" :
           isprimitivetype(template) ? "primitive" : ismutabletype(template) ? "mutable" : "immutable"
    entries = ["\"module\": $(json(join(path(name.module), ".")))", "\"name\": $(json(name.name))", "\"kind\": \"$kind\""]
    kind == "primitive" && push!(entries, "\"bits\": $(bits(template))")
    isempty(parameters) || push!(entries, "\"parameters\": [$(join(parameters, ", "))]")
    # The kinds are subtypes of a `Type{T}` whose `T` nothing binds.
    if template.super !== Any && !Base.iskindtype(template)
        push!(entries, "\"supertype\": $(json(spell!(definitions, template.super, scope)))")
    end
    if !isempty(name.names)
        fields = map(enumerate(zip(name.names, Base.datatype_fieldtypes(template)))) do (index, (field, type))
            atomic = Base.isfieldatomic(template, index) ? ", \"atomic\": true" : ""
            "{\"name\": $(json(field)), \"type\": $(json(spell!(definitions, type, scope)))$atomic}"
        end
        push!(entries, "\"fields\": [$(join(fields, ", "))]")
        name.n_uninitialized == 0 || push!(entries, "\"initialized\": $(length(fields) - name.n_uninitialized)")
    end
    # For some of its own types the runtime overrules the rules, which no definition shows.
    is_never_inline = name.module === Core && kind == "immutable" && name.flags & MAY_INLINE == 0
    is_never_inline && push!(entries, "\"never_inline\": true")
    return "{$(join(entries, ", "))}"
end

const MAY_INLINE = 0x04

bits(type::DataType)::Int = isdefined(Core, :bitsizeof) ? Core.bitsizeof(type) : 8 * Core.sizeof(type)

"The names and values of a module's globals."
function globals_of(m::Module; imported::Bool = false)::Vector{Pair{Symbol,Any}}
    is_usable(name::Symbol)::Bool = !Base.isdeprecated(m, name) && isdefined(m, name)
    return Pair{Symbol,Any}[Pair{Symbol,Any}(name, getglobal(m, name)) for name in names(m; all = true, imported) if is_usable(name)]
end

is_closed_type(@nospecialize(x))::Bool = x isa Type && !Base.has_free_typevars(x)

"A module and its submodules."
function modules_in(m::Module)::Vector{Module}
    found = Module[m]
    for (name, value) in globals_of(m)
        if value isa Module && value !== m && parentmodule(value) === m && nameof(value) === name && value !== Base
            append!(found, modules_in(value))
        end
    end
    return found
end

"The types that a module and its submodules define."
types_in(m::Module)::Vector{Any} = Any[value for inner in modules_in(m) for (_, value) in globals_of(inner) if is_closed_type(value)]

"A module's constants that are other names for types, and need no further definition, with those types in Julia's syntax."
function aliases_in(m::Module, definitions::Definitions)::Vector{Pair{Symbol,String}}
    defined = Set{Symbol}(name.name for name in definitions.order if name.module === m)
    aliases = Pair{Symbol,String}[]
    for (name, value) in globals_of(m; imported = true)
        is_closed_type(value) && isconst(m, name) && !(name in defined) && !startswith(string(name), '#') || continue
        needed = Definitions()
        spelled = spell!(needed, value)
        issubset(needed.seen, definitions.seen) && push!(aliases, name => spelled)
    end
    return aliases
end

"Writes the definitions, and the aliases in their modules and in `homes`."
function write_description(io::IO, definitions::Definitions, homes::Vector{Module} = Module[])::Nothing
    described = String[]
    while length(described) < length(definitions.order)
        push!(described, describe!(definitions, definitions.order[length(described) + 1]))
    end
    aliases, unexported = String[], String[]
    for m in unique!(Module[Core; Base; Main; homes; Module[name.module for name in definitions.order]])
        home, own = json(join(path(m), ".")), Symbol[name.name for name in definitions.order if name.module === m]
        for (name, spelled) in aliases_in(m, definitions)
            push!(aliases, "{\"module\": $home, \"name\": $(json(name)), \"type\": $(json(spelled))}")
            push!(own, name)
        end
        filter!(name -> m !== Main && !Base.isexported(m, name) && !startswith(string(name), '#'), own)
        isempty(own) || push!(unexported, "$home: [$(join(json.(own), ", "))]")
    end
    println(io, "{\"format\": \"juliair-types\", \"version\": 1, \"julia\": $(json(VERSION)), \"target\": $(json(Sys.MACHINE)),")
    println(io, "\"definitions\": [\n", join(described, ",\n"), "\n],")
    println(io, "\"aliases\": [\n", join(aliases, ",\n"), "\n],")
    println(io, "\"unexported\": {\n", join(unexported, ",\n"), "\n}}")
end

"Writes the description of some types and modules."
function write_description(io::IO, subjects::AbstractVector, homes::Vector{Module} = Module[])::Nothing
    definitions = Definitions()
    for subject in subjects, type in (subject isa Module ? types_in(subject) : Any[subject])
        type isa Type || throw(ArgumentError("$(repr(type)) is neither a type nor a module"))
        spell!(definitions, type)
    end
    write_description(io, definitions, Module[homes; Module[m for subject in subjects if subject isa Module for m in modules_in(subject)]])
end

"The modules that the names in an expression come from, since those names may be aliases."
function homes_of(@nospecialize(code))::Vector{Module}
    code isa Symbol && return isdefined(Main, code) ? Module[Base.binding_module(Main, code)] : Module[]
    code isa Expr || return Module[]
    owner = code.head === :. ? Core.eval(Main, code.args[1]) : nothing
    return owner isa Module ? Module[owner] : Module[m for part in code.args for m in homes_of(part)]
end

function main(arguments::Vector{String})::Nothing
    subjects, homes = Any[], Module[]
    for argument in arguments
        if startswith(argument, "--using=")
            Core.eval(Main, Expr(:using, Expr(:., Symbol(chopprefix(argument, "--using=")))))
        else
            code = Meta.parse(argument)
            push!(subjects, Core.eval(Main, code))
            append!(homes, Base.invokelatest(homes_of, code))
        end
    end
    if isempty(subjects)
        println(stderr, "usage: julia export-types.jl [--using=Package]... TYPE_OR_MODULE... > types.json")
        exit(2)
    end
    Base.invokelatest(write_description, stdout, subjects, homes)
end

end

abspath(PROGRAM_FILE) == (@__FILE__) && TypeExport.main(ARGS)
