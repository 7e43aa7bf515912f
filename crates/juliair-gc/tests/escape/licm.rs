//! What cannot leave a loop.

use test_support::IrText;

use crate::run;

const PASS: &str = "function(loop-mssa(jl-licm),verify<memoryssa>)";

/// A loop that holds `body`, followed by `after`.
fn in_loop(body: &str, after: &str) -> String {
    format!(
        "define void @f(T %x, i64 %size, i1 %c) {{
        top:
        br label %loop
        loop:
        {body}
        %more = call i1 @again()
        br i1 %more, label %loop, label %exit
        exit:
        {after}
        ret void }}"
    )
}

#[test]
fn objects_that_iterations_could_not_share_stay() {
    for (body, after) in [
        ("%a = NEW(8)\ncall void @use(T %a)", ""),
        ("%a = NEW(8)\n%d = addrspacecast T %a to D\ncall ptr @julia.pointer_from_objref(D %d)", ""),
        ("%a = NEW(8)\nstore T %x, T %a", ""),
        // The object would be old by then, and the store has no barrier.
        ("%a = NEW(8)", "store T %x, T %a\ncall void @use(T %a)"),
        ("br i1 %c, label %then, label %rest\nthen:\n%a = NEW(%size)\nbr label %rest\nrest:", ""),
    ] {
        let output = run("1.12", PASS, &in_loop(body, after));
        assert!(output.story().starts_with("top: loop:"), "{output}");
    }
}
