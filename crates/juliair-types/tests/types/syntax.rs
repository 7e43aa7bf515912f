use juliair_types::{ErrorKind, Parameter};

use crate::{shape, types};

#[test]
fn spellings_of_one_type_are_equal_and_print_as_one() {
    let types = types("1.12");
    for spellings in [
        &["NTuple{2,Int}", "Tuple{Int64, Core.Int64,}", "Tuple{Int,Vararg{Base.Int,1}}", "NTuple{2}{Int}"][..],
        &["Vector{<:Real}", "Array{S,1} where S<:Real", "(Array{T,1} where {Union{}<:T<:Real})"],
        &["Pair{A,B} where {A,B<:A}", "Pair{X,Y} where Y<:X where X"],
        &["Ref{>:Int}", "Ref{T} where T>:Int"],
        &["@NamedTuple{a::Int, b}", "NamedTuple{(:a, Symbol(\"b\")), Tuple{Int,Any}}"],
        &["Tuple{}", "NTuple{0,Int}", "NTuple{0}", "Tuple{Vararg{Union{}}}"],
        &["Tuple", "Tuple{Vararg}", "Tuple{Vararg{Any}}"],
        &["Val{1_000}", "Val{ #= a #= nested =# comment =# 1000 }"],
        &["Tuple{Int8,Vararg{Val{(-1, 'x', true, 1.5)},1000000}}"],
    ] {
        let first = types.parse(spellings[0]).unwrap();
        for spelling in spellings.iter().copied().chain([first.to_string().as_str()]) {
            assert_eq!(types.parse(spelling), Ok(first), "{spelling}");
        }
    }
}

#[test]
fn types_built_in_code_equal_parsed_ones() -> Result<(), juliair_types::Error> {
    let types = types("1.12");
    let [int, nothing, signed] = ["Int", "Nothing", "Signed"].map(|name| types.parse(name).unwrap());
    let optional = types.union(&[int, nothing])?;
    let built = types.tuple(&[types.ntuple(3, int)?, types.named_tuple(&[("x", optional)])?])?;
    assert_eq!(built, types.parse("Tuple{NTuple{3,Int},@NamedTuple{x::Union{Nothing,Int}}}")?);
    assert_eq!(types.parse("Array")?.apply(&[int.into(), 2.into()])?, types.parse("Matrix{Int}")?);
    assert_eq!(types.parse("Val")?.apply(&[Parameter::Symbol("a b")])?.to_string(), "Val{Symbol(\"a b\")}");

    let small = types.define_abstract("Small", signed)?;
    let odd = types.define_primitive("Odd", small, 24)?;
    assert_eq!(types.union(&[odd, signed])?, signed);
    let cell = types.define_mutable_struct("Cell", &[])?.with_supertype(small).atomic_field("x", odd).finish()?;
    assert_eq!((cell, cell.layout()?.size()), (types.parse("Cell")?, 4));
    let stray = types.define_struct("Stray", &[])?.field("x", types.variable("T")?).finish();
    assert_eq!(stray.unwrap_err().kind(), ErrorKind::InvalidType);
    Ok(())
}

#[test]
fn definitions_are_read_as_users_write_them() {
    let source = r#"
module Shapes
using LinearAlgebra: dot
export Mesh

"""
A "mesh" ends here: end
"""
Base.@kwdef mutable struct Mesh{T<:AbstractFloat} <: Ref{Mesh{T}}
    "How many."
    const count::Int32 = 2 *
        3
    scale::T = one(T)  # end
    var"the name"::String
    cache

    function Mesh{T}(xs) where {T}
        if xs[end]' == 'e' || xs.begin === :end
            return new{T}(length([x for x in xs if x > 0]), f(1, 2, 3), "$(xs)", nothing)
        end
        map(xs) do x; x; end
        return new{T}(1, (2, 3), xs...)
    end
end
end
Shapes.Mesh{Float32}"#;
    for source in [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        let types = types("1.12");
        let layout = types.parse(&source).unwrap().layout().unwrap();
        let fields: Vec<_> = layout.fields().map(|field| (field.name(), field.may_be_undefined())).collect();
        let expected = [("count", false), ("scale", false), ("the name", false), ("cache", true)];
        assert_eq!(fields, expected.map(|(name, may_be_undefined)| (name.to_owned(), may_be_undefined)));
    }
}

#[test]
fn faults_have_a_kind_and_a_position() {
    use ErrorKind::*;
    let types = types("1.12");
    for (text, kind, line, column) in [
        ("", Syntax, 1, 1),
        ("Tuple{Int,", Syntax, 1, 11),
        ("Tuple{Int Int}", Syntax, 1, 11),
        ("Val{\"open}", Syntax, 1, 5),
        ("NTuple{10^9,Int}", Syntax, 1, 10),
        ("struct É\n  é::Pair{Int,Unknown}\nend", UnknownName, 2, 15),
        ("Tuple{Int{8}}", InvalidType, 1, 7),
        ("Complex{String}", InvalidType, 1, 1),
        ("NTuple{-1,Int}", InvalidType, 1, 1),
        ("Tuple{Union{}}", InvalidType, 1, 1),
        ("Union{1,Int}", InvalidType, 1, 1),
        ("Vector{Vararg{Int}}", InvalidType, 1, 1),
        ("NamedTuple{(:a,:a),Tuple{Int,Int}}", InvalidType, 1, 1),
        ("NamedTuple{(:a,),NTuple{1000000000,Int8}}", InvalidType, 1, 1),
        ("Int\nstruct S; a; a; end", InvalidType, 2, 1),
        ("struct S; @atomic a; end", InvalidType, 1, 1),
        ("struct S <: Int end", InvalidType, 1, 1),
        ("abstract type S <: S end", InvalidType, 1, 1),
        ("Val{99999999999999999999}", SizeOverflow, 1, 5),
        ("\n struct S; a::NTuple{3000000000,Int8}; end", SizeOverflow, 2, 2),
    ] {
        let error = types.parse(text).unwrap_err();
        let position = error.position().unwrap();
        assert_eq!((error.kind(), position.line(), position.column()), (kind, line, column), "{text}: {error}");
    }
}

#[test]
fn a_failed_text_defines_nothing() {
    let types = types("1.12");
    types.parse("struct S; x::Int; end; Unknown").unwrap_err();
    assert_eq!(shape(&types, "struct S; x::Int8; end").0, 1);
    assert_eq!(types.parse("struct S end").unwrap_err().message(), "`Main.S` is already defined");
}

#[test]
fn a_name_of_two_modules_needs_its_module() {
    let types = types("1.12");
    types.parse("module A; struct S end; end; module B; struct S; x::Int; end; end").unwrap();
    assert_eq!(types.parse("S").unwrap_err().message(), "`S` is ambiguous: write `A.S` or `B.S`");
    assert_eq!(types.parse("Tuple{A.S,B.S}").unwrap().to_string(), "Tuple{A.S, B.S}");
}

#[test]
fn the_arguments_of_new_are_counted_as_julia_counts_them() {
    for (arguments, is_inline) in [
        ("x, y...", true),
        ("x...", false),
        ("x,\n", false),
        ("map(x) do u, v; u end", false),
        ("let u = x, v = x; u end", false),
        ("if x; y else x end, y[end]", true),
    ] {
        let text = format!("struct S; a::String; b::String; S(x, y) = new({arguments}); end; Tuple{{Int8,S}}");
        assert_eq!(shape(&types("1.12"), &text).0, if is_inline { 24 } else { 16 }, "{arguments}");
    }
}

#[test]
fn the_types_of_c_follow_the_target() {
    for (triple, expected) in [
        ("x86_64-linux-gnu", "Tuple{Int8,Int64,UInt64,Int32}"),
        ("x86_64-w64-mingw32", "Tuple{Int8,Int32,UInt32,UInt16}"),
        ("i686-linux-gnu", "Tuple{Int8,Int32,UInt32,Int32}"),
        ("aarch64-linux-gnu", "Tuple{UInt8,Int64,UInt64,Int32}"),
        ("aarch64-apple-darwin24", "Tuple{Int8,Int64,UInt64,Int32}"),
        ("armv7l-linux-gnueabihf", "Tuple{UInt8,Int32,UInt32,Int32}"),
        ("powerpc64le-linux-gnu", "Tuple{UInt8,Int64,UInt64,Int32}"),
        ("riscv64-linux-gnu", "Tuple{UInt8,Int64,UInt64,Int32}"),
    ] {
        let types = crate::types_for("1.12", triple);
        assert_eq!(
            types.parse("Tuple{Cchar,Clong,Culong,Cwchar_t}").unwrap(),
            types.parse(expected).unwrap(),
            "{triple}"
        );
        assert_eq!(shape(&types, "Cwstring").0, types.target().pointer_size(), "{triple}");
    }
    let mode = |triple| crate::types_for("1.12", triple).parse("Base.Cmode_t").map(|ty| ty.to_string()).ok();
    let modes = ["x86_64-linux-gnu", "x86_64-unknown-freebsd13.4", "x86_64-w64-mingw32"].map(mode);
    assert_eq!(modes, [Some("Int32".to_owned()), Some("Int16".to_owned()), None]);
}
