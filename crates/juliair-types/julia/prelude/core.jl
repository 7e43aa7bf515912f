# The shapes of the types that Julia's runtime provides. WORD_SIZE stands for the bits in a pointer.
module Core

abstract type Number end
abstract type Real <: Number end
abstract type AbstractFloat <: Real end
abstract type Integer <: Real end
abstract type Signed <: Integer end
abstract type Unsigned <: Integer end
abstract type AbstractChar end
abstract type AbstractString end
abstract type Function end
abstract type Exception end
abstract type IO end
abstract type Ref{T} end
abstract type Type{T} end
abstract type AbstractArray{T,N} end
abstract type DenseArray{T,N} <: AbstractArray{T,N} end

primitive type Int8 <: Signed 8 end
primitive type UInt8 <: Unsigned 8 end
primitive type Int16 <: Signed 16 end
primitive type UInt16 <: Unsigned 16 end
primitive type Int32 <: Signed 32 end
primitive type UInt32 <: Unsigned 32 end
primitive type Int64 <: Signed 64 end
primitive type UInt64 <: Unsigned 64 end
primitive type Int128 <: Signed 128 end
primitive type UInt128 <: Unsigned 128 end
primitive type Float16 <: AbstractFloat 16 end
primitive type Float32 <: AbstractFloat 32 end
primitive type Float64 <: AbstractFloat 64 end
primitive type Bool <: Integer 8 end
primitive type Char <: AbstractChar 32 end
primitive type Ptr{T} <: Ref{T} WORD_SIZE end
primitive type LLVMPtr{T,AS} <: Ref{T} WORD_SIZE end
const Int = IntWORD_SIZE
const UInt = UIntWORD_SIZE
const NTuple{N,T} = Tuple{Vararg{T,N}}

struct Nothing end
const Cvoid = Nothing
struct VecElement{T}; value::T; end
struct Pair{A,B}; first::A; second::B; end
# Its fields come from its parameters.
struct NamedTuple{names,T<:Tuple} end

# Their contents are opaque.
mutable struct String <: AbstractString end
mutable struct Symbol end
mutable struct SimpleVector end
mutable struct Module end

struct TypeofBottom <: Type{Union{}} end
mutable struct TypeVar; name::Symbol; lb; ub; end
struct Union; a; b; end
struct UnionAll; var::TypeVar; body; end
struct TypeofVararg; T; N; TypeofVararg() = new(); end
mutable struct DataType
    name::TypeName
    super::DataType
    parameters::SimpleVector
    types::SimpleVector
    instance
    layout::Ptr{Nothing}
    hash::Int32
    flags::UInt16
    DataType(name, super, parameters) = new(name, super, parameters)
end
mutable struct Box; contents; Box() = new(); end

end
