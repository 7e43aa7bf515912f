# usage: julia own_tests.jl PACKAGE...
#
# Precompiles each package with JLOpt, runs its own tests in a new process, and has the profiler show that they ran
# code of the image. It changes the first depot, and takes its images out again.
using JLOpt

function run_tests(name::String)::Nothing
    script = """
        import $name
        # Loaded later, these cannot make Julia take another cache of the package.
        import JLOpt, Profile
        passes = something(JLOpt.pipeline_of($name))
        image = Base.ocachefile_from_cachefile(Base.pkgorigins[Base.PkgId($name)].cachepath)
        tests = joinpath(pkgdir($name), "test")
        Profile.init(n = 10^8, delay = 0.002)
        cd(tests)
        Profile.@profile include(joinpath(tests, "runtests.jl"))
        let places = Set{Ptr{Cvoid}}()
            for address in unique(Profile.fetch(include_meta = false))
                # The file's name is the first word of a `Dl_info`.
                info = fill(C_NULL, 4)
                if ccall(:dladdr, Cint, (UInt, Ptr{Ptr{Cvoid}}), address, info) != 0
                    unsafe_string(Ptr{UInt8}(info[1])) == image && push!(places, Ptr{Cvoid}(address))
                end
            end
            isempty(places) && error("no sample is in \$image")
            println("$name passes its tests in Julia \$VERSION, sampled at \$(length(places)) places in the image from \$passes")
        end
        """
    run(`$(Base.julia_cmd()) --startup-file=no --project=$(Base.active_project()) --eval=$script`)
    return nothing
end

for name in ARGS
    built = JLOpt.precompile(name)
    try
        run_tests(name)
    finally
        JLOpt.restore(built...)
    end
end
