# Which packages and extensions a `using` loads, and from where. Julia's own loader says, in a process of its own.

const PackageName = Union{AbstractString,Symbol,Module}

"A package or an extension that is not in the system image."
struct Package
    id::PkgId
    source::String
    "Its `.ji` file."
    cache::String
    is_extension::Bool
    "All that was loaded when that was made."
    requires::Vector{PkgId}
end

function identify(name::PackageName)::PkgId
    id = name isa Module ? PkgId(name) : Base.identify_package(String(name))
    if id === nothing || !Base.in_sysimage(id) && Base.locate_package(id) === nothing
        throw(ArgumentError("$(repr(name)) is no installed package of this environment. Add it with Pkg, or instantiate"))
    end
    return id
end

listing(ids::Vector{PkgId})::String = join((id.name for id in ids), ", ")

"An expression for `id`, for another process."
source_text(id::PkgId)::String =
    "Base.PkgId($(id.uuid === nothing ? nothing : "Base.UUID($(repr(string(id.uuid))))"), $(repr(id.name)))"

source_text(ids::Vector{PkgId})::String = "Base.PkgId[$(join(map(source_text, ids), ", "))]"

"This Julia with this environment, as it reads a script from its input."
function child(depots::Vector{String}, flags::Cmd = ``; cpu_target::Union{String,Nothing} = nothing)::Cmd
    separator = Sys.iswindows() ? ';' : ':'
    paths = ("JULIA_DEPOT_PATH" => map(abspath, depots), "JULIA_LOAD_PATH" => map(abspath, Base.load_path()))
    for (_, entries) in paths, entry in entries
        separator in entry && throw(JLOptError("Julia cannot precompile with `$separator` in the path $(repr(entry))"))
    end
    return addenv(
        `$(Base.julia_cmd(; cpu_target)) --startup-file=no --history-file=no --color=no $flags -`,
        (name => join(entries, separator) for (name, entries) in paths)...,
        "JULIA_PROJECT" => nothing, "JULIA_PKG_PRECOMPILE_AUTO" => 0, "JULIA_NUM_THREADS" => 1, "OPENBLAS_NUM_THREADS" => 1)
end

"Loads `ids` from `depots`, to the first of which Julia adds any cache that it lacks. Dependencies come first."
function survey(ids::Vector{PkgId}, depots::Vector{String}, dir::String)::Vector{Package}
    list = joinpath(dir, "loaded")
    rm(list; force = true)
    output_of("Loading $(listing(ids))", child(depots); input = """
        foreach(Base.require, $(source_text(ids)))
        open($(repr(list)), "w") do io
            for (id, origin) in Base.pkgorigins
                Base.root_module_exists(id) && !Base.in_sysimage(id) || continue
                fields = (id.name, id.uuid, origin.path, origin.cachepath, haskey(Base.EXT_PRIMED, id))
                foreach(field -> print(io, something(field, ""), '\\0'), fields)
            end
        end
        """)
    isfile(list) || throw(JLOptError("loading $(listing(ids)) calls `exit`"))
    fields = map(String, split(read(list, String), '\0')[1:end-1])
    packages = map(collect(Iterators.partition(fields, 5))) do (name, uuid, source, cache, is_extension)
        isempty(cache) && throw(JLOptError("$name cannot be precompiled, as it or a dependency has `__precompile__(false)`"))
        requires = map(first, Base.parse_cache_header(cache)[3])
        return Package(PkgId(isempty(uuid) ? nothing : Base.UUID(uuid), name), source, cache, is_extension == "true", requires)
    end
    # A cache requires all that its dependencies do, and them.
    loaded = Set(package.id for package in packages)
    return sort!(convert(Vector{Package}, packages); by = it -> (count(in(loaded), it.requires), it.id.name))
end

is_below(path::String, dir::String)::Bool = startswith(realpath(path), joinpath(realpath(dir), ""))

is_standard(package::Package)::Bool = is_below(package.source, Sys.STDLIB)
