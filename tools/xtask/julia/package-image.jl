# usage: julia package-image.jl emit SOURCE.jl DIR
#            writes DIR/unoptimised.a, the package's IR, and DIR/header.ji
#        julia package-image.jl emit-whole SOURCE.jl DIR
#            the same with the IR of all that the package calls directly, also in Base and the standard libraries
#        julia package-image.jl run SOURCE.jl DIR IMAGE.so
#            makes IMAGE.so the package's cache in the first depot, loads it, and exits with the package's main()

function emit(name::String, source::String, dir::String, flags::Cmd)::Nothing
    # The cache would otherwise depend on the extensions of the packages that this one uses.
    code = """isdefined(Base, :loadable_extensions) && (Base.loadable_extensions = Base.PkgId[])
              Base.include_package_for_output(Base.PkgId($(repr(name))), $(repr(source)), $(repr(DEPOT_PATH)),
              String[], $(repr(Base.load_path())), Pair{Base.PkgId,UInt128}[], nothing)"""
    run(`$(Base.julia_cmd()) -C $(ENV["JULIA_CPU_TARGET"]) $flags --startup-file=no --output-incremental=yes
         --output-ji $dir/header.ji --output-unopt-bc $dir/unoptimised.a -e $code`)
    return nothing
end

function load(name::String, dir::String, image::String)::Module
    cache = mkpath(joinpath(DEPOT_PATH[1], "compiled", "v$(VERSION.major).$(VERSION.minor)"))
    installed = cp(image, joinpath(cache, "$name.so"))
    # A cache's header ends with the checksum of its native code, and then with its own.
    header = [read(joinpath(dir, "header.ji")); reinterpret(UInt8, [Base._crc32c(read(image))])]
    write(joinpath(cache, "$name.ji"), header, Base._crc32c(header))
    package = Base.require(Main, Symbol(name))
    # Julia silently rebuilds a cache that it rejects.
    any(samefile(installed, library) for library in Libc.Libdl.dllist()) && read(installed) == read(image) ||
        error("Julia did not load $image")
    return package
end

const SOURCE = ARGS[2]
const NAME = first(splitext(basename(SOURCE)))
if ARGS[1] == "emit"
    emit(NAME, SOURCE, ARGS[3], ``)
elseif ARGS[1] == "emit-whole"
    emit(NAME, SOURCE, ARGS[3], `--sysimage-native-code=no`)
else
    const PACKAGE = load(NAME, ARGS[3], ARGS[4])
    exit(PACKAGE.main())
end
