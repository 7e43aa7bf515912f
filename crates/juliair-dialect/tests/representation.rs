//! The value representation in a collector's description.

use juliair_dialect::{Collector, Representation, Runtime, TagSet, ThreadState};

fn with(representation: Representation) -> Collector {
    Collector::new("allocate", ThreadState::Argument).with_representation(representation)
}

fn tagged(bits: u32, integer_tag: u32, object_tags: &[u32]) -> Collector {
    with(Representation::Tagged { bits, integer_tag, object_tags: TagSet::of(object_tags) })
}

fn nan_boxed(integer_tag: u32, object_tags: &[u32]) -> Collector {
    with(Representation::NanBoxed { integer_tag, object_tags: TagSet::of(object_tags) })
}

#[test]
fn each_loads_from_its_documented_key_and_from_what_is_saved() {
    for (key, collector) in [
        (r#""pointers""#, with(Representation::Pointers)),
        (r#"{"small_integers": {"bits": 1, "tag": 1}}"#, with(Representation::SmallIntegers { bits: 1, tag: 1 })),
        (r#"{"tagged": {"bits": 3, "integer_tag": 0, "object_tags": [3, 1]}}"#, tagged(3, 0, &[1, 3])),
        (r#"{"nan_boxed": {"integer_tag": 1, "object_tags": [2]}}"#, nan_boxed(1, &[2])),
    ] {
        let file =
            format!(r#"{{"format": 1, "allocator": "allocate", "thread_state": "argument", "representation": {key}}}"#);
        assert_eq!(Collector::from_json(&file).unwrap(), collector);
        assert_eq!(Collector::from_json(&collector.to_json()).unwrap(), collector);
    }
    assert!(!with(Representation::Pointers).to_json().contains("representation"));
}

#[test]
fn a_refusal_names_both_choices() {
    let wide = || tagged(4, 0, &[1]);
    let aligned = || wide().with_granule(16).with_header(2, 0);
    for (collector, expected) in [
        (wide(), "pointers with a 4-bit tag cannot go with a granule of 8 bytes"),
        (wide().with_granule(16), "pointers with a 4-bit tag cannot go with a header of 8 bytes"),
        (aligned().with_size_classes("small", [32, 40]), "4-bit tag cannot go with a size class of 40 bytes"),
        (tagged(0, 0, &[0]), "1 to 4 tag bits"),
        (tagged(u32::MAX, 0, &[1]), "1 to 4 tag bits"),
        (tagged(2, 4, &[1]), "fit in its bits"),
        (tagged(2, 0, &[1, 1000]), "fit in its bits"),
        (tagged(2, 0, &[]), "a tag for objects"),
        (tagged(2, 1, &[1]), "another tag than its objects"),
        (with(Representation::SmallIntegers { bits: 1, tag: 0 }), "another tag than its objects"),
        (nan_boxed(0, &[1]), "from 1 to 7"),
        (nan_boxed(1, &[8]), "from 1 to 7"),
    ] {
        assert!(Collector::from_json(&collector.to_json()).is_err());
        let message = Runtime::custom(collector).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(Runtime::custom(aligned()).is_ok());
}

#[test]
fn smaller_words_allow_less() {
    let refusal = |collector: Collector| collector.check_representation(4).unwrap_err().to_string();
    assert!(refusal(nan_boxed(1, &[2])).starts_with("NaN-boxed words cannot go with a 32-bit target"));
    assert!(refusal(tagged(3, 0, &[1])).contains("3-bit tag cannot go with a granule of 4 bytes on a 32-bit target"));
    assert_eq!(tagged(3, 0, &[1]).with_granule(8).with_header(2, 0).check_representation(4), Ok(()));
    assert_eq!(tagged(2, 0, &[1]).check_representation(4), Ok(()));
}
