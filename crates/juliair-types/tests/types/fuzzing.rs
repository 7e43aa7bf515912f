//! No input makes the parser, the loader or what follows them panic or hang. `PROPTEST_CASES` runs more.

use juliair_types::inkwell::context::Context;
use juliair_types::{Boxed, Convention, Lowering, Type, Types};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::description::EXAMPLE;
use crate::source::PACKAGE;
use crate::types;

const HOST: &str = "e-i64:64-i128:128";

const WORDS: &[&str] = &[
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    ",",
    ";",
    "\n",
    ".",
    "::",
    "<:",
    ">:",
    "=",
    "...",
    "-",
    "\"",
    "'",
    "#=",
    "#",
    "\\",
    "é",
    "struct",
    "mutable",
    "abstract type",
    "primitive type",
    "module",
    "const",
    "end",
    "where",
    "function",
    "new",
    "@atomic",
    "@NamedTuple",
    "@kwdef",
    "@enum",
    "@eval",
    "begin",
    "if",
    "using",
    "export",
    "global",
    "as",
    ":",
    "$(",
    "Base",
    "Core",
    "var\"",
    "typeof",
    "Symbol",
    ":a",
    "0",
    "8",
    "4294967296",
    "Tuple",
    "Union",
    "Vararg",
    "NTuple",
    "NamedTuple",
    "Type",
    "Int8",
    "Any",
    "Some",
    "VecElement",
    "Memory",
    "S",
    "T",
    "Leaf",
    "null",
    "true",
    "\"fields\"",
    "\"Core\"",
    "\"mutable\"",
];

/// Mostly valid types, in which `T` is a variable and `S{T}` a struct.
fn type_text() -> impl Strategy<Value = String> {
    let leaves =
        &["Int8", "Int128", "Float32", "Nothing", "String", "Any", "Union{}", "Ptr{T}", "T", "S{T}", "S", "3", ":a"];
    select(leaves).prop_map(str::to_owned).prop_recursive(4, 24, 2, |inner| {
        let forms = &[
            "Tuple{A,B}",
            "Union{A,B}",
            "Pair{A,B}",
            "Some{A}",
            "@NamedTuple{a::A,b::B}",
            "NTuple{3,VecElement{A}}",
            "NTuple{70000,A}",
            "NTuple{A,B}",
            "Tuple{A,Vararg{B}}",
            "MemoryRef{A}",
            "AtomicMemory{A}",
            "Type{A}",
            "(A where T<:B)",
            "Vector{<:A}",
            "Core.LLVMPtr{A,B}",
            "NamedTuple{A,B}",
            "S{A}",
        ];
        (select(forms), inner.clone(), inner).prop_map(|(form, first, second)| {
            let parts = form.split_inclusive(['{', ',', ':', '(']).map(|part| match part.as_bytes() {
                [b'A', b',' | b'}' | b' ', ..] => format!("{first}{}", &part[1..]),
                [b'B', ..] => format!("{second}{}", &part[1..]),
                _ => part.to_owned(),
            });
            parts.collect()
        })
    })
}

fn program() -> impl Strategy<Value = String> {
    (select(&["struct", "mutable struct"]), type_text(), type_text(), type_text()).prop_map(|(keyword, a, b, last)| {
        format!(
            "{keyword} S{{T}}\n a::{a}\n b::{b}\n S(a) = new{{Int}}(a)\nend\nconst T = Int16\nPair{{S{{T}},{last}}}"
        )
    })
}

/// Replaces a few short stretches of a text by words.
fn mutated(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (text, prop::collection::vec((any::<Index>(), 0..6_usize, select(WORDS)), 0..4)).prop_map(|(text, edits)| {
        let mut characters: Vec<char> = text.chars().collect();
        for (place, length, word) in edits {
            let start = place.index(characters.len() + 1);
            characters.splice(start..characters.len().min(start + length), word.chars());
        }
        characters.into_iter().collect()
    })
}

/// Asks everything of a type, and checks that the answers agree with each other.
fn examine(types: &Types, ty: Type<'_>) {
    let context = Context::create();
    let lowering = Lowering::new(types, &context);
    if let Ok(layout) = ty.layout() {
        assert!(layout.alignment().is_power_of_two() && layout.to_string().contains("alignment"));
        assert!(layout.fields().take(9).all(|field| field.offset() + field.size() <= layout.size()));
        assert!(layout.reference_offsets().take(9).all(|offset| offset % 4 == 0 && offset < layout.size()));
    }
    if let Ok(lowered) = lowering.julia_type(ty, Boxed::Allow) {
        assert_eq!(ty.is_ghost(), Ok(lowered.is_none()));
        if types.target().pointer_size() == 8 {
            assert_eq!(lowering.check_layout(ty, HOST), Ok(Vec::new()));
        }
    }
    let module = context.create_module("test");
    if let Ok(signature) = lowering.signature(&[ty], ty, Convention::Specialized) {
        signature.declare(&module, "f").unwrap();
        juliair_core::verify_module(&module).unwrap();
    }
    _ = (
        ty.element_layout(),
        lowering.julia_type_no_boxing(ty, Boxed::Allow),
        lowering.julia_struct_type_llvmcall(ty, Boxed::Allow),
    );
}

fn read_and_examine(text: &str) {
    let types = types("1.12");
    match types.read_source("file.jl", text) {
        Ok(()) => ["S{Int8}", "Point", "Shape"]
            .iter()
            .filter_map(|text| types.parse(text).ok())
            .for_each(|ty| examine(&types, ty)),
        Err(error) => assert!(error.position().is_some(), "{error}"),
    }
}

fn parse_and_examine(text: &str) {
    read_and_examine(text);
    let types = types("1.12");
    match types.parse(text) {
        Ok(ty) => examine(&types, ty),
        Err(error) => assert!(error.position().is_some(), "{error}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn programs(text in program()) {
        parse_and_examine(&text);
    }

    #[test]
    fn damaged_programs(text in mutated(program())) {
        parse_and_examine(&text);
    }

    #[test]
    fn damaged_files(text in mutated(Just(PACKAGE.to_owned()))) {
        read_and_examine(&text);
    }

    #[test]
    fn loose_words(words in prop::collection::vec(select(WORDS), 0..12), separator in select(&["", " "])) {
        parse_and_examine(&words.join(separator));
    }

    #[test]
    fn a_printed_type_reads_back(text in type_text()) {
        let types = types("1.12");
        if let Ok(ty) = types.parse(&format!("struct S{{T}}; x::T; end; const T = Int16; {text}")) {
            let text = ty.to_string();
            prop_assume!(!text.ends_with('…'));
            prop_assert_eq!(types.parse(&text).map(|ty| ty.to_string()), Ok(text));
        }
    }

    #[test]
    fn damaged_descriptions(json in mutated(type_text().prop_map(|field| {
        EXAMPLE.replace("Core.Float64", &field.replace("S{", "Tree{").replace("T}", "Leaf}").replace("T,", "Seed,"))
    }))) {
        if let Ok(types) = Types::from_json(&json) {
            ["Leaf", "Tree{Seed}"].iter().filter_map(|text| types.parse(text).ok()).for_each(|ty| examine(&types, ty));
        }
    }
}
