mutable struct Body
    position::NTuple{3,Float64}
    velocity::NTuple{3,Float64}
    mass::Float64
end

function advance!(bodies::Vector{Body}, interval::Float64)::Nothing
    for first in eachindex(bodies), second in first + 1:length(bodies)
        one, other = bodies[first], bodies[second]
        offset = one.position .- other.position
        squared = sum(offset .* offset) + 0.01
        pull = interval / (squared * sqrt(squared))
        one.velocity = one.velocity .- offset .* (other.mass * pull)
        other.velocity = other.velocity .+ offset .* (one.mass * pull)
    end
    for body in bodies
        body.position = body.position .+ body.velocity .* interval
    end
    return nothing
end

function n_body(size::Int)::Int
    bodies = [Body((index, -index, index^2) ./ 3, (0.1, index / 10, 0.0), 1 / index) for index in 1:5]
    foreach(_ -> advance!(bodies, 1e-5), 1:size)
    return round(Int, 1000 * sum(body -> sum(body.position), bodies))
end

function multiply(size::Int)::Int
    left = [Float64((row + 2column) % 7) for row in 1:size, column in 1:size]
    right, product = permutedims(left), zeros(size, size)
    for column in 1:size, inner in 1:size, row in 1:size
        product[row, column] += left[row, inner] * right[inner, column]
    end
    return Int(sum(product))
end
