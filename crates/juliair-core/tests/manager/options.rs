//! The options, policies and facts of one occurrence of a pass.

use juliair_core::dialect::Fact;
use juliair_core::{ErrorKind, PassManager, Registry, Runtime};

use crate::{MODULE, mistake, passes, run_on, runtime};

/// What `echo` saw: its flag, width, number of features, whether it demotes, and its fact.
fn echo(runtime: &Runtime, registry: Registry, text: &str) -> [u64; 5] {
    let report = run_on(&PassManager::new(runtime).with_registry(registry).add_text(text), MODULE).0.unwrap();
    ["loud", "width", "features", "demotes", "ptls"].map(|what| report.pass("echo").unwrap().counter(what))
}

fn with_ptls() -> Runtime {
    runtime().with_fact(Fact::TaskPtls, 8).unwrap()
}

#[test]
fn text_overrides_defaults_which_override_the_runtime() {
    let mut defaults = passes::registry();
    for (option, value) in [("very_loud", "yes"), ("features", "+a,-b"), ("fp16", "demote"), ("task-ptls", "16")] {
        defaults.set_default("echo", option, value).unwrap();
    }
    assert_eq!(echo(&with_ptls(), passes::registry(), "echo<>"), [0, 0, 0, 0, 8]);
    assert_eq!(echo(&with_ptls(), defaults.clone(), "echo"), [1, 0, 2, 1, 16]);
    assert_eq!(echo(&with_ptls(), defaults, "echo<no-very-loud; width=3;fp16=keep;task_ptls=0;>"), [0, 3, 2, 0, 0]);
}

#[test]
fn options_hold_for_one_occurrence() {
    assert_eq!(echo(&with_ptls(), passes::registry(), "echo<very-loud;fp16=demote;task-ptls=1>,echo"), [1, 0, 0, 1, 9]);
}

#[test]
fn bad_options_say_what_is_allowed() {
    for (options, cause) in [
        ("quiet", "the options are very-loud, width"),
        ("width", "needs a value"),
        ("no-width", "there is no option"),
        ("width=0", "must be a positive integer"),
        ("very-loud=maybe", "must be yes or no"),
        ("very-loud;no-very-loud", "given twice"),
        ("features=+a", "cannot be given in pipeline text"),
        ("fp16=halve", "auto, keep or demote"),
        ("task-ptls=-8", "an integer from 0"),
        ("task-eh=8", "there is no option"),
    ] {
        let error = mistake(&format!("remove-fences,echo<{options}>"));
        assert!(error.kind() == ErrorKind::Option && error.to_string().contains(cause), "{options}: {error}");
        assert_eq!(error.pass(), Some("echo"));
    }
    assert!(passes::registry().set_default("echo", "width", "wide").is_err());
    assert!(passes::registry().set_default("silence", "width", "1").is_err());
}

#[test]
fn a_missing_fact_names_its_option_and_the_probe() {
    let manager = PassManager::new(&runtime()).with_registry(passes::registry()).add_text("echo");
    let error = run_on(&manager, r#"target triple = "riscv64-unknown-linux-gnu""#).0.unwrap_err();
    let remedy = error.remedy().unwrap();
    assert!(error.kind() == ErrorKind::Runtime && remedy.contains("task-ptls=") && remedy.contains("--probe-julia"));
}
