struct Tree
    left::Union{Tree,Nothing}
    right::Union{Tree,Nothing}
end

grow(depth::Int)::Tree = depth == 0 ? Tree(nothing, nothing) : Tree(grow(depth - 1), grow(depth - 1))
nodes(tree::Tree)::Int = tree.left === nothing ? 1 : 1 + nodes(tree.left::Tree) + nodes(tree.right::Tree)

function binary_trees(depth::Int)::Int
    kept = grow(depth)
    return sum(smaller -> sum(_ -> nodes(grow(smaller)), 1:1 << (depth - smaller + 1)), 4:2:depth) + nodes(kept)
end

"A node of an AA tree."
mutable struct Branch
    key::Int
    level::Int
    left::Union{Branch,Nothing}
    right::Union{Branch,Nothing}
end

level(branch::Union{Branch,Nothing})::Int = branch === nothing ? 0 : branch.level

function insert(branch::Union{Branch,Nothing}, key::Int)::Branch
    branch === nothing && return Branch(key, 1, nothing, nothing)
    key == branch.key && return branch
    if key < branch.key
        branch.left = insert(branch.left, key)
    else
        branch.right = insert(branch.right, key)
    end
    left = branch.left
    if left !== nothing && left.level == branch.level
        branch.left, left.right = left.right, branch
        branch = left
    end
    right = branch.right
    (right === nothing || level(right.right) != branch.level) && return branch
    branch.right, right.left = right.left, branch
    right.level += 1
    return right
end

function depth_of(branch::Union{Branch,Nothing}, key::Int)::Int
    (branch === nothing || branch.key == key) && return 0
    return 1 + depth_of(key < branch.key ? branch.left : branch.right, key)
end

function balanced_tree(size::Int)::Int
    random, root, total = Random(5), Branch(0, 1, nothing, nothing), 0
    for _ in 1:size
        root = insert(root, below(random, size))
        total += depth_of(root, below(random, size))
    end
    return total
end
