# A system image: the running one and some packages, all through our pipeline.

"Small modules bound the memory that each core needs."
const SHARDS = 8

"""
    JLOpt.build_sysimage(path; packages = [], cpu_target = "native", one_module = false,
                         tuned = true, check_roots = true, io = stderr) -> String

Compiles all of the running system image, with `packages` and their dependencies, through juliair's pipeline. Returns the
absolute path for `julia --sysimage`. No depot is changed, and `path` only once Julia has started on the image.

- `cpu_target` is as for `julia --cpu-target`. The default is `JULIA_CPU_TARGET` if that is set.
- `one_module` lets the pipeline see every callee. It then uses one core, and about 5 GB.
- The rest are those of [`precompile`](@ref).
"""
function build_sysimage(path::AbstractString; packages::Union{AbstractVector,Tuple} = (),
                        cpu_target::AbstractString = get(ENV, "JULIA_CPU_TARGET", "native"), one_module::Bool = false,
                        tuned::Bool = true, check_roots::Bool = true, io::IO = stderr)::String
    check_images_are_used()
    path = abspath(path)
    isdir(path) && throw(ArgumentError("$path is a folder. Name the image's file, such as sys.$(Libdl.dlext)"))
    isdir(dirname(path)) || throw(ArgumentError("there is no folder $(dirname(path))"))
    # Julia takes any other file for an image without code.
    endswith(path, ".$(Libdl.dlext)") || throw(ArgumentError("the name of an image ends with .$(Libdl.dlext)"))
    ids, settings = PkgId[identify(name) for name in packages], Settings(tuned, check_roots, io)
    # Beside its place, the image can be renamed, and there is room for it.
    mktempdir(dirname(path)) do dir
        stage, archive, image = Stage(dir), joinpath(dir, "unoptimised.a"), joinpath(dir, basename(path))
        isempty(ids) || build_packages(Returns(false), ids, stage, settings)
        stepping(settings, "The system image: generating IR, which takes minutes") do
            dump_sysimage(ids, archive, String(cpu_target), one_module ? 1 : SHARDS, stage)
        end
        stepping(settings, "The system image: optimising and compiling, which takes longer") do
            link("the system image", archive, image, settings)
        end
        stepping(settings, "Trying the image") do
            input = "all(Base.in_sysimage, $(source_text(ids))) || error(\"it lacks a package\")"
            output_of("Starting Julia on the image", child([stage.scratch; DEPOT_PATH], `--sysimage=$image`); input)
        end
        Base.Filesystem.rename(image, path)
    end
    return path
end

function dump_sysimage(ids::Vector{PkgId}, archive::String, cpu_target::String, shards::Int, stage::Stage)::Nothing
    # A Julia that writes a system image runs no `__init__`, not even Base's. At the next start, that adds to the paths.
    script = """
        Base.reinit_stdio()
        Sys.__init_build()
        append!(empty!(DEPOT_PATH), $(repr([map(abspath, DEPOT_PATH); stage.depot])))
        append!(empty!(LOAD_PATH), $(repr(map(abspath, Base.load_path()))))
        foreach(Base.require, $(source_text(ids)))
        empty!(DEPOT_PATH)
        empty!(LOAD_PATH)
        """
    file = joinpath(stage.dir, "load.jl")
    write(file, script)
    function write_output(flags::Cmd)::Nothing
        julia = `$(Base.julia_cmd(; cpu_target)) --startup-file=no --history-file=no $flags`
        environment = ("JULIA_IMAGE_THREADS" => shards, "JULIA_NUM_THREADS" => 1, "JULIA_PKG_PRECOMPILE_AUTO" => 0)
        output_of("Generating the system image", addenv(julia, environment...))
        return nothing
    end
    if JULIA == "1.10" && ';' in cpu_target
        # This Julia keeps all its targets only if it starts from an image without code.
        codeless = joinpath(stage.dir, "codeless.ji")
        write_output(`--cpu-target=native --output-ji=$codeless $file`)
        write_output(`--sysimage=$codeless --output-unopt-bc=$archive --eval=nothing`)
    else
        write_output(`--output-unopt-bc=$archive $file`)
    end
    return nothing
end
