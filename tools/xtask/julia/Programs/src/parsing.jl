mutable struct Reader
    text::Vector{UInt8}
    position::Int
end

function take!(reader::Reader)::Char
    reader.position += 1
    return Char(reader.text[reader.position - 1])
end

next(reader::Reader)::Char = Char(reader.text[reader.position])

function expect!(reader::Reader, wanted::Char)::Nothing
    found = take!(reader)
    found == wanted || error("expected $wanted at $(reader.position), found $found")
    return nothing
end

function read_string!(reader::Reader)::String
    expect!(reader, '"')
    start = reader.position
    while take!(reader) != '"' end
    return String(reader.text[start:reader.position - 2])
end

function read_value!(reader::Reader)::Any
    first = next(reader)
    first == '"' && return read_string!(reader)
    if isdigit(first)
        number = 0
        while isdigit(next(reader))
            number = 10number + (take!(reader) - '0')
        end
        return number
    end
    items = first == '[' ? Any[] : Pair{String,Any}[]
    while !(take!(reader) in (']', '}'))
        if items isa Vector{Any}
            push!(items, read_value!(reader))
        else
            key = read_string!(reader)
            expect!(reader, ':')
            push!(items, Pair{String,Any}(key, read_value!(reader)))
        end
    end
    return items
end

function weigh(@nospecialize(value::Any))::Int
    value isa Int && return value
    value isa String && return sizeof(value)
    total = 0
    if value isa Vector{Any}
        foreach(item -> total += weigh(item), value)
    elseif value isa Vector{Pair{String,Any}}
        for (key, item) in value
            total += sizeof(key) + weigh(item)
        end
    end
    return total
end

function parse_json(size::Int)::Int
    text = Vector{UInt8}("""{"name":"widget","sizes":[10,200,3000],"parts":[{"id":1,"tag":"a"},{"id":2,"tag":"bc"}]} """)
    return sum(_ -> weigh(read_value!(Reader(text, 1))), 1:size)
end

struct Node
    operator::Symbol
    number::Int
    operands::Vector{Node}
end

function evaluate(node::Node, variables::Vector{Int})::Int
    node.operator === :number && return node.number
    node.operator === :variable && return variables[node.number]
    left, right = evaluate(node.operands[1], variables), evaluate(node.operands[2], variables)
    node.operator === :add && return left + right
    node.operator === :multiply && return left * right
    node.operator === :remainder || throw(ArgumentError("unknown operator $(node.operator)"))
    return rem(left, right)
end

function interpret(size::Int)::Int
    leaf(operator::Symbol, number::Int)::Node = Node(operator, number, Node[])
    product = Node(:multiply, 0, [leaf(:variable, 1), leaf(:number, 31)])
    step = Node(:remainder, 0, [Node(:add, 0, [product, leaf(:variable, 2)]), leaf(:number, 1_000_003)])
    variables = [1, 0]
    for turn in 1:size
        variables[2] = turn
        variables[1] = evaluate(step, variables)
    end
    return variables[1]
end

function fields(line::String)::Vector{SubString{String}}
    found, start = SubString{String}[], 1
    for (index, character) in pairs(line)
        character == ',' || continue
        push!(found, strip(SubString(line, start, prevind(line, index))))
        start = index + 1
    end
    return push!(found, strip(SubString(line, start)))
end

function split_fields(size::Int)::Int
    total = 0
    for _ in 1:size
        for field in fields("1042, Zoë Example , 17,north-east, 250 ,,naïve café,9")
            total += all(isdigit, field) && !isempty(field) ? parse(Int, field) : length(field)
        end
    end
    return total
end

function distance(left::String, right::String)::Int
    previous = collect(0:length(right))
    for (row, above) in enumerate(left)
        current = [row]
        for (column, beside) in enumerate(right)
            push!(current, min(previous[column + 1] + 1, current[column] + 1, previous[column] + (above != beside)))
        end
        previous = current
    end
    return last(previous)
end

function edit_distance(size::Int)::Int
    random = Random(1)
    return sum(_ -> distance(word(random), word(random)), 1:size)
end
