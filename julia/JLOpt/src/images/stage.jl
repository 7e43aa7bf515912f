# Package images in a depot of their own, so that a failure changes none of the user's.

"The folders of one build."
struct Stage
    dir::String
    "Comes before the user's depots while Julia loads packages, and takes any cache that it makes."
    scratch::String
    "Has our images. It comes last, since a package may keep `DEPOT_PATH[1]` in a constant."
    depot::String
end

Stage(dir::String)::Stage = Stage(dir, mkdir(joinpath(dir, "scratch")), mkdir(joinpath(dir, "depot")))

function check_images_are_used()::Nothing
    find_jlopt()
    options = Base.JLOptions()
    if options.use_pkgimages != 1 || options.use_compiled_modules != 1 || options.code_coverage != 0 || options.malloc_log != 0
        throw(JLOptError("start Julia without --pkgimages, --compiled-modules, --code-coverage and --track-allocation"))
    end
    isempty(DEPOT_PATH) && throw(JLOptError("there is no depot. Unset JULIA_DEPOT_PATH"))
    return nothing
end

"""
Builds the packages that `using` of `ids` loads and that are `wanted`, with those that depend on one or have no cache.
Returns them with their new caches.
"""
function build_packages(wanted::Function, ids::Vector{PkgId}, stage::Stage, settings::Settings)::Vector{Package}
    packages = stepping(settings, "Loading $(listing(ids))") do
        survey(ids, [stage.scratch; DEPOT_PATH], stage.dir)
    end
    chosen = Set{PkgId}()
    for package in packages
        is_needed = is_below(package.cache, stage.scratch) || any(in(chosen), package.requires)
        (is_needed || wanted(package)) && push!(chosen, package.id)
    end
    built = Package[]
    for (index, package) in enumerate(packages)
        package.id in chosen || continue
        heading = "[$(length(built) + 1)/$(length(chosen))] $(package.id.name)"
        cache = build_image(package, packages[1:index-1], stage, settings, heading)
        packages[index] = Package(package.id, package.source, cache, package.is_extension, package.requires)
        push!(built, packages[index])
    end
    return built
end

function build_image(package::Package, earlier::Vector{Package}, stage::Stage, settings::Settings, heading::String)::String
    folder, stem = Base.cache_file_entry(package.id)
    cache = joinpath(mkpath(joinpath(stage.depot, folder)), package.id.uuid === nothing ? "$stem.ji" : "$(stem)_new.ji")
    image, name = Base.ocachefile_from_cachefile(cache), package.id.name
    mktempdir(stage.dir) do dir
        header, archive = joinpath(dir, "header.ji"), joinpath(dir, "unoptimised.a")
        stepping(settings, "$heading: generating IR") do
            flags = `--output-incremental=yes --output-ji=$header --output-unopt-bc=$archive`
            julia = child(DEPOT_PATH, flags; cpu_target = get(ENV, "JULIA_CPU_TARGET", nothing))
            # In one module, the pipeline sees every callee of the package's.
            script = inclusion(package, earlier, [map(abspath, DEPOT_PATH); stage.depot])
            output_of("Precompiling $name", addenv(julia, "JULIA_IMAGE_THREADS" => 1); input = script)
            isfile(archive) || throw(JLOptError("$name calls `exit` while it is precompiled"))
        end
        stepping(() -> link(name, archive, image, settings), settings, "$heading: optimising and compiling")
        # A cache ends with the checksum of its image, and then with its own.
        contents = [read(header); reinterpret(UInt8, [open(Base._crc32c, image)])]
        write(cache, contents, Base._crc32c(contents))
    end
    return cache
end

"The script that runs a package's source, on exactly the caches of the `earlier` packages."
function inclusion(package::Package, earlier::Vector{Package}, depots::Vector{String})::String
    required = filter(it -> it.id in package.requires, earlier)
    builds = join(("$(source_text(it.id)) => $(repr(build_id(it)))" for it in required), ", ")
    load_path = map(abspath, Base.load_path())
    # A folder of packages, as that of the standard libraries is, does not say what their extensions may use.
    if package.is_extension && is_standard(package)
        push!(load_path, joinpath(Sys.STDLIB, first(splitpath(relpath(package.source, Sys.STDLIB))), "Project.toml"))
    end
    return """
        empty!(Base.EXT_DORMITORY)
        Base.precompiling_extension = $(package.is_extension)
        if isdefined(Base, :loadable_extensions)
            Base.loadable_extensions = $(source_text(PkgId[it.id for it in required if it.is_extension]))
        end
        Base.include_package_for_output(
            $(source_text(package.id)), $(repr(abspath(package.source))), $(repr(depots)),
            $(repr(String[abspath(dir) for dir in Base.DL_LOAD_PATH])), $(repr(load_path)),
            Pair{Base.PkgId,UInt128}[$builds], nothing)
        """
end

function build_id(package::Package)::UInt128
    low = last(only(filter(it -> first(it) == package.id, Base.parse_cache_header(package.cache)[1])))
    return UInt128(open(Base.isvalid_cache_header, package.cache)) << 64 | low
end

"Julia silently compiles anew what it rejects, so a process of its own must be seen to load these."
function check_loading(ids::Vector{PkgId}, built::Vector{Package}, stage::Stage)::Nothing
    loaded = Dict(it.id => it.cache for it in survey(ids, [stage.scratch; DEPOT_PATH; stage.depot], stage.dir))
    for package in built
        cache = get(loaded, package.id, package.cache)
        samefile(cache, package.cache) ||
            throw(JLOptError("Julia prefers $cache to our image of $(package.id.name). JULIA_DEBUG=loading shows why"))
    end
    return nothing
end
