struct Word
    text::String
end

Base.hash(word::Word, seed::UInt)::UInt = hash(word.text, seed)
Base.:(==)(left::Word, right::Word)::Bool = left.text == right.text

function count_words(size::Int)::Int
    random, counts = Random(2), Dict{Word,Int}()
    for _ in 1:size
        key = Word(word(random))
        counts[key] = get(counts, key, 0) + 1
    end
    return length(counts) + maximum(values(counts))
end

mutable struct Vertex
    edges::Vector{Tuple{Vertex,Int}}
    distance::Int
end

function enqueue!(heap::Vector{Tuple{Int,Vertex}}, entry::Tuple{Int,Vertex})::Nothing
    index = length(push!(heap, entry))
    while index > 1 && heap[index ÷ 2][1] > entry[1]
        heap[index] = heap[index ÷ 2]
        index ÷= 2
    end
    heap[index] = entry
    return nothing
end

function dequeue!(heap::Vector{Tuple{Int,Vertex}})::Tuple{Int,Vertex}
    least, moved, index = heap[1], pop!(heap), 1
    isempty(heap) && return least
    while 2index <= length(heap)
        child = 2index + (2index < length(heap) && heap[2index + 1][1] < heap[2index][1])
        heap[child][1] < moved[1] || break
        heap[index], index = heap[child], child
    end
    heap[index] = moved
    return least
end

function shortest_paths(size::Int)::Int
    random = Random(3)
    vertices = [Vertex(Tuple{Vertex,Int}[], typemax(Int)) for _ in 1:size]
    for vertex in vertices, _ in 1:4
        push!(vertex.edges, (vertices[1 + below(random, size)], below(random, 100)))
    end
    heap, total = [(0, vertices[1])], 0
    while !isempty(heap)
        reached, vertex = dequeue!(heap)
        reached < vertex.distance || continue
        vertex.distance = reached
        total += reached
        for (neighbour, weight) in vertex.edges
            reached + weight < neighbour.distance && enqueue!(heap, (reached + weight, neighbour))
        end
    end
    return total
end

mutable struct Record
    name::String
    score::Int
end

function sort_records(size::Int)::Int
    random = Random(4)
    records = [Record(word(random), below(random, 1000)) for _ in 1:size]
    sort!(records; by = record -> (record.score, record.name))
    return sum(index -> index * sizeof(records[index].name), eachindex(records))
end

mutable struct Queue
    items::Vector{Record}
    head::Int
end

@noinline put!(queue::Queue, record::Record)::Int = length(push!(queue.items, record))

@noinline function get!(queue::Queue)::Record
    queue.head <= length(queue.items) || throw(ArgumentError("the queue is empty after $(queue.head) items"))
    record = queue.items[queue.head]
    queue.head += 1
    if queue.head > 64
        queue.items, queue.head = queue.items[queue.head:end], 1
    end
    return record
end

function grow_queues(size::Int)::Int
    queues, total = [Queue([Record("job", index)], 1) for index in 1:8], 0
    for turn in 1:size
        record = get!(queues[1 + turn % 8])
        total += record.score
        put!(queues[1 + (turn + 1) % 8], record)
    end
    return total
end
