//! Remarks, in the report and in LLVM's YAML.

use juliair_core::RemarkKind;
use test_support::{IrText, run_reporting, shorten};

use crate::{manager, module, run};

const PASSES: &str = "function(loop-mssa(jl-licm),jl-sink-allocs)";

const SAMPLE: &str = "define T @f(T %x, i1 %c) {
    top:
    br label %loop
    loop:
    %region = PRESERVE(T %x)
    %passed = NEW(8)
    call void @use(T %passed)
    END(%region)
    br i1 %c, label %loop, label %exit
    exit:
    %unread = NEW(8)
    %split = NEW(8)
    %field = load i64, T %split
    %moved = NEW(8)
    %d = addrspacecast T %moved to D
    %p = call ptr @julia.pointer_from_objref(D %d)
    %thrown = NEW(8)
    %fails = call i1 @again()
    br i1 %fails, label %fail, label %pass
    fail:
    call void @throw(T %thrown)
    unreachable
    pass:
    ret T %x }";

#[test]
fn each_decision_is_kept_under_its_topic() {
    let manager = manager("1.12", PASSES);
    let (_, report) =
        run_reporting(&manager.keeping_remarks("alloc-opt").keeping_remarks("julia-licm"), &module(SAMPLE)).unwrap();
    let remarks = report.kept_remarks();
    for (topic, kind, name, words) in [
        ("julia-licm", RemarkKind::Passed, "Hoisted", "hoisting preserve begin"),
        ("julia-licm", RemarkKind::Passed, "Sunk", "sinking preserve end"),
        ("julia-licm", RemarkKind::Missed, "Escape", "because it may escape"),
        ("alloc-opt", RemarkKind::Passed, "Dead Allocation", "%unread"),
        ("alloc-opt", RemarkKind::Passed, "Stack Split Allocation", "%split"),
        ("alloc-opt", RemarkKind::Passed, "Stack Move Allocation", "%moved"),
        ("alloc-opt", RemarkKind::Passed, "Sunk Allocation", "rebuilt in 1 places"),
        ("alloc-opt", RemarkKind::Missed, "Escaped", "%passed"),
        ("alloc-opt", RemarkKind::Analysis, "EscapeAnalysis", "haserror: 1"),
    ] {
        let mut found =
            remarks.iter().filter(|remark| (remark.topic(), remark.kind(), remark.name()) == (topic, kind, name));
        assert!(
            found.any(|remark| remark.function() == "f" && remark.message().contains(words)),
            "{name}: {remarks:?}"
        );
    }
}

#[test]
fn llvm_records_them_and_the_code_is_the_same() {
    let manager = manager("1.12", PASSES).recording_remarks("alloc-opt|escape-analysis");
    let (output, report) = run_reporting(&manager, &module(SAMPLE)).unwrap();
    let yaml: Vec<_> = report.remarks().split_whitespace().collect();
    let yaml = yaml.join(" ");
    for entry in [
        "!Passed Pass: alloc-opt Name: Sunk Allocation Function: f",
        "- Places: '1'",
        "!Missed Pass: escape-analysis Name: UnknownCall Function: f",
    ] {
        assert!(yaml.contains(entry), "no `{entry}` in {yaml}");
    }
    assert!(!yaml.contains("julia-licm"), "{yaml}");
    assert_eq!(shorten(output.function("f")), run("1.12", PASSES, SAMPLE));
}
