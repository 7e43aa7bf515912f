# From the IR that Julia has written for an image to a shared library, which says that it is ours.

const MARK = :jlopt_pipeline
const SHIMS = joinpath(@__DIR__, "..", "..", "ir", JULIA == "1.10" ? "float16-shims-1.10.ll" : "float16-shims.ll")
include_dependency(SHIMS)
const SHIMS_TEXT = read(SHIMS, String)

"How the mark starts. It has the name, so that no image has it by chance, such as this package's own."
mark_of(name::String)::String = "jlopt compiled $name with "

"How the work goes, and where that is told."
struct Settings
    passes::String
    io::IO
end

Settings(tuned::Bool, check_roots::Bool, io::IO)::Settings =
    Settings(pipeline_text(Base.JLOptions().opt_level; dump_native = true, tuned, check_roots), io)

"Does `work`, and tells of it and its time on one line."
function stepping(work::Function, settings::Settings, what::String)::Any
    print(settings.io, what, "… ")
    flush(settings.io)
    start, outcome = time(), "failed"
    try
        result = work()
        outcome = "$(round(time() - start; digits = 1)) s"
        return result
    finally
        println(settings.io, outcome)
        flush(settings.io)
    end
end

"Optimises, compiles and links `archive`, beside which it leaves its files."
function link(name::String, archive::String, image::String, settings::Settings)::Nothing
    dir = dirname(archive)
    objects, extras, extra_object = joinpath.(dir, ("objects.a", "extras.ll", "extras.o"))
    level = Base.JLOptions().opt_level
    jlopt("Compiling $name",
          `-passes=$(settings.passes) -filetype=obj -codegen-opt-level=$level -j $(Sys.CPU_THREADS) $archive -o $objects`, dir)
    mark = [codeunits(mark_of(name) * settings.passes); 0x0]
    write(extras, SHIMS_TEXT, "@$MARK = constant [$(length(mark)) x i8] [", join(("i8 $byte" for byte in mark), ", "), "]\n")
    jlopt("Compiling $name", `-filetype=obj $extras -o $extra_object`, dir)
    output_of("Linking $name", Base.Linking.link_image_cmd([objects, extra_object], image))
    return nothing
end

"""
    JLOpt.pipeline_of(mod::Module) -> Union{String,Nothing}

The pipeline with which jlopt compiled the image that `mod` was loaded from, or `nothing` if Julia compiled it.
"""
function pipeline_of(mod::Module)::Union{String,Nothing}
    id = PkgId(mod)
    if Base.in_sysimage(id)
        image = unsafe_string(Base.JLOptions().image_file)
    else
        cache = get(Base.pkgorigins, id, Base.PkgOrigin()).cachepath
        cache === nothing && return nothing
        image = Base.ocachefile_from_cachefile(cache)
    end
    library = Libdl.dlopen(image, Libdl.RTLD_LAZY | Libdl.RTLD_NOLOAD; throw_error = false)
    library === nothing && return nothing
    mark = Libdl.dlsym(library, MARK; throw_error = false)
    passes = mark === nothing ? nothing : last(split(unsafe_string(Ptr{UInt8}(mark))))
    Libdl.dlclose(library)
    return passes
end
