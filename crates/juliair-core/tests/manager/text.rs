//! Pipeline text.

use juliair_core::ErrorKind;

use crate::{mistake, passes, pipeline, report, runs, runtime};

#[test]
fn levels_may_stand_side_by_side_with_space_between() {
    let report =
        report(" on-loop , licm,\r\n OnModule , cgscc( count-adds ),globalopt,loop-mssa(keeps-mssa), function()");
    assert_eq!(["on-loop", "on-module", "count-adds", "keeps-mssa"].map(|pass| runs(&report, pass)), [2, 1, 2, 2]);
    assert_eq!(runs(&report, "LICMPass"), 2);
}

#[test]
fn function_passes_side_by_side_share_one_manager() {
    assert_eq!(pipeline("count-adds,required").describe().unwrap(), "function(count-adds,required)");
    assert_eq!(pipeline("echo<width=2>,on-loop").describe().unwrap(), "echo<width=2>,function(loop(on-loop))");
}

#[test]
fn mistakes_name_their_cause_and_change_nothing() {
    for (text, cause) in [
        ("remove-fences,bogus", "'bogus'"),
        ("if-loops(if-changed(dce,bogus))", "'bogus'"),
        ("if-loops", "needs an inner pipeline"),
        ("function(on-module)", "is a module pass"),
        ("if-loops(on-module)", "is a module pass"),
        ("loop(count-adds)", "is a function pass"),
        ("function(twice<dce>)", "is a module pipeline"),
        ("loop-mssa(on-loop)", "does not keep MemorySSA valid"),
        ("loop(licm)", "needs MemorySSA"),
        ("count-adds(dce)", "takes no inner pipeline"),
        ("count-adds,rust-pass-0", "there is no pass"),
        ("function(dce", "at character 13"),
        ("dce)", "at character 4"),
        ("dce,,dce", "expected the name of a pass"),
        ("echo<width=1,very-loud>", "separated by `;`"),
        ("forever", "nests more than 64 deep"),
    ] {
        let error = mistake(text);
        assert!(error.kind() == ErrorKind::Pipeline && error.to_string().contains(cause), "{text}: {error}");
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth: usize| format!("{}on-module{}", "module(".repeat(depth), ")".repeat(depth));
    assert_eq!(runs(&report(&nested(64)), "on-module"), 1);
    assert!(mistake(&nested(1_000_000)).message().contains("64 deep"));
}

#[test]
fn named_pipelines_expand_at_module_level_only() {
    assert_eq!(runs(&report("twice<on-module>"), "on-module"), 2);
    let expanded = passes::registry().expand("a<b>, module(twice<x>),function(twice<x>)", &runtime());
    assert_eq!(expanded.unwrap(), "a<b>,module(x,x),function(twice<x>)");
    assert!(passes::registry().expand("forever", &runtime()).is_err());
}
