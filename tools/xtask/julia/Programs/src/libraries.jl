"Workloads on Julia's standard libraries. They only make input, call the library and add up what it gives."
module Libraries

using Base64, Dates, LinearAlgebra, Markdown, Printf, Serialization, SHA, SparseArrays, Statistics, TOML, UUIDs
using ..Programs: Random, below, word

function printf_table(rows::Int)::Int
    random, io, total = Random(1), IOBuffer(), 0
    names = [word(random) for _ in 1:64]
    for row in 1:rows
        name, price = names[row % 64 + 1], below(random, 100_000) / 7
        @printf(io, "%6d %-8s %10.3f %x\n", row, name, price, below(random, 1 << 20))
        total += sizeof(@sprintf("%s=%.2e", name, price))
        row % 100 == 0 && (total += length(take!(io)))
    end
    return total
end

function dates_round_trip(count::Int)::Int
    random, total = Random(2), 0
    for _ in 1:count
        time = DateTime(2000) + Day(below(random, 10_000)) + Second(below(random, 86_400))
        text = Dates.format(time, dateformat"yyyy-mm-dd HH:MM:SS")
        later = DateTime(text, dateformat"yyyy-mm-dd HH:MM:SS") + Month(7)
        total += dayofweek(later) + sizeof(string(Date(later))) + sizeof(Dates.format(later, dateformat"e, d u yyyy"))
    end
    return total
end

function toml_round_trip(count::Int)::Int
    random, total = Random(3), 0
    section(index::Int)::String = """
        [servers.$(word(random))$index]
        address = "10.0.0.$(below(random, 256))"
        ports = [$(below(random, 9000)), $(below(random, 9000))]
        weight = $(below(random, 100) / 8)
        enabled = true
        limits = { memory = $(below(random, 1 << 20)), name = "$(word(random))" }
        """
    text = join(map(section, 1:20), '\n')
    for _ in 1:count
        table = TOML.parse(text)
        total += length(table["servers"]::Dict{String,Any}) + sizeof(sprint(TOML.print, table))
    end
    return total
end

function sparse_algebra(count::Int)::Int
    random, total = Random(4), 0.0
    indices()::Vector{Int} = [below(random, 30) + 1 for _ in 1:90]
    for _ in 1:count
        matrix = sparse(indices(), indices(), [below(random, 9) + 1.0 for _ in 1:90], 30, 30)
        symmetric = matrix * matrix' + 2 * matrix
        total += nnz(symmetric[5:20, 5:20]) + sum(symmetric * ones(30))
        for column in 1:30
            total += dot(symmetric[:, column], matrix[:, column])
        end
    end
    return round(Int, total)
end

function small_matrices(count::Int)::Int
    random, total = Random(5), 0.0
    for _ in 1:count
        a, b = [below(random, 9) + 1.0, 2.0, 3.0], [1.0, below(random, 9) + 1.0, 0.5]
        normal = normalize(cross(a, b))
        matrix = [4.0 a[1] 0.0; 0.0 5.0 b[2]; 1.0 0.0 6.0]
        total += dot(normal, a + b) + norm(a - 2b) + tr(matrix * transpose(matrix)) + det(UpperTriangular(matrix))
    end
    return round(Int, total)
end

function window_statistics(count::Int)::Int
    random, total = Random(6), 0.0
    samples = [below(random, 1000) / 10 for _ in 1:count+16]
    for start in 1:count
        window, next = samples[start:start+14], view(samples, start+1:start+15)
        total += mean(window) + std(window) + median(window) + quantile(next, 0.9) + cor(window, next)
    end
    return round(Int, total)
end

function hash_messages(count::Int)::Int
    random, total = Random(7), 0
    key = Vector{UInt8}("a key")
    for _ in 1:count
        message = Vector{UInt8}(word(random))
        total += sha256(message)[1] + sha1(message)[2] + sizeof(bytes2hex(hmac_sha256(key, message)))
    end
    return total
end

function base64_round_trip(count::Int)::Int
    random, total = Random(8), 0
    for _ in 1:count
        text = base64encode(word(random)^8)
        total += sizeof(text) + length(base64decode(text))
    end
    return total
end

function name_uuids(count::Int)::Int
    random, total = Random(9), 0
    space = UUID("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
    for _ in 1:count
        uuid = UUID(string(uuid5(space, word(random))))
        total += uuid_version(uuid) + Int(uuid.value % 256)
    end
    return total
end

function serialize_records(count::Int)::Int
    random, io, total = Random(10), IOBuffer(), 0
    for index in 1:count
        record = Dict{String,Any}("id" => index, "name" => word(random), "scores" => [1.5, 2.5], "pair" => (1, :two))
        serialize(truncate(io, 0), record)
        total += position(io) + length(deserialize(seekstart(io))::Dict{String,Any})
    end
    return total
end

function render_markdown(count::Int)::Int
    random, total = Random(11), 0
    section(index::Int)::String = """
        ## Part $index

        Some *$(word(random))* text with `code`, **$(word(random))** and [a link](page$index.html).

        - $(word(random))
        - $(word(random))
        """
    text = join(map(section, 1:5), '\n')
    for _ in 1:count
        total += sizeof(Markdown.html(Markdown.parse(text)))
    end
    return total
end

const PROGRAMS = Tuple{Function,Int}[
    (printf_table, 20_000), (dates_round_trip, 10_000), (toml_round_trip, 60), (sparse_algebra, 500),
    (small_matrices, 40_000), (window_statistics, 20_000), (hash_messages, 5_000), (base64_round_trip, 10_000),
    (name_uuids, 20_000), (serialize_records, 3_000), (render_markdown, 60),
]

end
