const UUIDS = Dict(name => "6a1f0c52-0000-4000-8000-00000000000$n" for (n, name) in enumerate(["Leaf", "Side", "Top", "Broken"]))

"Writes a package whose `body` has its `uses` loaded."
function write_package(root, name, uses, body; toml = "")
    mkpath(joinpath(root, name, "src"))
    dependencies = join("$it = \"$(UUIDS[it])\"\n" for it in uses)
    write(joinpath(root, name, "Project.toml"), "name = \"$name\"\nuuid = \"$(UUIDS[name])\"\n[deps]\n$dependencies$toml")
    write(joinpath(root, name, "src", "$name.jl"), "module $name\n$(join("import $it\n" for it in uses))$body\nend\n")
end

function write_project(root)
    write_package(root, "Side", [], "struct Kind end")
    write_package(root, "Leaf", [], """
        const DEPOT = DEPOT_PATH[1]
        @noinline peek(cell) = cell[]
        @noinline total(n::Int) = sum(i -> peek(Ref(i)), 1:n) + Int(Float16(n) * Float16(2))
        precompile(total, (Int,))
        function extended end
        """; toml = "[weakdeps]\nSide = \"$(UUIDS["Side"])\"\n[extensions]\nLeafSideExt = \"Side\"\n")
    mkpath(joinpath(root, "Leaf", "ext"))
    write(joinpath(root, "Leaf", "ext", "LeafSideExt.jl"), "module LeafSideExt\nimport Leaf, Side\nLeaf.extended(::Side.Kind) = 7\nend")
    write_package(root, "Top", ["Leaf", "Side"], "answer() = Leaf.extended(Side.Kind())")
    # Julia's own precompilation writes an object file, so only ours fails.
    write_package(root, "Broken", ["Leaf"], "Base.JLOptions().outputunoptbc == C_NULL || error(\"no bitcode, please\")")
    write(joinpath(root, "Project.toml"), "[deps]\n", ("$name = \"$uuid\"\n" for (name, uuid) in UUIDS)...)
    entries = Dict("Leaf" => "weakdeps = [\"Side\"]\nextensions = { LeafSideExt = \"Side\" }", "Side" => "",
                   "Top" => "deps = [\"Leaf\", \"Side\"]", "Broken" => "deps = [\"Leaf\"]")
    write(joinpath(root, "Manifest.toml"), "manifest_format = \"2.0\"\n",
          ("[[deps.$name]]\nuuid = \"$(UUIDS[name])\"\npath = \"$name\"\n$rest\n" for (name, rest) in entries)...)
end

contents(root) = Dict(joinpath(dir, name) => name in files ? read(joinpath(dir, name)) : nothing
                      for (dir, dirs, files) in walkdir(root) for name in [dirs; files])

@testset "package images" begin
    root = mktempdir(; prefix = "a 'b' \$c ")
    depot = mkdir(joinpath(root, "depot"))
    write_project(root)
    pushfirst!(DEPOT_PATH, depot)
    pushfirst!(LOAD_PATH, root)
    try
        # What a plain `using` in a new process comes to.
        evaluate(code) = JLOpt.output_of("A test", JLOpt.child(DEPOT_PATH); input = "using JLOpt\n$code")
        pipelines = "print(map(JLOpt.pipeline_of, (Top, Leaf, Base.get_extension(Leaf, :LeafSideExt))))"
        ours = "julia<level=2;dump_native;tuned;check_roots>"

        @test_throws "no bitcode, please" JLOpt.precompile("Broken"; io = devnull)
        @test isempty(readdir(depot))

        write(joinpath(mkdir(joinpath(root, "loose")), "Loose.jl"), "module Loose end")
        push!(LOAD_PATH, joinpath(root, "loose"))
        JLOpt.precompile("Loose"; tuned = false, check_roots = false, io = devnull)
        @test evaluate("using Loose; print(JLOpt.pipeline_of(Loose))") == "julia<level=2;dump_native>"
        pop!(LOAD_PATH)

        progress = IOBuffer()
        @test sort(JLOpt.precompile(:Top; io = progress)) == ["Leaf", "LeafSideExt", "Side", "Top"]
        @test occursin("[4/4]", String(take!(progress)))
        @test evaluate("""
            using Top, Leaf
            $pipelines
            measured(n) = @allocated Leaf.total(n)
            print((Top.answer(), Leaf.total(100), measured(100), Leaf.DEPOT))
            """) == string((ours, ours, ours), (7, 5250, 0, depot))

        before = contents(depot)
        @test_throws JLOpt.JLOptError JLOpt.precompile("Broken"; io = devnull)
        @test contents(depot) == before

        @testset "a change of the source makes an image stale" begin
            write_package(root, "Top", ["Leaf", "Side"], "answer() = 8")
            @test evaluate("using Top, Leaf; print((Top.answer(), JLOpt.pipeline_of.((Top, Leaf))...))") == string((8, nothing, ours))
        end

        @testset "there is a way back" begin
            @test JLOpt.restore("Side") == ["Side"]
            @test "Leaf" in JLOpt.restore()
            @test evaluate("using Top, Leaf; $pipelines") == string((nothing, nothing, nothing))
            @test JLOpt.restore() == []
        end

        write(joinpath(root, "Side", "src", "Side.jl"), "__precompile__(false)\nmodule Side end")
        @test_throws "__precompile__(false)" JLOpt.precompile("Side"; io = devnull)
        write_package(root, "Side", [], "__init__() = exit(0)")
        @test_throws "calls `exit`" JLOpt.precompile("Side"; io = devnull)
        @test_throws "no installed package" JLOpt.precompile("Absent")
        @test_throws "build_sysimage" JLOpt.precompile(Base)
        @test_throws "is a folder" JLOpt.build_sysimage(root)
    finally
        popfirst!(DEPOT_PATH)
        popfirst!(LOAD_PATH)
    end
end
