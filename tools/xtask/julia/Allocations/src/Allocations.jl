"Functions that allocate in many ways, and clean ones, on which `cargo xtask gate` tries `--deny-allocations`."
module Allocations

"""
A function, what makes its arguments, and what must be shown of it:

- `:allocates`: `@allocated` is above 0.
- `:clean`: it is 0, and the gate passes the function's own module.
- `:clean_with_callees`: it is 0, and the gate passes an image, which has the callees and the names of C functions.
- `:unproved`: it is 0 for these arguments, and the gate need not pass it.
"""
const CASES = Tuple{Function,Function,Symbol}[]

macro case(expected, arguments, definition)
    return esc(quote
        @noinline $definition
        push!(CASES, ($(definition.args[1].args[1]), () -> $arguments, $expected))
    end)
end

mutable struct Counter
    n::Int
end
mutable struct Cell
    value::Any
end
mutable struct Node
    next::Union{Node,Nothing}
end
struct Point
    x::Float64
    y::Float64
end
struct Loose
    x::Real
end
abstract type Shape end
for name in (:A, :B, :C, :D, :E)
    @eval struct $name <: Shape
        side::Float64
    end
    @eval area(shape::$name) = shape.side^2
end

rate = 1.5
total::Float64 = 0.0
floats() = collect(1.0:64.0)
integers() = collect(1000:1063)

@noinline keep!(cell::Cell, x) = (cell.value = x; nothing)
@noinline keep_later!(cell::Cell, n::Int) = keep!(cell, Counter(n))
@noinline twice(x::Int) = 2x
@noinline checked(v::Vector{Int}, i::Int) = v[i]
@noinline refuse(n::Int) = throw(ArgumentError("$n is refused"))
@noinline positive(n::Int) = n > 0 ? n : refuse(n)
@noinline ping(cell::Cell, n::Int) = n == 0 ? keep!(cell, Counter(n)) : pong(cell, n - 1)
@noinline pong(cell::Cell, n::Int) = ping(cell, n)
@noinline is_even(n::Int) = n == 0 || is_odd(n - 1)
@noinline is_odd(n::Int) = n != 0 && is_even(n - 1)
@noinline scaled(x::Int; by = 2) = fill(x, by)
@noinline keep_any!(cell::Cell, @nospecialize(x)) = (cell.value = x; nothing)
@noinline fill_until_full!(cell::Cell, v::Vector{Int}) = for i in Iterators.countfrom()
    cell.value = Counter(v[i])
end
callback(n::Int)::Int = length(string(n))

# Objects of the function's own.
@case :allocates (1,) new_object(n) = Counter(n)
@case :allocates (-1,) returned_in_union(n) = n > 0 ? n : Counter(n)
@case :allocates (1,) returned_in_tuple(n) = (n, Counter(n))
@case :allocates (Cell(0), 1.5) boxed_float!(cell, x) = (cell.value = x; nothing)
@case :allocates (Cell(0), 10^6) boxed_integer!(cell, n) = (cell.value = n; nothing)
@case :allocates (Cell(0), 'α') boxed_char!(cell, c) = (cell.value = c; nothing)
@case :allocates (Any[0], Point(1, 2)) boxed_struct!(v, p) = (v[1] = p; nothing)
@case :allocates (2.5,) typed_global!(x) = (global total = x; nothing)
@case :allocates (Node(nothing),) linked!(node) = (node.next = Node(nothing); nothing)
@case :allocates (integers(),) captured(v) = (s = 0; foreach(x -> s += x, v); s::Int)

# Objects that the runtime makes.
@case :allocates (100,) new_vector(n) = Vector{Int}(undef, n)
@case :allocates (10,) new_matrix(n) = zeros(n, n)
@case :allocates (Int[], 1000) pushed!(v, n) = (for i in 1:n; push!(v, i); end; nothing)
@case :allocates (Int[], 1000) resized!(v, n) = (resize!(v, n); nothing)
@case :allocates (Int[], 1000) hinted!(v, n) = (sizehint!(v, n); nothing)
@case :allocates (floats(),) copied(v) = copy(v)
@case :allocates (floats(),) sliced(v) = sum(v[2:end])
@case :allocates (floats(),) broadcast_sum(v) = sum(v .* v)
@case :allocates (floats(),) reshaped(v) = reshape(v, 8, 8)
@case :allocates (floats(),) weak(v) = WeakRef(v)
@case :allocates (12345,) printed(n) = string(n)
@case :allocates ("left", "right") joined(a, b) = a * b
@case :allocates ("some text",) cut(text) = text[2:5]
@case :allocates (Dict{Int,Int}(), 100) inserted!(d, n) = (for i in 1:n; d[i] = i; end; nothing)
@case :allocates (IdDict{Any,Any}(), integers()) by_identity!(d, v) = (for x in v; d[x] = v; end; nothing)
@case :allocates (:x,) quoted(name) = :($name + 1)
@case :allocates (10,) big_power(n) = big(n)^30
@case :allocates () new_task() = Task(floats)
@case :allocates (IOBuffer(), "text"^100) written!(io, text) = (write(io, text); nothing)
@case :allocates (r"b+", "abbc") matched(pattern, text) = match(pattern, text)

# Calls that are resolved at run time.
@case :allocates (floats(),) untyped_global!(v) = (@inbounds v[1] = rate * rate; nothing)
@case :allocates (floats(),) splatted(v) = max(v...)::Float64
@case :allocates (Loose(1.5),) abstract_field(l) = (l.x * l.x)::Float64
@case :allocates (Shape[A(1), E(2)],) dispatched(v) = (s = 0.0; for x in v; s += area(x)::Float64; end; s)
@case :allocates (1.5,) latest(x) = Base.invokelatest(sin, x)::Float64
@case :allocates (Cell(Point(1, 2)), :x) field_by_name(cell, name) = getfield(cell.value, name)
@case :allocates (@cfunction(callback, Int, (Int,)), 10^6) through_pointer(f, n) = ccall(f, Int, (Int,), n)

# Callees.
@case :allocates (Cell(0), 1) escapes_into_callee!(cell, n) = keep!(cell, Counter(n))
@case :allocates (Cell(0), 1) two_calls_down!(cell, n) = keep_later!(cell, n)
@case :allocates (Cell(0), 5) mutually_recursive!(cell, n) = ping(cell, n)
@case :allocates (1,) keywords(n) = length(scaled(n; by = 9))
@case :allocates (Cell(0), 1.5) boxed_argument!(cell, x) = keep_any!(cell, x)
@case :allocates (rand(1000),) sorted!(v) = (sort!(v); nothing)

# Errors that do not leave the function.
@case :allocates (integers(), 0) caught_bounds(v, i) = try v[i] catch; 0 end
@case :allocates (integers(), 0) caught_from_callee(v, i) = try checked(v, i) catch; 0 end
@case :allocates (-1,) caught_two_calls_down(n) = try positive(n) catch; 0 end
@case :allocates (-1,) caught_own(n) = try n > 0 ? n : throw(Counter(n)) catch; 0 end
@case :allocates (1.5,) caught_inexact(x) = try Int(x) catch; 0 end
@case :allocates (Cell(0), integers()) ended_by_error!(cell, v) = try fill_until_full!(cell, v) catch; end
@case :allocates (Counter(0), -1) function caught_after_finally!(counter, n)
    try
        try positive(n) finally counter.n += 1 end
    catch
        0
    end
end

@case :clean (1.5, 2) arithmetic(x, n) = sqrt(x) * n + abs(x)
@case :clean (7, 2) divided(a, b) = div(a, b) + Base.checked_add(a, b)
@case :clean (2.0,) converted(x) = Int(x) + UInt8(3)
@case :clean (floats(), 2.0, floats()) axpy!(y, a, x) = (for i in eachindex(x, y); y[i] += a * x[i]; end; nothing)
@case :clean (floats(),) summed(v) = (s = 0.0; @simd for x in v; s += x; end; s)
@case :clean (ones(4, 4),) trace(m) = (s = 0.0; for i in axes(m, 1); s += m[i, i]; end; s)
@case :clean (floats(),) viewed(v) = (s = 0.0; for x in view(v, 2:9); s += x; end; s)
@case :clean (integers(), 1, 2) swapped!(v, i, j) = ((v[i], v[j]) = (v[j], v[i]); nothing)
@case :clean (3,) asserted(n) = (@assert n > 0 "$n is not positive"; n)
@case :clean (3,) validated(n) = n > 0 ? n : throw(DomainError(n, "must be positive"))
@case :clean (3,) refused_by_callee(n) = n > 0 ? n : refuse(n)
@case :clean (3,) local_object(n) = (c = Counter(0); for i in 1:n; c.n += i; end; c.n)
@case :clean (Point(1, 2),) immutable_result(p) = Point(p.y, p.x)
@case :clean (3,) small_union(n) = n > 0 ? n : nothing
@case :clean (Union{Int,Missing}[1, missing],) skipping(v) = (s = 0; for x in v; s += coalesce(x, 0); end; s)
@case :clean (Cell(0), "text") barrier!(cell, x) = (cell.value = x; nothing)
@case :clean (Cell(0), Int8(-3)) cached_box!(cell, n) = (cell.value = n; nothing)
@case :clean (Cell("a"), Cell("a")) identical(a, b) = a.value === b.value
@case :clean (Threads.Atomic{Int}(0),) atomic!(shared) = Threads.atomic_add!(shared, 1)
@case :clean (20,) fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
@case :clean (floats(),) preserved(v) = GC.@preserve v unsafe_load(pointer(v))
@case :clean (1.5,) kept(x) = (Base.donotdelete(x); nothing)
@case :clean () random() = rand()
@case :clean (Float16(1.5),) half(x) = x * x + x
@case :clean (Counter(0), 3) nothing_to_catch!(counter, n) = try counter.n += n catch; 0 end

@case :clean_with_callees (3,) calls_clean(n) = twice(n) + twice(n + 1)
@case :clean_with_callees (integers(), 1) callee_may_throw(v, i) = checked(v, i) + positive(i)
@case :clean_with_callees (10,) parity(n) = is_even(n)
@case :clean_with_callees (Counter(0), 3) cleaned_up!(counter, n) = try positive(n) finally counter.n += 1 end
@case :clean_with_callees (floats(), floats()) moved!(a, b) = (unsafe_copyto!(pointer(a), pointer(b), 8); nothing)
@case :clean_with_callees (zeros(UInt8, 64),) filled!(v) = (fill!(v, 0x01); nothing)
@case :clean_with_callees ("some text",) c_length(text) = ccall(:strlen, Csize_t, (Ptr{UInt8},), text)
@case :clean_with_callees (Cell(0),) identity_hash(cell) = objectid(cell) + time_ns()
@case :clean_with_callees (Dict(Int16(1) => 2.0f0), Int16(1)) looked_up(d, key) = d[key]
@case :clean_with_callees (Float32[1, 2, 3],) sum_of_view(v) = sum(view(v, 1:2))

@case :unproved (Cell(0), 7) small_integer!(cell, n) = (cell.value = n; nothing)
@case :unproved (sizehint!(Int[], 8),) has_room!(v) = (push!(v, 1); nothing)
@case :unproved (integers(), 1) not_thrown(v, i) = try v[i] catch; 0 end

for (f, arguments, _) in CASES
    precompile(f, map(typeof, arguments())) || error("cannot compile $f")
end

end
