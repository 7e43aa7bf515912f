//! The public analysis.

use juliair_core::inspect;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{EscapeAnalysis, EscapeReason, Runtime};
use test_support::parse;

use crate::module;

/// Asks about `%a`, which `uses` follow. `%d` is its address.
fn ask<A: Send>(uses: &str, question: impl Fn(&EscapeAnalysis<'_>) -> A + Sync) -> A {
    let context = Context::create();
    let function =
        format!("define T @f(T %b, i1 %c, ptr %p) {{\n%a = NEW(16)\n%d = addrspacecast T %a to D\n{uses}\nret T %b }}");
    let module = parse(&context, &module(&function));
    inspect(&module, &Runtime::julia("1.12").unwrap(), |cx| {
        question(&EscapeAnalysis::of(cx.module().function("f").unwrap().instructions().next().unwrap()))
    })
}

#[test]
fn each_kind_of_escape_has_its_reason() {
    for (uses, reason) in [
        ("call void @use(T %a)", EscapeReason::Passed),
        ("call void @first() [ \"deopt\"(T %a) ]", EscapeReason::Passed),
        ("call void @throw(T %a)\nunreachable", EscapeReason::Thrown),
        ("ret T %a", EscapeReason::Returned),
        ("store D %d, ptr %p", EscapeReason::Stored),
        ("cmpxchg ptr %p, T %b, T %a seq_cst seq_cst", EscapeReason::Stored),
        ("select i1 %c, T %a, T %b", EscapeReason::Merged),
        ("icmp eq T %a, %b", EscapeReason::Compared),
        ("%h = getelementptr i64, D %d, i64 -1\nload i64, D %h", EscapeReason::HeaderAccessed),
        ("insertvalue { T } poison, T %a, 0", EscapeReason::Other),
    ] {
        let reasons: Vec<_> = ask(uses, |analysis| analysis.escapes().map(|(_, reason)| reason).collect());
        assert_eq!(reasons, [reason], "{uses}");
    }
}

#[test]
fn other_uses_are_told_apart() {
    for (uses, expected) in [
        ("store i64 1, D %d\ncall T @julia.typeof(T %a)\nBARRIER(T %a, T %b)", [false; 4]),
        ("load i64, D %d", [true, false, false, false]),
        ("store volatile i64 1, D %d", [true, false, false, false]),
        ("atomicrmw add D %d, i64 1 monotonic", [true, false, false, false]),
        ("call ptr @julia.pointer_from_objref(D %d)", [false, true, false, false]),
        ("PRESERVE(T %a)", [false, false, true, false]),
        ("call void @first() [ \"jl_roots\"(T %a) ]", [false, false, true, false]),
        ("store [1 x T] zeroinitializer, D %d", [false, false, false, true]),
    ] {
        let found = ask(uses, |analysis| {
            assert_eq!(analysis.escapes().count(), 0, "{uses}");
            [analysis.is_read(), analysis.exposes_address(), analysis.is_preserved(), analysis.holds_references()]
        });
        assert_eq!(found, expected, "{uses}");
    }
}
