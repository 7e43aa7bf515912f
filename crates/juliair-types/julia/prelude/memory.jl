# Arrays and dictionaries in the dialects that have `Memory`.
module Core

mutable struct GenericMemory{Kind,T,Space} <: DenseArray{T,1}; length::Int; ptr::Ptr{Nothing}; end
struct GenericMemoryRef{Kind,T,Space} <: Ref{T}; ptr_or_offset::Ptr{Nothing}; mem::GenericMemory{Kind,T,Space}; end
const Memory{T} = GenericMemory{:not_atomic,T,CPU}
const AtomicMemory{T} = GenericMemory{:atomic,T,CPU}
const MemoryRef{T} = GenericMemoryRef{:not_atomic,T,CPU}
const AtomicMemoryRef{T} = GenericMemoryRef{:atomic,T,CPU}
mutable struct Array{T,N} <: DenseArray{T,N}; ref::MemoryRef{T}; size::NTuple{N,Int}; end

end

module Base

abstract type AbstractDict{K,V} end
mutable struct Dict{K,V} <: AbstractDict{K,V}
    slots::Memory{UInt8}; keys::Memory{K}; vals::Memory{V}
    ndel::Int; count::Int; age::UInt; idxfloor::Int; maxprobe::Int
end

end
