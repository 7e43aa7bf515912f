//! Versions, policies and the resolution of facts.

use juliair_dialect::*;

const LINUX: &str = "x86_64-unknown-linux-gnu";

#[test]
fn prereleases_and_newer_versions_map_to_a_known_dialect() {
    for (text, version) in [
        ("1.10", Version::V1_10),
        ("v1.12.5", Version::V1_12),
        ("1.13.0-DEV.123", Version::V1_13),
        ("1.11.0+build", Version::V1_11),
        ("1.99", Version::NEWEST),
        ("2.0", Version::NEWEST),
    ] {
        assert_eq!(text.parse(), Ok(version), "{text}");
    }
    assert!(matches!("1.9".parse::<Version>(), Err(DialectError::UnsupportedVersion { .. })));
    for text in ["", "1", "1.x", "1.12.5.1", "latest"] {
        assert!(matches!(text.parse::<Version>(), Err(DialectError::MalformedVersion { .. })), "{text}");
    }
}

#[test]
fn an_option_beats_a_profile_which_beats_the_built_in_one() {
    let built_in = Runtime::julia("1.12").unwrap();
    assert_eq!(built_in.integer(Fact::TaskPtls, LINUX), Ok(168));
    let profile = Profile::default().with_fact(Fact::TaskPtls, 200).unwrap();
    let profiled = built_in.clone().with_profile(profile.clone());
    assert_eq!(profiled.integer(Fact::TaskPtls, LINUX), Ok(200));
    assert_eq!(profiled.integer(Fact::TaskEh, LINUX), Ok(184));
    let explicit = built_in.with_fact(Fact::TaskPtls, 0).unwrap().with_profile(profile);
    assert_eq!(explicit.integer(Fact::TaskPtls, LINUX), Ok(0));
}

#[test]
fn facts_of_other_platforms_and_of_processes_are_not_guessed() {
    let runtime = Runtime::julia("1.12").unwrap();
    for triple in ["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-musl", "x86_64-w64-windows-gnu"] {
        let error = runtime.fact(Fact::HandlerSize, triple).unwrap_err().to_string();
        assert!(error.contains("handler_size") && error.contains(triple), "{error}");
        assert!(runtime.pool_class(8, triple).is_err());
    }
    for &fact in Fact::ALL {
        assert!(!fact.is_per_process() || runtime.fact(fact, LINUX).is_err());
    }
}

#[test]
fn devices_take_the_profile_of_their_host() {
    let runtime = Runtime::julia("1.12").unwrap();
    for triple in ["amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda", "spirv64-unknown-unknown", "bpfel"] {
        assert_eq!(runtime.integer(Fact::TaskPtls, triple).ok(), runtime.integer(Fact::TaskPtls, "").ok());
        assert_eq!(runtime.pool_class(8, triple).ok(), runtime.pool_class(8, "").ok());
    }
}

#[test]
fn pool_classes_match_the_measured_ones() {
    let runtime = Runtime::julia("1.12").unwrap();
    let class = |size| runtime.pool_class(size, LINUX).unwrap().map(|pool| (pool.offset(), pool.cell_size()));
    for (size, expected) in
        [(0, (336, 8)), (1, (360, 16)), (9, (408, 32)), (120, (696, 128)), (121, (744, 144)), (2024, (1488, 2032))]
    {
        assert_eq!(class(size), Some(expected), "{size}");
    }
    assert_eq!(class(2025), None);
}

#[test]
fn fact_values_are_validated() {
    assert_eq!(Fact::TlsOffset.parse("-8"), Ok(FactValue::Integer(-8)));
    assert_eq!(Fact::PgcstackGetter.parse("0x7f00"), Ok(FactValue::Integer(0x7f00)));
    assert_eq!(Fact::TlsElfSupport.parse("no"), Ok(FactValue::Flag(false)));
    for (fact, text) in
        [(Fact::HandlerAlign, "0"), (Fact::HandlerAlign, "24"), (Fact::TaskPtls, "-1"), (Fact::Setjmp, "")]
    {
        assert!(fact.parse(text).is_err(), "{fact}={text}");
    }
    assert!(Profile::default().with_fact(Fact::Setjmp, 1).is_err());
}

#[test]
fn intrinsics_and_policies_round_trip_through_their_names() {
    for &intrinsic in Intrinsic::ALL {
        assert_eq!(Intrinsic::from_name(intrinsic.name().as_bytes()), Some(intrinsic));
    }
    assert_eq!("snapshot-field-precise".parse(), Ok(GcBarrier::SnapshotFieldPrecise));
    assert_eq!(FloatPolicy::Demote.to_string().parse(), Ok(FloatPolicy::Demote));
}

#[test]
fn a_saved_profile_loads_back_without_the_facts_of_one_process() {
    const LINUX: &str = "x86_64-unknown-linux-gnu";
    let runtime = Runtime::julia("1.12").unwrap().with_fact(Fact::JitCpu, "quoted \"\\").unwrap();
    let json = runtime.clone().with_fact(Fact::TlsOffset, -8).unwrap().resolved(LINUX).to_json("1.12.5");
    let loaded = Runtime::from_json(&format!("\u{feff}{}", json.replace('\n', "\r\n"))).unwrap();
    assert_eq!(loaded.dialect(), runtime.dialect());
    // No profile is built in for this spelling, so all of it comes from the file.
    assert_eq!(loaded.resolved("amd64-unknown-linux-gnu"), runtime.resolved(LINUX));
}

#[test]
fn a_profile_gives_no_offset_to_a_module_for_another_target() {
    let load = |rest: &str| Runtime::from_json(&format!(r#"{{"format": 1, "julia": "1.12.5", {rest}}}"#)).unwrap();
    let probed = load(r#""facts": {"task_ptls": 8, "jit_triple": "x86_64-unknown-linux-gnu"}"#);
    let printed = load(r#""target": "x86_64-linux-gnu", "facts": {"task_ptls": 8}"#);
    for runtime in [probed, printed] {
        for triple in ["", "x86_64-pc-linux-gnu", "amd64", "nvptx64-nvidia-cuda"] {
            assert_eq!(runtime.integer(Fact::TaskPtls, triple), Ok(8), "{triple}");
        }
        for triple in ["i686-linux-gnu", "aarch64-linux-gnu", "x86_64-w64-mingw32", "x86_64-linux-gnux32"] {
            let errors =
                [runtime.fact(Fact::TaskPtls, triple).unwrap_err(), runtime.pool_class(8, triple).unwrap_err()];
            assert!(errors.iter().all(|error| error.to_string().contains("but the module is for")), "{errors:?}");
            assert_eq!(runtime.known_fact(Fact::TaskPtls, triple), None);
            assert_eq!(runtime.clone().with_fact(Fact::TaskPtls, 4).unwrap().integer(Fact::TaskPtls, triple), Ok(4));
        }
    }
    assert_eq!(load(r#""facts": {"task_ptls": 8}"#).integer(Fact::TaskPtls, "i686-linux-gnu"), Ok(8));
}

#[test]
fn a_bad_profile_names_what_is_wrong() {
    let with = |rest: &str| format!(r#"{{"format": 1, "julia": "1.12.5", {rest}}}"#);
    for (json, cause) in [
        ("[]".to_owned(), "not a valid runtime profile"),
        (r#"{"format": 2, "new": 1}"#.to_owned(), "its format is 2"),
        (r#"{"format": 1, "julia": "1.6"}"#.to_owned(), "not supported"),
        (with(r#""fact": {}"#), "unknown field `fact`"),
        (with(r#""facts": {"task_plts": 8}"#), "no fact `task_plts`"),
        (with(r#""facts": {"task_ptls": 1.5}"#), "an integer from 0"),
        (with(r#""facts": {"handler_align": 24}"#), "power of two"),
        (with(r#""facts": {"tls_offset": -8}"#), "one process only"),
        (with(r#""pools": [{"largest_object": 16, "offset": 0, "cell_size": 16}]"#), "does not fit"),
        (with(r#""pools": [{"largest_object": 8, "offset": 4000000000, "cell_size": 16}]"#), "out of range"),
    ] {
        let error = Runtime::from_json(&json).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
    }
}
