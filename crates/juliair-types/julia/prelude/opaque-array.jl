# Arrays and dictionaries in the dialects that have no `Memory`.
module Core

mutable struct Array{T,N} <: DenseArray{T,N} end

end

module Base

abstract type AbstractDict{K,V} end
mutable struct Dict{K,V} <: AbstractDict{K,V}
    slots::Array{UInt8,1}; keys::Array{K,1}; vals::Array{V,1}
    ndel::Int; count::Int; age::UInt; idxfloor::Int; maxprobe::Int
end

end
