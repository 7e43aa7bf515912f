# Putting our package images in the user's depot, and taking them out.

"""
    JLOpt.precompile(packages...; tuned = true, check_roots = true, io = stderr) -> Vector{String}

Compiles installed packages through juliair's pipeline, so that `using` in a new process loads those images. Their
dependencies and extensions are compiled too, but a standard library only if it is named. Returns the names of all.

- `tuned = false` uses a pipeline that follows Julia's own.
- `check_roots` has the root checker prove that no function misses a root.
- `io` gets the progress.

If it fails, the depot is as it was. [`restore`](@ref) is the way back.
"""
function precompile(name::PackageName, more::PackageName...;
                    tuned::Bool = true, check_roots::Bool = true, io::IO = stderr)::Vector{String}
    check_images_are_used()
    ids, settings = unique(PkgId[identify(it) for it in (name, more...)]), Settings(tuned, check_roots, io)
    for id in filter(Base.in_sysimage, ids)
        throw(ArgumentError("$(id.name) is in the system image. `JLOpt.build_sysimage` compiles that"))
    end
    built = mktempdir() do dir
        stage = Stage(dir)
        # Other packages' caches need the standard libraries' as they are.
        built = build_packages(package -> package.id in ids || !is_standard(package), ids, stage, settings)
        stepping(() -> check_loading(ids, built, stage), settings, "Trying the images")
        Base.disable_sigint(() -> install(built))
        return built
    end
    if any(package -> Base.root_module_exists(package.id), built)
        println(io, "This process keeps the code that it has loaded. Start Julia anew to use the images.")
    end
    return [package.id.name for package in built]
end

"Puts each cache where Julia would have. All that can run out of room or rights comes before the first is replaced."
function install(packages::Vector{Package})::Nothing
    created, moves = String[], Pair{String,String}[]
    try
        for package in packages
            make_folder!(created, joinpath(splitpath(abspath(Base.compilecache_dir(package.id)))))
            cache = Base.compilecache_path(package.id, Base.preferences_hash(package.cache))
            for (from, to) in (Base.ocachefile_from_cachefile.((package.cache, cache)), (package.cache, cache))
                isdir(to) && error("$to is a folder")
                copy = push!(created, tempname(dirname(to); cleanup = false))[end]
                push!(moves, cp(from, copy) => to)
            end
        end
    catch error
        foreach(path -> rm(path; force = true), reverse(created))
        throw(JLOptError("cannot write to the depot $(DEPOT_PATH[1]): $(sprint(showerror, error))"))
    end
    foreach(((from, to),) -> Base.Filesystem.rename(from, to), moves)
    return nothing
end

function make_folder!(created::Vector{String}, folder::String)::Nothing
    if !isdir(folder)
        make_folder!(created, dirname(folder))
        push!(created, mkdir(folder))
    end
    return nothing
end

"""
    JLOpt.restore(packages...) -> Vector{String}

Deletes our images of these packages from the depot, or with no argument all of ours, and returns their names. The next
`using` has Julia compile them.
"""
function restore(names::PackageName...)::Vector{String}
    wanted = [name isa Module ? PkgId(name).name : String(name) for name in names]
    root, removed = joinpath(first(DEPOT_PATH), "compiled", "v$JULIA"), String[]
    for (folder, _, files) in (isdir(root) ? walkdir(root) : ()), file in filter(endswith(".$(Libdl.dlext)"), files)
        # Only a package with a UUID has a folder.
        name, image = folder == root ? first(splitext(file)) : basename(folder), joinpath(folder, file)
        (isempty(wanted) || name in wanted) && occursin(mark_of(name), read(image, String)) || continue
        rm(Base.cachefile_from_ocachefile(image); force = true)
        rm(image)
        push!(removed, name)
    end
    return unique!(removed)
end
