"""
Code whose objects the tuned pipeline passes as fields, keeps on the stack, or never boxes. Each of `CHECKS` returns
whether the answer is right. Each of `FREE` allocates in Julia's own pipeline, and must not in ours.
"""
module Calls

mutable struct Counter
    count::Int
    last::Any
end

const SINK = Ref{Any}(nothing)

"Collects, then reuses the freed cells of the common size classes."
@noinline function churn()::Nothing
    GC.gc(false)
    for _ in 1:3000
        SINK[] = Counter(-1, nothing)
        SINK[] = Ref(-1)
        SINK[] = fill(-1, 4)
    end
end

@noinline thrown_by(action::Function)::Any = try action(); nothing catch failure; failure end

@noinline bump!(cell::Base.RefValue{Int}, by::Int)::Nothing = (cell[] += by; nothing)
@noinline function through_ref(n::Int)::Int
    cell = Ref(n)
    bump!(cell, 1)
    bump!(cell, cell[])
    return cell[]
end

mutable struct Countdown
    left::Int
end
@noinline advance!(steps::Countdown)::Union{Int,Nothing} = steps.left == 0 ? nothing : (steps.left -= 1)
@noinline function through_iterator(n::Int)::Int
    steps, total = Countdown(n), 0
    while (step = advance!(steps)) !== nothing
        total += step
    end
    return total
end

@noinline counter_of(n::Int)::Counter = n > 10 ? counter_of(n ÷ 2) : Counter(n, nothing)
@noinline unpacked_result(n::Int)::Int = counter_of(n).count

@noinline is_other(n::Int, known::Counter)::Int = (fresh = Counter(n, nothing); fresh === known ? -1 : fresh.count)
const KNOWN = Counter(0, nothing)
@noinline identity_test(n::Int)::Int = is_other(n, KNOWN)

@noinline function small_vector(index::Int)::Int
    values = zeros(3)
    values[index] = 2.5
    return Int(2 * (values[1] + values[2] + values[3]))
end

@noinline pick(index::Int, first::Any, second::Any)::Any = Any[first, second, nothing][index]
@noinline vector_of_references(index::Int)::Int = pick(index, KNOWN, :second) === :second

@noinline function variable_vector(length::Int, index::Int)::Int
    squares = Vector{Int}(undef, length)
    for number in 1:length
        squares[number] = number^2
    end
    return squares[index]
end
@noinline variable_size(n::Int)::Int = variable_vector(n + 5, n)

@noinline element_of(tuple::Tuple, index::Int)::Any = tuple[index]
@noinline function weight_of(tuple::Tuple{Int,String,Float64}, index::Int)::Int
    element = tuple[index]
    return element isa Int ? element : element isa Float64 ? trunc(Int, element) : sizeof(element)
end
@noinline mixed_tuple(index::Int)::Int = weight_of((100_000, "four", 2.5 * index), index)

"Each with an argument, its result, and the first Julia in which it allocates nothing."
const FREE = [
    (through_ref, 20, 42, v"1.10"), (through_iterator, 5, 10, v"1.10"), (unpacked_result, 100, 6, v"1.10"),
    (identity_test, 7, 7, v"1.10"), (small_vector, 2, 5, v"1.12"), (vector_of_references, 2, 1, v"1.12"),
    (variable_size, 9, 81, v"1.12"), (mixed_tuple, 1, 100_000, v"1.12"), (mixed_tuple, 2, 4, v"1.12"),
    (mixed_tuple, 3, 7, v"1.12"),
]

@noinline function record!(counter::Counter, n::Int)::Nothing
    counter.last = Ref(n)
    churn()
    counter.count += 1
    return nothing
end
@noinline function written_references(n::Int)::Bool
    counter = Counter(0, Ref(0))
    record!(counter, n)
    churn()
    return counter.count == 1 && (counter.last::Base.RefValue{Int})[] == n
end

@noinline spoil!(counter::Counter, n::Int)::Nothing = (counter.count = n; n > 0 && throw(counter); nothing)
@noinline function thrown_and_caught(n::Int)::Bool
    counter = Counter(0, nothing)
    try
        spoil!(counter, n)
    catch thrown
        return thrown === counter && counter.count == n
    end
    return false
end
@noinline spoil_new(n::Int)::Int = (counter = Counter(0, Ref(n)); spoil!(counter, n); counter.count)
@noinline function thrown_through(n::Int)::Bool
    thrown = thrown_by(() -> spoil_new(n))::Counter
    churn()
    return thrown.count == n && (thrown.last::Base.RefValue{Int})[] == n && spoil_new(0) == 0
end

@noinline keep_odd(counter::Counter)::Nothing = (isodd(counter.count) && (KNOWN.last = counter); nothing)
@noinline function kept_by_callee(n::Int)::Bool
    counter = Counter(2n + 1, nothing)
    keep_odd(counter)
    counter.count = n
    is_same = KNOWN.last === counter
    keep_odd(Counter(4n + 1, Ref(n)))
    churn()
    kept = KNOWN.last::Counter
    return is_same && kept.count == 4n + 1 && (kept.last::Base.RefValue{Int})[] == n
end

const FINALIZED = Ref(0)
note_end(counter::Counter)::Nothing = (FINALIZED[] += counter.count; nothing)
@noinline watch(counter::Counter)::Nothing = (counter.count > 0 && finalizer(note_end, counter); nothing)
@noinline function watch_new(n::Int)::Bool
    watch(Counter(n, nothing))
    counter = Counter(1, nothing)
    GC.@preserve counter begin
        watch(counter)
        GC.gc()
        return FINALIZED[] == n
    end
end
@noinline function finalizers(n::Int)::Bool
    FINALIZED[] = 0
    waits = watch_new(n)
    GC.gc()
    return waits && FINALIZED[] == n + 1
end

@noinline holder_of(n::Int, weak::WeakRef)::Counter = (held = Ref(n); weak.value = held; Counter(n, held))
@noinline is_held(holder::Counter, weak::WeakRef)::Bool = (GC.gc(); weak.value === holder.last)
@noinline hold_new(n::Int, weak::WeakRef)::Bool = is_held(holder_of(n, weak), weak)
@noinline function weak_references(n::Int)::Bool
    weak = WeakRef(nothing)
    stays = hold_new(n, weak)
    GC.gc()
    return stays && weak.value === nothing
end

@noinline function bounds_errors(n::Int)::Bool
    constant, variable = thrown_by(() -> small_vector(n)), thrown_by(() -> variable_vector(4, n))
    held = Ref(n)
    references = thrown_by(() -> pick(n, Counter(n, nothing), held))
    churn()
    return constant.a::Vector{Float64} == [0.0, 0.0, 0.0] && variable.a::Vector{Int} == [1, 4, 9, 16] &&
           (references.a::Vector{Any})[2] === held && ((references.a::Vector{Any})[1]::Counter).count == n
end

@noinline function sizes(n::Int)::Bool
    return all(length -> variable_vector(length, length) == length^2, 1:n+40) &&
           thrown_by(() -> variable_vector(0, 1)) isa BoundsError
end

@noinline function rows(n::Int)::Bool
    row = ones(Int, n % 5 + 2)
    for _ in 1:3
        next = Vector{Int}(undef, length(row))
        for index in eachindex(next)
            next[index] = row[end+1-index] + index
        end
        row = next
    end
    return row[1] == length(row) + 3
end

@noinline function letters(length::Int)::String
    bytes = Vector{UInt8}(undef, length)
    for index in 1:length
        bytes[index] = UInt8('a') + index % 2
    end
    return String(bytes)
end
@noinline function strings(n::Int)::Bool
    short, long, number = letters(3), letters(400), Base.dec(UInt(n), 6, true)
    churn()
    return short == "bab" && long == "ba"^200 && letters(0) == "" && parse(Int, number) == -n && sizeof(number) == 7
end

struct Loose
    number::Union{Int8,Nothing}
    text::String
    unset::Any
    Loose(number::Int8) = new(number, "loose")
end
@noinline field_of(number::Int8, index::Int)::Any = getfield(Loose(number), index)
@noinline function tuples(n::Int)::Bool
    text = repeat("x", n % 7 + 1)
    tuple = (n, true, nothing, text, (0x01, 2.5), (repeat("y", 2), n), 'c', Int8(-1), 1.5f0, Int128(n) << 70)
    elements = Any[element_of(tuple, index) for index in 1:10]
    churn()
    return elements[1] === n && elements[2] === true && elements[3] === nothing && elements[4] === text &&
           elements[5] === (0x01, 2.5) && elements[6] === ("yy", n) && elements[7] === 'c' &&
           elements[8] === Int8(-1) && elements[9] === 1.5f0 && elements[10] === Int128(n) << 70 &&
           thrown_by(() -> element_of(tuple, 11)) isa BoundsError && thrown_by(() -> element_of(tuple, 0)) isa BoundsError &&
           field_of(Int8(3), 1) === Int8(3) && field_of(Int8(3), 2) === "loose" &&
           thrown_by(() -> field_of(Int8(3), 3)) isa UndefRefError
end

@noinline function descend(depth::Int, counter::Counter)::Int
    depth == 0 && return counter.count
    scratch = Vector{Int}(undef, depth % 3 + 1)
    scratch[end] = descend(depth - 1, Counter(counter.count + 1, nothing))
    return scratch[depth % 3 + 1]
end
@noinline stack_depth(n::Int)::Bool = descend(30_000, Counter(n, nothing)) == n + 30_000

@noinline function growing(n::Int)::Bool
    cells = Base.RefValue{Int}[]
    for number in 1:n
        push!(cells, Ref(number))
        number % 300 == 7 && churn()
    end
    return sum(cell -> cell[], cells) == n * (n + 1) ÷ 2
end

@noinline function take_turns!(first::Counter, second::Counter, turns::Int)::Int
    turns == 0 && return first.count - second.count
    first.count += turns
    return take_turns!(second, first, turns - 1) + first.count
end
@noinline function two_written(n::Int)::Bool
    first, second = Counter(1, nothing), Counter(n, nothing)
    return take_turns!(first, second, 2) == 6 && first.count == 3 && second.count == n + 1
end

@noinline ones_of(n::Int)::Vector{Int} = SINK[] === missing ? Int[] : ones(Int, n % 3 + 2)
@noinline read_later(address::Ptr{Int})::Int = (churn(); unsafe_load(address))
@noinline function preserved_holders(n::Int)::Bool
    held = ones_of(n)
    weak, holder = WeakRef(held), Any[held, 1]
    return GC.@preserve holder read_later(pointer(held)) == 1 && weak.value !== nothing
end

@noinline raise(value::T) where {T} = throw(value)
@noinline throw_reference(n::Int)::Int = (values = fill(n, n % 3 + 6); n > 1 && raise(getfield(values, 1)); values[1])
@noinline function throw_address(n::Int)::Int
    values = fill(n, n % 3 + 1)
    address = UInt(pointer(values))
    n > 1 && throw((address, values))
    return values[1]
end
@noinline function thrown_addresses(n::Int)::Bool
    address, values = thrown_by(() -> throw_address(n))::Tuple{UInt,Vector{Int}}
    return address == UInt(pointer(values)) && (VERSION < v"1.11" || thrown_by(() -> throw_reference(n))[] == n)
end

const CHECKS = Function[
    written_references, thrown_and_caught, thrown_through, kept_by_callee, finalizers, weak_references, bounds_errors,
    sizes, rows, strings, tuples, stack_depth, growing, two_written, preserved_holders, thrown_addresses,
]

"The result and the bytes that were allocated for it."
@noinline measure(case::F, argument::Int) where {F} = (result = Ref(0); bytes = @allocated(result[] = case(argument)); (result[], bytes))

"Returns the number of faults."
function main()::Int
    faults = String[]
    for n in (7, 1000), check in CHECKS
        check(n)::Bool || push!(faults, "wrong answer from $(nameof(check))")
    end
    free = 0
    for (case, argument, expected, since) in FREE
        measure(case, argument)
        result, bytes = measure(case, argument)
        result == expected || push!(faults, "$(nameof(case)) gives $result")
        bytes == 0 || VERSION < since || push!(faults, "$(nameof(case)) allocates $bytes bytes")
        free += bytes == 0
    end
    foreach(fault -> println(stderr, fault), faults)
    println(2 * length(CHECKS), " checks, and ", free, " of ", length(FREE), " cases without an allocation")
    return length(faults)
end

precompile(main, ())
# Running them also compiles what they call dynamically.
foreach(check -> check(7), CHECKS)
foreach(((case, argument),) -> measure(case, argument), FREE)
KNOWN.last = SINK[] = nothing

end
