//! No text makes the parsers of pipelines and options panic, abort or hang.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{MODULE, passes, pipeline, run_on, runtime};

const PASSES: &[&str] = &[
    "on-module",
    "count-adds",
    "remove-fences",
    "on-loop",
    "keeps-mssa",
    "echo<width=1>",
    "twice<dce>",
    "globalopt",
    "instcombine",
    "licm",
    "loop-rotate",
    "vector-combine<early>",
    "require<loops>",
];
const MANAGERS: &[&str] = &["module", "cgscc", "function", "loop", "loop-mssa", "if-changed", "if-loops"];
const PIECES: &[&str] = &[
    ",",
    "(",
    ")",
    "<",
    ">",
    ";",
    "=",
    " ",
    "no-",
    "echo",
    "width",
    "very-loud",
    "task-ptls",
    "fp16",
    "twice",
    "loop",
    "function",
    "dce",
    "licm",
    "rust-pass-0",
    "0",
    "-99999999999999999999",
    "é",
    "\0",
];

fn well_formed() -> impl Strategy<Value = String> {
    let list = |element| prop::collection::vec(element, 1..4).prop_map(|elements: Vec<String>| elements.join(","));
    list(
        select(PASSES)
            .prop_map(str::to_owned)
            .prop_recursive(4, 16, 3, move |inner| {
                (select(MANAGERS), list(inner)).prop_map(|(manager, inner)| format!("{manager}({inner})"))
            })
            .boxed(),
    )
}

fn scrambled() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_pipeline_runs_or_is_refused_before_it_changes_anything(
        text in prop_oneof![well_formed(), scrambled(), scrambled().prop_map(|options| format!("echo<{options}>")), ".*"]
    ) {
        let (outcome, after) = run_on(&pipeline(&text), MODULE);
        if pipeline(&text).describe().is_err() {
            prop_assert!(outcome.is_err());
            prop_assert_eq!(after, run_on(&pipeline(""), MODULE).1);
        } else {
            // The built-in facts are those of one platform.
            prop_assert!(outcome.is_ok() || outcome.unwrap_err().kind() == juliair_core::ErrorKind::Runtime);
        }
    }

    #[test]
    fn expanding_keeps_a_pipeline_s_meaning(text in well_formed()) {
        let expanded = passes::registry().expand(&text, &runtime()).unwrap();
        prop_assert_eq!(pipeline(&expanded).describe().is_ok(), pipeline(&text).describe().is_ok());
        prop_assert_eq!(run_on(&pipeline(&expanded), MODULE).1, run_on(&pipeline(&text), MODULE).1);
    }
}
