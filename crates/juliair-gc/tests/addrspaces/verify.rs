use juliair_gc::{ErrorKind, GcInvariantVerifier};
use test_support::run;

use crate::manager;

/// The messages for a function of these instructions.
fn violations(julia: &str, body: &str) -> Vec<String> {
    let source = format!(
        "declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
        define void @f(ptr %plain, ptr addrspace(10) %object, ptr addrspace(11) %field, ptr addrspace(12) %callee,
                       ptr addrspace(13) %loaded, <2 x ptr addrspace(11)> %fields) {{
            {body}
            ret void
        }}"
    );
    let Err(error) = run(&manager(julia).add(GcInvariantVerifier::default()), &source) else { return Vec::new() };
    assert_eq!((error.kind(), error.function()), (ErrorKind::GcInvariant, Some("f")));
    assert!(error.remedy().is_some());
    error.findings().iter().map(|finding| finding.message().to_owned()).collect()
}

#[test]
fn each_rule_is_enforced() {
    for (body, message) in [
        ("addrspacecast ptr addrspace(13) %loaded to ptr", "Illegal address space cast involving loaded ptr"),
        ("addrspacecast ptr addrspace(10) %object to ptr", "Illegal address space cast from tracked ptr"),
        ("addrspacecast ptr addrspace(11) %field to ptr addrspace(10)", "Illegal address space cast from decayed ptr"),
        ("store ptr addrspace(12) %callee, ptr %plain", "Illegal store of decayed value"),
        ("atomicrmw xchg ptr %plain, ptr addrspace(11) %field monotonic", "Illegal store of decayed value"),
        ("store i8 0, ptr addrspace(12) %callee", "Illegal store to callee rooted value"),
        ("load ptr addrspace(11), ptr %plain", "Illegal load of gc relevant value"),
        ("load i8, ptr addrspace(12) %callee", "Illegal load of callee rooted value"),
        ("inttoptr i64 8 to ptr addrspace(10)", "Illegal inttoptr"),
        ("ptrtoint ptr addrspace(11) %field to i64", "Illegal ptrtoint"),
        (
            "call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr null, ptr addrspace(10) %object, i8 0)",
            "Invalid derived pointer in jlcall",
        ),
    ] {
        assert_eq!(violations("1.12", body), [message], "{body}");
    }
}

#[test]
fn vectors_and_aggregates_hide_no_derived_pointer() {
    let cases = [
        ("store <2 x ptr addrspace(11)> %fields, ptr %plain", "Illegal store of decayed value"),
        (
            "%pair = insertvalue { i8, [1 x ptr addrspace(11)] } poison, ptr addrspace(11) %field, 1, 0
            store { i8, [1 x ptr addrspace(11)] } %pair, ptr %plain",
            "Illegal store of decayed value",
        ),
        ("load { <2 x ptr addrspace(12)> }, ptr %plain", "Illegal load of gc relevant value"),
        ("va_arg ptr %plain, ptr addrspace(11)", "Illegal load of gc relevant value"),
    ];
    for julia in ["1.10", "1.12"] {
        for (body, message) in cases {
            assert_eq!(violations(julia, body), [message], "{body}");
        }
    }
    let source = "define [1 x ptr addrspace(13)] @f([1 x ptr addrspace(13)] %x) { ret [1 x ptr addrspace(13)] %x }";
    let error = run(&manager("1.12").add(GcInvariantVerifier::default()), source).unwrap_err();
    assert_eq!(error.findings()[0].message(), "Only gc tracked values may be directly returned");
}

#[test]
fn ptrtoaddr_is_held_to_the_rule_of_ptrtoint() {
    // Older LLVMs lack the instruction.
    let cast = if juliair_core::ir::llvm_major_version() >= 22 { "ptrtoaddr" } else { "ptrtoint" };
    let check = |operands: &str| violations("1.15", &format!("{cast} {operands}"));
    assert_eq!(check("ptr addrspace(10) %object to i64"), ["Illegal ptrtoint"]);
    assert_eq!(check("<2 x ptr addrspace(11)> %fields to <2 x i64>"), ["Illegal ptrtoint"]);
    assert_eq!(check("ptr %plain to i64"), [""; 0]);
}
