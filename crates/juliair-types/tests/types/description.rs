use juliair_types::{ErrorKind, Types, Version};

use crate::shape;

/// `Tree` comes before the `Leaf` that it holds inline.
pub const EXAMPLE: &str = r#"{"format": "juliair-types", "version": 1, "julia": "1.10.4", "target": "i686-linux-gnu",
"definitions": [
{"module": "Plants", "name": "Part", "kind": "abstract"},
{"module": "Plants", "name": "Tree", "kind": "mutable", "parameters": [{"name": "P", "upper": "Plants.Part"}],
 "fields": [{"name": "age", "type": "Core.Int8", "atomic": true}, {"name": "part", "type": "Union{P,Plants.Leaf}"},
            {"name": "parent", "type": "Plants.Tree{P}"}], "initialized": 2},
{"module": "Plants", "name": "Leaf", "kind": "immutable", "supertype": "Plants.Part",
 "fields": [{"name": "area", "type": "Core.Float64"}]},
{"module": "Plants", "name": "Seed", "kind": "primitive", "bits": 16, "supertype": "Plants.Part"}
]}"#;

#[test]
fn a_description_gives_the_dialect_target_and_types() {
    let types = Types::from_json(&format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"))).unwrap();
    assert_eq!((types.dialect().version(), types.target().pointer_size()), (Version::V1_10, 4));
    assert_eq!(shape(&types, "Tree{Seed}"), (20, 4, vec![0, 4, 16]));
    assert_eq!(types.parse("Tree{Int}").unwrap_err().kind(), ErrorKind::InvalidType);
}

#[test]
fn aliases_resolve_and_a_faulty_one_fails_only_where_it_is_used() {
    let aliases = r#"], "aliases": [
{"module": "Plants", "name": "Bed", "type": "Tuple{P,P} where P<:Plants.Part"},
{"module": "Plants", "name": "Weed", "type": "Plants.Absent"}], "unexported": {"Plants": ["Seed"]}}"#;
    let json = EXAMPLE.replace("\n]}", aliases);
    let types = Types::from_json(&json).unwrap();
    assert_eq!(shape(&types, "Bed{Seed}"), (4, 2, vec![0, 2]));
    assert!(types.parse("Weed").unwrap_err().message().contains("`Plants.Absent`"));
    types.read_source("garden.jl", "using Plants; const A = Leaf; const B = Seed").unwrap();
    assert_eq!(types.parse("A"), types.parse("Leaf"));
    assert!(types.parse("B").unwrap_err().message().contains("write `Plants.Seed`"));
    assert!(Types::from_json(&json.replace("Weed", "Leaf")).unwrap_err().message().contains("defined twice"));
}

#[test]
fn faults_name_their_cause() {
    use ErrorKind::*;
    for (old, new, kind, cause) in [
        ("\"version\": 1", "\"version\": 2", Description, "version 2"),
        ("1.10.4", "1.6.0", Description, "1.6.0"),
        ("i686", "nvptx64", Target, "nvptx64"),
        ("\"bits\": 16", "\"size\": 2", Description, "line 9"),
        ("\"bits\": 16,", "", Description, "`Plants.Seed`"),
        ("Core.Float64", "Core.Double", UnknownName, "in the definition of `Plants.Leaf`: in `Core.Double`"),
        ("\"name\": \"Seed\"", "\"name\": \"Leaf\"", Description, "defined twice"),
        ("\"Plants\", \"name\": \"Seed\"", "\"Core\", \"name\": \"Int8\"", Description, "built-in"),
        ("\"kind\": \"abstract\"", "\"kind\": \"abstract\", \"supertype\": \"Part\"", InvalidType, "its own supertype"),
    ] {
        let error = Types::from_json(&EXAMPLE.replacen(old, new, 1)).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{new}: {error:?}");
    }
}

#[test]
fn structs_that_contain_each_other_have_no_layout() {
    let cycle = EXAMPLE.replace("Core.Float64", "Tuple{Stem}").replace(
        "\n]}",
        r#",{"module": "Plants", "name": "Stem", "kind": "immutable", "fields": [{"name": "leaf", "type": "Leaf"}]}]}"#,
    );
    assert_eq!(Types::from_json(&cycle).unwrap().parse("Leaf").unwrap_err().kind(), ErrorKind::ContainsItself);
}
