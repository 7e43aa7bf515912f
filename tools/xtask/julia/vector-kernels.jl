# Saves, in the directory ARGS[1], the IR of loops that the vectoriser turns into vectors of GC pointers.
# They follow JuliaLang/julia#40308, #56188, #30621, #36539 and #28251.
using InteractiveUtils
function lookup!(out, table, index)
    @inbounds @simd ivdep for i in eachindex(out); out[i] = table[index[i]]; end
end
function pick_sum(table, index)
    s = zero(eltype(table))
    @inbounds @simd for i in eachindex(index); s += table[index[i]]; end
    s
end
function row_sum(m, row)
    s = zero(eltype(m))
    @inbounds @simd for j in axes(m, 2); s += m[row, j]; end
    s
end
function every_fifth(v, n)
    s = zero(eltype(v))
    @inbounds for i in 1:n; s += v[5i]; end
    s
end
function lengths(vs)
    s = 0
    @inbounds for i in eachindex(vs); s += length(vs[i]); end
    s
end
function either!(out, a, b, flags)
    @inbounds @simd for i in eachindex(out); out[i] = flags[i] ? a[i] : b[i]; end
end
function addresses!(out, v)
    @inbounds for i in eachindex(out); out[i] = pointer(v, i); end
end
function curve!(out, table, index)
    @inbounds @simd ivdep for i in eachindex(out)
        x = table[index[i]]
        out[i] = evalpoly(x, (1f0, 2f0, 3f0, 4f0, 5f0, 6f0, 7f0, 8f0, 9f0, 10f0, 11f0, 12f0)) / evalpoly(x, (3f0, 1f0, 4f0, 1f0, 5f0, 9f0, 2f0, 6f0))
    end
end
reversed!(out, v) = (n = length(v); @inbounds @simd for i in 1:n; out[i] = v[n + 1 - i]; end)
V, I = Vector{Float64}, Vector{Int}
for (f, types) in [lookup! => (V, V, I), pick_sum => (V, I), row_sum => (Matrix{Float64}, Int), every_fifth => (I, Int),
                   lengths => (Vector{I},), either! => (V, V, V, Vector{Bool}), addresses! => (Vector{Ptr{Float64}}, V), reversed! => (V, V),
                   curve! => (Vector{Float32}, Vector{Float32}, Vector{Int32})]
    open(io -> code_llvm(io, f, types; raw=true, dump_module=true, optimize=false, debuginfo=:none), joinpath(ARGS[1], "$(rstrip(string(f), '!')).ll"), "w")
end
