# Finding `jlopt`, and running it and other programs.

"What a function of JLOpt throws when a tool is missing or fails. The depot is then as it was."
struct JLOptError <: Exception
    message::String
end

Base.showerror(io::IO, error::JLOptError)::Nothing = print(io, "JLOpt: ", error.message)

const INSTALLATION = "Run `cargo xtask install-jlopt` in a checkout of juliair, and put cargo's `bin` on the PATH"
const JULIA = "$(VERSION.major).$(VERSION.minor)"
"This Julia's runtime profile, once it has been probed."
const PROFILE = Ref{Union{String,Nothing}}(nothing)

function check_julia()::Nothing
    JULIA in ("1.10", "1.12") || throw(JLOptError("this is Julia $VERSION. Use 1.10 or 1.12"))
    return nothing
end

function find_jlopt()::String
    check_julia()
    program = Sys.which("jlopt")
    program === nothing && throw(JLOptError("`jlopt` is not on the PATH. $INSTALLATION"))
    return program
end

"Runs a program, and returns what it printed. `task` names the work in an error, which has all of the output."
function output_of(task::String, command::Cmd; input::String = "")::String
    # Pipes would need tasks of their own, which an interrupt may hit in place of this one.
    return mktempdir() do dir
        stdin, stdout, stderr = joinpath.(dir, ("input", "output", "messages"))
        write(stdin, input)
        process = run(pipeline(command; stdin, stdout, stderr); wait = false)
        try
            success(process) && return read(stdout, String)
        finally
            kill(process, Base.SIGKILL)
        end
        ending = process.termsignal == 0 ? "status $(process.exitcode)" : "signal $(process.termsignal)"
        throw(JLOptError(rstrip("$task failed with $ending:\n$(read(stdout, String))$(read(stderr, String))")))
    end
end

"Runs `jlopt` for the running Julia, with its files in `dir`."
function jlopt(task::String, arguments::Cmd, dir::String)::String
    # This variable would name another Julia.
    program = addenv(`$(find_jlopt())`, "JLOPT_JULIA" => nothing)
    if PROFILE[] === nothing
        julia = joinpath(Sys.BINDIR, Base.julia_exename())
        PROFILE[] = output_of("Probing this Julia", `$program --probe-julia=$julia`)
    end
    profile = joinpath(dir, "profile.json")
    write(profile, PROFILE[])
    return output_of(task, `$program --runtime=$profile $arguments`)
end

"Julia's pipeline with the options that are on, such as `julia<level=2;tuned>`."
pipeline_text(level::Integer; options...)::String =
    "julia<" * join(["level=$level"; [string(name) for (name, is_on) in options if is_on]], ';') * ">"

# A system image that has this package may run on another machine.
__init__()::Nothing = PROFILE[] = nothing
