# usage: julia sysimage.jl
#
# Builds a system image with packages in it, and runs the checks of the workload from there.
using JLOpt, Test

push!(LOAD_PATH, joinpath(@__DIR__, "..", "..", "..", "tools", "xtask", "julia"))
mktempdir() do dir
    image = JLOpt.build_sysimage(joinpath(dir, "sys.so"); packages = ["Workload", "JLOpt"])
    @test readdir(dir) == ["sys.so"]
    script = """
        using Workload, JLOpt
        Base.in_sysimage(Base.PkgId(Workload)) && JLOpt.may_allocate(zeros, (Int,)) || exit(1)
        println("Julia ", VERSION, " runs on a system image from ", something(JLOpt.pipeline_of(Workload)))
        exit(Workload.main())
        """
    print(JLOpt.output_of("The workload", JLOpt.child(DEPOT_PATH, `--sysimage=$image`); input = script))
end
