use juliair_types::{ErrorKind, Storage, Version, limits};

use crate::{llvm, shape, types, types_for};

#[test]
fn alignment_follows_the_dialect_and_target() {
    for (julia, triple, expected) in [
        ("1.10", "x86_64-linux-gnu", [0, 8, 16, 24, 32]),
        ("1.12", "x86_64-linux-gnu", [0, 8, 16, 24, 32]),
        ("1.10", "i686-linux-gnu", [0, 4, 12, 16, 20]),
        ("1.12", "i686-linux-gnu", [0, 4, 12, 16, 32]),
        ("1.10", "i686-w64-mingw32", [0, 8, 16, 20, 24]),
        ("1.12", "armv7l-linux-gnueabihf", [0, 8, 16, 20, 24]),
    ] {
        let offsets = shape(&types_for(julia, triple), "Tuple{Int8,Float64,Int8,String,Int128}").2;
        assert_eq!(offsets, expected, "{julia} on {triple}");
    }
    assert_eq!(shape(&types("1.10"), "Tuple{Int8,Int128}"), (24, 8, vec![0, 8]));
    assert_eq!(shape(&types("1.12"), "Tuple{Int8,Int128}"), (32, 16, vec![0, 16]));
    assert_eq!(shape(&types_for("1.10", "aarch64-apple-darwin"), "Tuple{Int8,Int128}"), (32, 16, vec![0, 16]));
}

#[test]
fn every_dialect_has_its_built_in_types() {
    for version in Version::ALL {
        for (triple, size) in [("x86_64-linux-gnu", 16), ("i686-linux-gnu", 8)] {
            assert_eq!(shape(&types_for(&version.to_string(), triple), "Pair{Int,Vector{Any}}").0, size);
        }
    }
    assert_eq!(types("1.10").parse("Memory{Int}").unwrap_err().kind(), ErrorKind::UnknownName);
}

#[test]
fn a_primitive_is_padded_as_a_field() {
    let known = types("1.12");
    assert_eq!(shape(&known, "primitive type Odd 24 end"), (3, 4, vec![]));
    assert_eq!(shape(&known, "Tuple{Odd,Int8}"), (8, 4, vec![0, 4]));
    assert_eq!(known.parse("primitive type Seven 7 end").unwrap_err().kind(), ErrorKind::InvalidType);
    let newer = types("1.14");
    assert_eq!(llvm(&newer, newer.parse("primitive type Seven 7 end").unwrap()), "i7");
}

#[test]
fn selectors_put_singletons_first_and_then_go_by_name() {
    let types = types("1.12");
    let layout =
        types.parse("@NamedTuple{x::Union{UInt8,Nothing,Int16,Missing,Int8,Nothing}}").unwrap().layout().unwrap();
    let members = ["Missing", "Nothing", "Int16", "Int8", "UInt8"].map(|name| types.parse(name).unwrap());
    let field = layout.field(0).unwrap();
    assert_eq!((layout.size(), field.size(), field.storage()), (4, 3, Storage::Union(members.into())));
}

#[test]
fn a_union_drops_the_members_that_others_cover() {
    let types = types("1.12");
    for (union, simplest) in [
        ("Union{Int,Integer,Union{}}", "Integer"),
        ("Union{ComplexF64,Complex}", "Complex"),
        ("Union{Vector{Int},AbstractVector{<:Real}}", "AbstractVector{<:Real}"),
        ("Union{Tuple{Int,Int},NTuple{N,Real} where N}", "NTuple{N,Real} where N"),
        ("Union{Type{Int},DataType}", "DataType"),
        ("Union{Int,Nothing}", "Union{Nothing,Int}"),
    ] {
        assert_eq!(types.parse(union), types.parse(simplest));
    }
    assert_ne!(types.parse("Union{Complex{Int},Complex{<:AbstractFloat}}"), types.parse("Complex{<:AbstractFloat}"));
}

#[test]
fn references_are_found_inside_inline_fields() {
    let types = types("1.12");
    types.parse("struct Inner; a::Int; b; end; struct Partial; a; Partial() = new(); end").unwrap();
    let layout = types.parse("Tuple{Int8,NTuple{2,Inner},Partial,String}").unwrap().layout().unwrap();
    assert_eq!(layout.reference_offsets().collect::<Vec<_>>(), [16, 32, 40, 48]);
    assert_eq!(layout.field(2).unwrap().storage(), Storage::Reference);
}

#[test]
fn a_large_atomic_field_needs_a_lock() {
    let text = "mutable struct Counter; flag::Bool; @atomic count::Int128; end";
    assert_eq!(shape(&types("1.10"), text), (40, 8, vec![16, 24]));
    assert_eq!(shape(&types("1.12"), text), (32, 16, vec![0, 16]));
    let types = types("1.12");
    let element = types.parse("AtomicMemory{NTuple{3,Int}}").unwrap().element_layout().unwrap();
    assert_eq!((element.stride(), element.value_offset()), (40, 16));
}

#[test]
fn a_recursive_struct_is_stored_by_reference() {
    let types = types("1.12");
    types.parse("struct List{T}; head::T; tail::Union{Nothing,List{T}}; end").unwrap();
    assert_eq!(shape(&types, "Tuple{List{Int128},Int8}"), (16, 8, vec![0, 8]));
    // It stands for infinitely many types, none of which is needed.
    assert_eq!(shape(&types, "struct Grow{T}; x::T; next::Vector{Grow{Tuple{T,T}}}; end; Grow{Int8}").0, 16);
    // `Ptr` has one layout, so a pointer to the struct does not count.
    assert_eq!(shape(&types, "struct Link; next::Ptr{Link}; x::Int; end; Tuple{Link}").0, 16);
}

#[test]
fn a_struct_that_must_contain_itself_is_refused() {
    let types = types("1.12");
    for field in ["Endless{T}", "Tuple{Int,Endless{Int}}", "Some{Endless{T}}", "@NamedTuple{x::Endless{T}}"] {
        let error = types.parse(&format!("struct Endless{{T}}; inner::{field}; end")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ContainsItself, "{field}");
    }
    assert_eq!(shape(&types, "struct Ends; inner::Ends; Ends() = new(); end").0, 8);

    let (first, second) = (types.define_struct("A", &[]).unwrap(), types.define_struct("B", &[]).unwrap());
    let (a, b) = (first.ty(), second.ty());
    first.field("b", b).finish().unwrap();
    assert_eq!(second.field("a", a).finish().unwrap_err().kind(), ErrorKind::ContainsItself);
}

#[test]
fn huge_tuples_answer_or_refuse_without_their_elements() {
    let types = types("1.12");
    assert_eq!(types.parse("NTuple{1000000000,Int}").unwrap_err().kind(), ErrorKind::SizeOverflow);
    assert_eq!(types.parse("NTuple{9223372036854775807,NTuple{9,Int}}").unwrap_err().kind(), ErrorKind::SizeOverflow);
    assert_eq!(llvm(&types, types.parse("NTuple{1000000000,UInt8}").unwrap()), "[1000000000 x i8]");
    assert_eq!(llvm(&types, types.parse("Tuple{Int,Vararg{Nothing,1000000000000}}").unwrap()), "{ i64 }");
    let strings = types.parse("NTuple{500000000,String}").unwrap().layout().unwrap();
    assert_eq!(strings.field(499_999_999).unwrap().offset(), 3_999_999_992);
    assert!(strings.to_string().ends_with("248 and 499999968 more"));
}

#[test]
fn nesting_is_limited_however_it_arises() {
    let types = types("1.12");
    let nested = |depth: usize| format!("{}Int{}", "Some{".repeat(depth), "}".repeat(depth));
    assert_eq!(shape(&types, &nested(limits::NESTING - 1)).0, 8);
    assert!(llvm(&types, types.parse(&nested(limits::NESTING - 1)).unwrap()).contains("[1 x i64]"));
    let chain = |line: fn(usize) -> String| (1..1000).map(line).collect::<String>();
    for text in [
        nested(100_000),
        "(".repeat(100_000),
        format!("Int{}", " where T".repeat(100_000)),
        "module M; ".repeat(100_000),
        format!("const A0 = Int\n{}", chain(|n| format!("const A{n} = Vector{{A{}}}\n", n - 1))),
        format!("const S0 = Int\n{}", chain(|n| format!("struct S{n}; x::S{}; end\n", n - 1))),
        format!("const P0 = Some\n{}P999{{Int}}", chain(|n| format!("struct P{n}{{T}}; x::P{}{{T}}; end\n", n - 1))),
        format!("const B0 = Any\n{}", chain(|n| format!("abstract type B{n} <: B{} end\n", n - 1))),
    ] {
        assert_eq!(types.parse(&text).unwrap_err().kind(), ErrorKind::Limit, "{}", &text[..40]);
    }
}

#[test]
fn what_is_not_concrete_has_no_layout() {
    let types = types("1.12");
    for text in ["Real", "Vector", "Union{Int,Nothing}", "Tuple{Int8,Union{Nothing,Float32}}", "String", "Task"] {
        assert_eq!(types.parse(text).unwrap().layout().unwrap_err().kind(), ErrorKind::NoLayout, "{text}");
    }
}

#[test]
fn a_layout_prints_as_a_table() {
    let types = types("1.12");
    let ty = types
        .parse("mutable struct Job; @atomic id::Int16; cost::Union{Nothing,Float32}; owner; Job() = new(1, 2); end");
    let expected = "\
Job: size 24, alignment 8
offset  size  field  type                     stored
     0     2  id     Int16                    inline; atomic
     4     5  cost   Union{Float32, Nothing}  inline, selector at 8: 0 = Nothing, 1 = Float32
    16     8  owner  Any                      by reference; may be undefined
references at 16";
    assert_eq!(ty.unwrap().layout().unwrap().to_string(), expected);
}

#[test]
fn an_instance_with_a_shared_layout_has_selectors_of_its_own_and_counts_as_bits() {
    let types = crate::types("1.12");
    let ty = types.parse("struct Mark{A} end; struct S{A}; x::Union{Int8,Mark{S{A}}}; end; S{Int}").unwrap();
    let members = ["Mark{S{Int}}", "Int8"].map(|text| types.parse(text).unwrap());
    let storage = ty.layout().unwrap().fields().next().unwrap().storage();
    assert_eq!(storage, juliair_types::Storage::Union(members.to_vec()));
    assert!(types.parse("struct U{A}; x::Union{Int8,Nothing}; end; U{Int}").unwrap().is_bits().unwrap());
}
