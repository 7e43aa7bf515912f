//! Collectors as JSON.

use juliair_dialect::*;

fn with(rest: &str) -> Result<Collector, DialectError> {
    Collector::from_json(&format!(r#"{{"format": 1, "allocator": "new", "thread_state": "argument", {rest}}}"#))
}

#[test]
fn every_field_of_format_1_means_what_it_says() {
    let json = r#"{
        "format": 1,
        "allocator": "new",
        "thread_state": {"thread_local": "thread"},
        "frame_chain": 32,
        "size_classes": {"function": "new_small", "cell_sizes": [32, 64]},
        "bump_pointer": {"cursor": 8, "limit": 16, "largest_cell": 4096},
        "granule": 16,
        "zeroed_cells": true,
        "header": {"words": 2, "collector_bits": 3},
        "barrier": {"generational": "remember"},
        "poll": {"flag": {"offset": 24, "function": "stop"}},
        "globals": "add_globals",
        "leaves": ["sin", "quoted \"\\"]
    }"#;
    let collector = Collector::new("new", ThreadState::ThreadLocal("thread".into()))
        .with_frame_chain_at(32)
        .with_size_classes("new_small", [32, 64])
        .with_bump_pointer(BumpPointer::new(8, 16, 4096))
        .with_granule(16)
        .with_zeroed_cells()
        .with_header(2, 3)
        .with_barrier(WriteBarrier::Generational("remember".into()))
        .with_poll(Poll::Flag { offset: 24, function: "stop".into() })
        .with_globals("add_globals")
        .with_leaves(["sin", "quoted \"\\"]);
    assert_eq!(Collector::from_json(json).as_ref(), Ok(&collector));
    let saved_on_windows = format!("\u{feff}{}", collector.to_json().replace('\n', "\r\n"));
    assert_eq!(Collector::from_json(&saved_on_windows), Ok(collector));
}

#[test]
fn every_other_choice_has_its_spelling_and_loads_back() {
    let plain = || Collector::new("new", ThreadState::Argument);
    for (rest, collector) in [
        (r#""barrier": "none", "poll": "none""#, plain()),
        (r#""barrier": {"before": "f"}"#, plain().with_barrier(WriteBarrier::Before("f".into()))),
        (r#""barrier": {"after": "f"}"#, plain().with_barrier(WriteBarrier::After("f".into()))),
        (r#""poll": {"call": "f"}"#, plain().with_poll(Poll::Call("f".into()))),
        (r#""poll": {"page": {"offset": 8}}"#, plain().with_poll(Poll::Page { offset: 8 })),
        (r#""header": {"words": 0, "collector_bits": 0}"#, plain().with_header(0, 0)),
    ] {
        assert_eq!(with(rest).as_ref(), Ok(&collector), "{rest}");
        assert_eq!(Collector::from_json(&collector.to_json()), Ok(collector));
    }
    let getter = Collector::from_json(r#"{"format": 1, "allocator": "new", "thread_state": {"getter": "f"}}"#);
    assert_eq!(getter, Ok(Collector::new("new", ThreadState::Getter("f".into()))));
}

#[test]
fn a_bad_file_names_what_is_wrong() {
    for (loaded, cause) in [
        (Collector::from_json(""), "EOF"),
        (Collector::from_json(r#"[1, "new", "argument"]"#), "an object with `\"format\": 1`"),
        (Collector::from_json(r#"{"format": 1, "allocator": "new"}"#), "missing field `thread_state`"),
        (Collector::from_json(&Profile::default().to_json("1.12")), "runtime profile"),
        (with(r#""barier": "none""#), "unknown field `barier`"),
        (with(r#""allocator": "other""#), "duplicate field `allocator`"),
        (with(r#""barrier": {"cards": "f"}"#), "unknown variant `cards`"),
        (with(r#""poll": {"page": {"offset": 8, "function": "f"}}"#), "unknown field `function`"),
        (with(r#""header": {"words": 1, "collector_bits": 0, "tag": 1}"#), "unknown field `tag`"),
        (with(r#""size_classes": {"function": "f", "sizes": []}"#), "unknown field `sizes`"),
        (with(r#""bump_pointer": {"end": 8}"#), "unknown field `end`"),
        (with(r#""frame_chain": -8"#), "expected u32"),
    ] {
        let error = loaded.unwrap_err();
        assert!(matches!(error, DialectError::MalformedCollector { .. }), "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
    let newer = Collector::from_json(r#"{"format": 2, "moves": true}"#);
    assert!(matches!(newer, Err(DialectError::UnsupportedCollectorFormat { found: 2, supported: 1, .. })));
    let as_profile = Runtime::from_json(&Collector::new("new", ThreadState::Argument).to_json());
    assert!(as_profile.unwrap_err().to_string().contains("describes a collector"));
}

#[test]
fn loading_refuses_what_a_runtime_does() {
    let plain = || Collector::new("new", ThreadState::Argument);
    for collector in [
        plain().with_granule(24),
        plain().with_leaves(["new"]),
        plain().with_barrier(WriteBarrier::Generational("remember".into())),
        plain().with_poll(Poll::Page { offset: 0 }),
    ] {
        let loaded = Collector::from_json(&collector.to_json());
        assert_eq!(loaded.unwrap_err(), Runtime::custom(collector).unwrap_err());
    }
}

#[test]
fn a_file_that_moves_objects_and_has_callers_root_is_refused() {
    let json = r#"{"format": 1, "allocator": "new", "thread_state": "argument", "moving_objects": true,
        "callee_rooted_arguments": false}"#;
    assert!(matches!(Collector::from_json(json), Err(DialectError::ConflictingChoices { .. })));
}
