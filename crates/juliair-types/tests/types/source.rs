//! Files of ordinary Julia code.

use juliair_types::{ErrorKind, Types};

use crate::{shape, types};

pub const PACKAGE: &str = r##"#!/usr/bin/env julia
"""
    struct Point end, with $(join(["\"", ")"], '"'))
"""
module Geometry

using LinearAlgebra, Printf
using Base: OneTo as Axis, @kwdef
import Base: show,
    +, -
include("other.jl")
export Point, ⊗

const DIMENSIONS = 3
const TABLE = Dict(:end => '\'', :if => '"')
const times = *
const Scalar = Float32 #= not #= a =# struct =#

∇(f) = f'
function norm(p; Scalar = 1)
    Scalar = p.x[end]' * p.x[begin:end]'
    for x in (y for y in p.x if y > 0)
        @. if x == '#'; "$("end")" end
    end
    map(p.x) do x; p.end end
    return raw"$(\"" * `echo ")` * ```
        end```
end
macro twice(code) quote $code; $code end end

@doc raw"A \point." struct Point <:
        Any
    "Where."
    x::
        NTuple{DIMENSIONS,Scalar}
    flag::Cchar
    @doc "Of no flag."
    function Point() new((1, 2, 3), 0) end
    @inline Point(x) = new(x, 0)
    Base.:+(a::Point, b::Point) = a.x .+
        b
end
begin
    @enum Kind::UInt8 solid hollow
end
@kwdef struct Shape
    combine::Any = +
    kind::Kind = solid
    dims::Any = :
    axis::Axis{Int16}
end
end
"##;

fn read(source: &str) -> Types {
    let types = types("1.12");
    types.read_source("file.jl", source).unwrap();
    types
}

#[test]
fn what_is_no_definition_is_skipped() {
    for source in [PACKAGE.to_owned(), format!("\u{feff}{}", PACKAGE.replace('\n', "\r\n"))] {
        let types = read(&source);
        assert_eq!(shape(&types, "Point"), (16, 4, vec![0, 12]));
        assert_eq!(shape(&types, "Geometry.Shape"), (32, 8, vec![0, 8, 16, 24]));
    }
}

#[test]
fn a_type_that_needs_skipped_code_names_the_construct_and_line() {
    for (code, cause) in [
        ("if x; struct A end end", "`if`"),
        ("@static if x; const A = Int8; else; const A = Int16; end", "`@static`"),
        ("@eval primitive type A 8 end", "`@eval`"),
        ("for i in 1:2; @eval A = Int8; end", "`for`"),
        ("let; global A = Int8; end", "`let`"),
        ("try; @enum A x; catch; end", "`try`"),
        ("x && (A = Int8)", "`x && (A = Int8)`"),
        ("x &&\nconst A = Int8", "`x &&`"),
        ("const B, A = Int8, Int16", "`const B, A"),
        ("A, B = Int8, Int16", "`A, B"),
        ("@with_kw struct A; x::Int8; end", "`@with_kw`"),
        ("Other.@kwdef struct A end", "`@Other.kwdef`"),
        ("if x; using Other: A; end", "`if`"),
        ("const A = x ? Int8 : Int16", "`x`"),
        ("const A = Int8 |> widen", "`|`"),
        ("const A = Tuple{widen(Int8)}", "`widen`"),
        ("A = Int8; A = Int16", "already defined"),
        ("N = 1; N += 1; const A = NTuple{N,Int8}", "`N += 1"),
        ("struct A; @static if x; a::Int; end; end", "`@static`"),
        ("struct A; @common_fields; end", "`@common_fields`"),
        ("struct A; begin; a::Int; end; end", "`begin`"),
        ("struct A; a::Any; A() = @static x ? new() : new(1); end", "`@static`"),
        ("struct A; a::NTuple{2 * 4,Int8}; end", "`*`"),
        ("struct A; a::Absent; end", "`Absent`"),
    ] {
        let types = read(&format!("struct Before end\n{code}\nstruct Holder; a::A; end\nstruct After; x::Int8; end"));
        assert_eq!(shape(&types, "Tuple{Before,After}").0, 1, "{code}");
        for name in ["A", "Holder"] {
            let error = types.parse(name).unwrap_err();
            let names_all = ["file.jl: line 2", cause].iter().all(|part| error.message().contains(part));
            assert!(error.kind() == ErrorKind::Skipped && names_all, "{code}: {error}");
        }
    }
}

#[test]
fn a_name_that_hidden_code_may_define_points_there() {
    for (code, cause) in [
        ("include(\"a.jl\")", "`include(\"a.jl\")`"),
        ("for T in (:A, :B); @eval struct $T end; end", "`for`"),
        ("@bitflag A x y", "`@bitflag`"),
    ] {
        let error = read(&format!("\n{code}\nstruct Holder; a::A; end")).parse("Holder").unwrap_err();
        assert!(error.message().contains(&format!("{cause} (file.jl: line 2)")), "{error}");
    }
}

#[test]
fn a_name_is_not_taken_for_a_namesake() {
    for code in [
        "using Other: Pair\nconst A = Pair",
        "import Other.Pair\nconst A = Pair",
        "if x; struct Pair end; end\nconst A = Pair",
        "for T in (:Pair,); @eval struct $T end; end\nconst A = Pair",
        "using Other\nconst A = Box",
        "import ..Box\nconst A = Box",
        "module M; struct S end; end\nconst A = S",
        "struct S end\nmodule M; const A = S; end",
    ] {
        assert_eq!(read(code).parse("A").unwrap_err().kind(), ErrorKind::Skipped, "{code}");
    }
    let types = read(
        "struct Some end
         module Outer
         module Inner; export S; struct S; x::Int8; end; struct T; x::Int16; end; end
         using .Inner
         struct Box; some::Some{Int32}; s::S; t::Inner.T; end
         struct Pair; x::Int8; end
         module Last; import ..Pair; using ..Inner: T as U; struct Both; pair::Pair; u::U; end; end
         end",
    );
    assert_eq!(shape(&types, "Outer.Box"), (8, 4, vec![0, 4, 6]));
    assert_eq!(shape(&types, "Both"), (4, 2, vec![0, 2]));
    assert!(types.parse("Box").unwrap_err().message().contains("ambiguous"));
}

#[test]
fn a_file_with_something_left_open_defines_nothing() {
    for (code, column) in [("function f()", 1), ("f(x]", 2), ("x; end", 4), ("x = \"$(\")\"", 5), ("#= a", 1)] {
        let types = types("1.12");
        let error = types.read_source("file.jl", &format!("struct S end\n{code}")).unwrap_err();
        let position = error.position().unwrap();
        assert_eq!((error.kind(), position.line(), position.column()), (ErrorKind::Syntax, 2, column), "{code}");
        assert_eq!(types.parse("S").unwrap_err().kind(), ErrorKind::UnknownName);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let blocks = format!("{}struct S end\n{}", "begin\n".repeat(10_000), "end\n".repeat(10_000));
    assert!(read(&blocks).parse("S").unwrap_err().message().contains("deep"));
    let strings = format!("{}1{}", "\"$(".repeat(10_000), ")\"".repeat(10_000));
    assert_eq!(types("1.12").read_source("file.jl", &strings).unwrap_err().kind(), ErrorKind::Syntax);
}

#[test]
fn an_enum_is_as_wide_as_its_base_type() {
    for (code, size) in [
        ("@enum A x y", 4),
        ("@enum A::UInt8 x=1 y = 1 << Int8(2)", 1),
        ("@enum A::Cshort begin\n x =\n Int8(1)\n\n y # last\nend", 2),
        ("\"Text.\"\nBase.@enum(A::Int128,\n x = int128\"1\", y)", 16),
        ("@Base.enum A::Bool x y", 1),
    ] {
        let parsed = types("1.12");
        parsed.parse(code).unwrap();
        for types in [parsed, read(code)] {
            assert_eq!(shape(&types, "Tuple{A,Val{x},Val{y}}").0, size, "{code}");
            assert_eq!(types.parse("Union{A,Enum}"), types.parse("Enum"), "{code}");
            assert_eq!(shape(&types, "Int8").0, 1, "{code}");
        }
    }
    for code in ["@enum A", "@enum A begin end", "@enum A::Float32 x", "@enum A::Integer x", "@enum A x x"] {
        assert_eq!(types("1.12").parse(code).unwrap_err().kind(), ErrorKind::InvalidType, "{code}");
    }
}
