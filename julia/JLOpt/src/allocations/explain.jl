# What a call may allocate, as values.

# The standard library's parser would load Dates, which then could not come from an image of ours.
const Parser = VERSION >= v"1.12-" ? Base.TOML.Parser{nothing} : Base.TOML.Parser

"A line of a function, which may be inlined. `line` is 0 if it is unknown."
struct Frame
    func::String
    file::String
    line::Int
end

"""
One place where a call may allocate.

- `cause` is `:allocation`, `:dispatch`, `:unknown_code`, `:signal`, `:stale_code`, or `:repeated_call` for one more call
  of a function whose allocations are listed.
- `type` is what is allocated, or `nothing` if only the run shows that.
- `subject` and `reason` say it in words.
- `frames` is a shortest chain of calls that leads there, outermost first.
- `on_error_path` is whether it is only reached on the way to an error that leaves the call.
"""
struct Finding
    cause::Symbol
    type::Union{Type,Nothing}
    subject::String
    reason::String
    frames::Vector{Frame}
    on_error_path::Bool
end

"The [`Finding`](@ref)s of a call, as a vector. It is empty only if the call is proved not to allocate."
struct Explanation <: AbstractVector{Finding}
    call::String
    findings::Vector{Finding}
    "How many more there are on the way to an error."
    hidden::Int
end

Base.size(explanation::Explanation)::Tuple{Int} = size(explanation.findings)
Base.getindex(explanation::Explanation, index::Int)::Finding = explanation.findings[index]

"""
    JLOpt.explain(f, types; error_paths = false, tuned = false) -> Explanation

Each place where a call of `f` with arguments of these concrete `types` may allocate, in it and in all that it calls.
Nothing is run.

- `error_paths` adds what is allocated only on the way to an error that leaves the call.
- `tuned` asks about the pipeline of [`JLOpt.precompile`](@ref), and not about Julia's.
- `title` is what to print for the call.
"""
function explain(@nospecialize(f::Any), @nospecialize(types::Union{Tuple,Type{<:Tuple}} = Base.default_tt(f));
                 error_paths::Bool = false, tuned::Bool = false, title::Union{String,Nothing} = nothing)::Explanation
    check_julia()
    # The methods that count are those which a call from here would run.
    signature, world = Base.signature_type(f, types), @ccall jl_get_tls_world_age()::UInt
    if !Base.isdispatchtuple(signature)
        # Such an argument would be taken to be in a box already.
        throw(ArgumentError("$types is not concrete. Ask about each type that an argument has, such as Int or Type{Int}"))
    elseif !(f isa Union{Core.Builtin,Core.OpaqueClosure}) && isempty(methods_of(signature, world))
        # The call would only throw, and so be clean.
        throw(ArgumentError("no method matches $(call_text(signature)), or several do and none is the most specific"))
    elseif Base.JLOptions().compile_enabled in (0, 3)
        throw(JLOptError("this Julia interprets code, which allocates. Start it without --compile"))
    end
    return explanation(signature, something(title, call_text(signature)), world, error_paths, tuned)
end

"Such a call is `Core.kwcall(keywords, f, arguments...)`."
has_keywords(@nospecialize(signature::Type))::Bool =
    signature.parameters[1] === typeof(Core.kwcall) && length(signature.parameters) >= 3

"For a call with keywords, the methods that take its other arguments, since a last resort matches any such call."
function methods_of(@nospecialize(signature::Type), world::UInt)::Vector{Method}
    has_keywords(signature) && (signature = Tuple{signature.parameters[3:end]...})
    return Method[match.method for match in something(Base._methods_by_ftype(signature, -1, world), [])]
end

"""
    JLOpt.may_allocate(f, types; error_paths = false, tuned = false) -> Bool

`false` only if it is proved that no call of `f` with these `types` allocates, unless it throws. See [`explain`](@ref).
"""
may_allocate(@nospecialize(f::Any), @nospecialize(types::Union{Tuple,Type{<:Tuple}} = Base.default_tt(f));
             options...)::Bool = !isempty(explain(f, types; options...))

function explanation(@nospecialize(signature::Type), call::String, world::UInt, error_paths::Bool, tuned::Bool)::Explanation
    caller = caller_of(signature, world)
    findings = mktempdir() do dir
        bitcode = joinpath(dir, "call.bc")
        emitted = emit(caller, world, bitcode)
        # A caller that inlines the method does not show the level of that one's module.
        levels = [@ccall(jl_get_module_optlevel(method.module::Any)::Cint) for method in methods_of(signature, world)]
        passes = "globaldce," * pipeline_text(minimum(filter(>=(0), levels); init = emitted.level); tuned)
        toml = jlopt("Explaining the call", `-passes=$passes --explain-call=$ENTRY --toml $bitcode`, dir)
        entry = only(Base.TOML.parse(Parser(toml))["functions"])
        return Finding[finding(table, emitted.constants) for table in entry["findings"]]
    end::Vector{Finding}
    # Two lowered calls may be one in the source.
    unique!(it -> (it.subject, it.reason, it.frames), findings)
    !tuned && all(it -> it.on_error_path, findings) && prepend!(findings, stale_code(caller, world))
    shown = filter(it -> error_paths || !it.on_error_path, findings)
    return Explanation(call, shown, length(findings) - length(shown))
end

function finding(table::Dict{String,Any}, constants::Dict{String,Handle})::Finding
    cause, site = Symbol(table["cause"]), last(table["steps"])
    address = get(constants, get(site, "constant", ""), C_NULL)
    constant = address == C_NULL ? nothing : unsafe_pointer_to_objref(address)
    subject::String, type = site["subject"], nothing
    if cause == :allocation
        type = constant isa Type ? constant : type_of_runtime(subject)
        type === nothing || (subject = replace(subject, r"`[^`]*`|^object" => _ -> "`$type`"; count = 1))
    elseif constant isa Union{Function,Type}
        subject = cause == :dispatch ? "$subject of `$constant`" : "call of `$constant` through the runtime"
    elseif constant isa Core.Binding
        subject = "reading of the global `$(constant.globalref.name)`"
    end
    any(step -> step["caught"], table["steps"]) && (subject *= ", inside a `try`")
    return Finding(cause, type, subject, site["reason"], chain(table), table["on_error_path"])
end

"The runtime's allocators and boxes are named for types of `Core`."
function type_of_runtime(subject::String)::Union{Type,Nothing}
    name = match(r"^(?:boxed )?`(\w+)`$", subject)
    return name !== nothing && isdefined(Core, Symbol(name[1])) ? getglobal(Core, Symbol(name[1])) : nothing
end

function chain(table::Dict{String,Any})::Vector{Frame}
    frames, steps, omitted = Frame[], table["steps"], table["omitted_calls"]
    for step in steps
        step === last(steps) && omitted > 0 && push!(frames, Frame("($omitted more calls)", "", 0))
        isempty(step["frames"]) && add_frame!(frames, Frame(step["function"], "", 0))
        foreach(fields -> add_frame!(frames, Frame(fields...)), step["frames"])
    end
    return frames
end

"Leaves out what nobody can act on: our callers, the insides of other files' macros, and a method's keyword sorter."
function add_frame!(frames::Vector{Frame}, frame::Frame)::Nothing
    (frame.func == ENTRY || occursin(String(OPERATION), frame.func)) && return nothing
    outer = isempty(frames) ? nothing : last(frames)
    body_of = match(r"^#([^#\d][^#]*)#\d+$", frame.func)
    if body_of !== nothing
        outer !== nothing && outer.func == body_of[1] && pop!(frames)
        push!(frames, Frame(body_of[1], frame.file, frame.line))
    elseif frame.func != "macro expansion" || outer !== nothing && outer.file == frame.file
        push!(frames, frame)
    end
    return nothing
end
