# The cases of the gate, and more whose callees only a whole call has.
include(joinpath(@__DIR__, "..", "..", "..", "tools", "xtask", "julia", "Allocations", "src", "Allocations.jl"))

@eval Allocations begin
    @noinline passed_on(g, x) = apply(g, x)
    @noinline apply(g, x) = g(x)
    @noinline counted(xs...) = length(xs) + first(xs)

    @case :allocates (1.5,) function_not_specialised(x) = passed_on(y -> x * y, x)::Float64
    @case :allocates (10^6, 10^7) variadic(a, b) = counted(a, b)
    @case :allocates (Set{Int}(), 100) set_grown!(s, n) = (union!(s, 1:n); nothing)
    @case :allocates (floats(),) filtered(v) = length(filter(>(2), v))
    @case :allocates ("a,b",) fields(text) = length(split(text, ','))
    @case :allocates (ones(4, 4),) multiplied(m) = m * m
    @case :allocates (1.5,) interpolated(x) = "x = $x"
    @case :allocates (floats(),) masked(v) = v[v .> 3]

    @case :clean_with_callees (floats(), floats()) dotted(x, y) = (s = 0.0; for i in eachindex(x, y); s += x[i] * y[i]; end; s)
    @case :clean_with_callees (Dict(1 => 2.0), 1) by_integer(d, k) = d[k]
    @case :clean_with_callees (Dict("a" => 1), "a") by_string(d, k) = get(d, k, 0)
    @case :clean_with_callees (Dict(:a => 1), :a) by_symbol(d, k) = haskey(d, k)
    @case :clean_with_callees (Set(1:3), 2) member(s, x) = x in s
    @case :clean_with_callees (floats(),) view_summed(v) = sum(view(v, 2:40))
    @case :clean_with_callees (ones(4, 4),) column_summed(m) = sum(@view m[:, 2])
    @case :clean_with_callees (floats(),) squares(v) = sum(abs2, v)
    @case :clean_with_callees (floats(),) extremes(v) = maximum(v) - minimum(v)
    @case :clean_with_callees (floats(),) reduced(v) = mapreduce(sin, +, v; init = 0.0)
    @case :clean_with_callees (floats(),) generated(v) = sum(x^2 for x in v if x > 2)
    @case :clean_with_callees (floats(), floats()) zipped(x, y) = (s = 0.0; for (a, b) in zip(x, y); s += a * b; end; s)
    @case :clean_with_callees (floats(), 3.0) searched(v, x) = searchsortedfirst(v, x) + something(findfirst(==(x), v), 0)
    @case :clean_with_callees (floats(),) reversed!(v) = (reverse!(v); nothing)
    @case :clean_with_callees (floats(),) zeroed!(v) = (fill!(v, 0); nothing)
    @case :clean_with_callees (floats(),) scaled!(v) = (v .*= 2; nothing)
    @case :clean_with_callees (floats(), floats()) copied!(to, from) = (copyto!(to, from); nothing)
    # Julia 1.10 copies an array that shares its data.
    @case (VERSION < v"1.11" ? :unproved : :clean_with_callees) (integers(),) popped!(v) = pop!(v)
    @case :clean_with_callees (2.5,) elementary(x) = exp(x) + log(x) + sin(x) + x^1.5 + mod(x, 2.0)
    @case :clean_with_callees (1.0 + 2.0im,) complex_root(z) = sqrt(z) / z
    @case :clean_with_callees (1 // 3,) rational(r) = r * r + r
    @case :clean_with_callees (12, 18) common(a, b) = gcd(a, b) + lcm(a, b)
    @case :clean_with_callees ("αβγ text",) characters(text) = count(==('t'), text) + length(text)
    @case :clean_with_callees ("some", "same") compared(a, b) = a == b || a < b || startswith(a, b)
    @case :clean_with_callees ("αβγ",) spaces(text) = count(isspace, text) + count(isletter, text)
    @case :clean_with_callees ("some text",) hashed(text) = hash(text, hash((1, 2.5)))
    @case :clean_with_callees ((1, 2.5, 3),) mapped(t) = sum(map(x -> 2x, t))
    @case :clean_with_callees (trues(100),) bits(b) = count(b)
    @case :clean_with_callees (floats(),) by_blas(v) = v' * v
    @case :clean_with_callees (floats(),) sizes_asserted(v) = (@assert length(v) > 1 "$(length(v)) is few"; v[2])
    @case :clean_with_callees (Core.svec(1),) first_of_svec(v) = first(v)
    @case :clean_with_callees ("1.5",) parsed(text) = parse(Float64, text)
    @case :clean_with_callees () outside_the_heap() = Libc.free(Libc.malloc(8))
    @case :clean_with_callees (Threads.SpinLock(),) locked(spin) = (lock(spin); unlock(spin))
    @case :clean_with_callees () clock() = time()
    @case :clean_with_callees () collector_paused() = GC.enable(GC.enable(false))
end
