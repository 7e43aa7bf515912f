# The shapes of Base's most used types that are the same in every dialect.
module Core

mutable struct Expr; head::Symbol; args::Array{Any,1}; end

end

module Base

const Vector{T} = Array{T,1}
const Matrix{T} = Array{T,2}
const AbstractVector{T} = AbstractArray{T,1}
const AbstractMatrix{T} = AbstractArray{T,2}
const Dims{N} = NTuple{N,Int}
const Cuchar = UInt8; const Cshort = Int16; const Cushort = UInt16; const Cint = Int32; const Cuint = UInt32
const Clonglong = Int64; const Culonglong = UInt64; const Csize_t = UInt; const Cssize_t = Int; const Cptrdiff_t = Int
const Cintmax_t = Int64; const Cuintmax_t = UInt64
const Cfloat = Float32; const Cdouble = Float64
primitive type Cstring WORD_SIZE end
primitive type Cwstring WORD_SIZE end

struct Missing end
struct Val{Value} end
struct Some{T}; value::T; end
mutable struct RefValue{T} <: Ref{T}; x::T; RefValue{T}() where {T} = new(); end
struct Complex{T<:Real} <: Number; re::T; im::T; end
const ComplexF16 = Complex{Float16}; const ComplexF32 = Complex{Float32}; const ComplexF64 = Complex{Float64}
struct Rational{T<:Integer} <: Real; num::T; den::T; end
struct SubString{T<:AbstractString} <: AbstractString; string::T; offset::Int; ncodeunits::Int; end

abstract type AbstractSet{T} end
struct Set{T} <: AbstractSet{T}; dict::Dict{T,Nothing}; end

abstract type AbstractRange{T} <: AbstractArray{T,1} end
abstract type OrdinalRange{T,S} <: AbstractRange{T} end
abstract type AbstractUnitRange{T} <: OrdinalRange{T,T} end
struct UnitRange{T<:Real} <: AbstractUnitRange{T}; start::T; stop::T; end
struct StepRange{T,S} <: OrdinalRange{T,S}; start::T; step::S; stop::T; end
struct OneTo{T<:Integer} <: AbstractUnitRange{T}; stop::T; end
struct Slice{T<:AbstractUnitRange} <: AbstractUnitRange{Int}; indices::T; end
struct SubArray{T,N,P,I,L} <: AbstractArray{T,N}; parent::P; indices::I; offset1::Int; stride1::Int; end

module IteratorsMD
struct CartesianIndex{N}; I::NTuple{N,Int}; end
end
const CartesianIndex = IteratorsMD.CartesianIndex

module Enums
abstract type Enum{T<:Integer} end
end
const Enum = Enums.Enum

module GMP
mutable struct BigInt <: Signed; alloc::Cint; size::Cint; d::Ptr{UInt}; BigInt() = new(); end
end
const BigInt = GMP.BigInt

end
