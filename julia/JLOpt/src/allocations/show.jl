# An explanation in words.

"Such as `sum(::Vector{Int64}; init::Int64)`."
function call_text(@nospecialize(signature::Type))::String
    types, keywords = collect(Any, signature.parameters), ""
    if has_keywords(signature)
        keywords = "; " * join(("$name::$type" for (name, type) in zip(fieldnames(types[2]), fieldtypes(types[2]))), ", ")
        types = types[3:end]
    end
    f = popfirst!(types)
    name = Base.isType(f) ? string(f.parameters[1]) : Base.issingletontype(f) ? string(f.instance) : "(::$f)"
    return "$name($(join(("::$type" for type in types), ", "))$keywords)"
end

counted(count::Int, noun::String)::String = "$count $noun$(count == 1 ? "" : "s")"

function Base.show(io::IO, frame::Frame)::Nothing
    print(io, frame.func)
    place = frame.line > 0 ? "$(frame.file):$(frame.line)" : frame.file
    isempty(place) || printstyled(io, " at ", place; color = :light_black)
    return nothing
end

function Base.show(io::IO, finding::Finding)::Nothing
    printstyled(io, finding.subject; bold = true)
    print(io, finding.on_error_path ? ", only on the way to an error: " : ": ", finding.reason)
    foreach(frame -> print(io, "\n      ", frame), finding.frames)
    return nothing
end

# `@test` prints this short form, so it has all the reasons too.
function Base.show(io::IO, explanation::Explanation)::Nothing
    printstyled(io, explanation.call; bold = true)
    places = count(finding -> finding.cause != :repeated_call, explanation)
    print(io, places == 0 ? " does not allocate" : " may allocate in $(counted(places, "place"))")
    explanation.hidden > 0 && print(io, " unless it throws"^(places == 0), " (error_paths=true shows $(explanation.hidden) more)")
    for finding in explanation
        print(io, "\n\n  ")
        show(io, finding)
    end
    return nothing
end

Base.show(io::IO, ::MIME"text/plain", explanation::Explanation)::Nothing = show(io, explanation)
