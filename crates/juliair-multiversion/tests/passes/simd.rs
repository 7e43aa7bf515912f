//! `@simd` loops, and the fusing of products that they share with `jl-combine-muladd`.

use std::fmt::Write;

use crate::{output, pipeline};

const SIMD: &str = r#"!"julia.simdloop""#;

/// A loop over `%x` whose `steps` compute `%next` from `%total`.
fn looping(properties: &str, attributes: &str, steps: &str) -> String {
    format!(
        "define double @f(ptr %p, double %y, i1 %again) {attributes} {{
         entry:
           %outside = fmul double %y, %y
           br label %loop
         loop:
           %total = phi double [ 0.0, %entry ], [ %next, %loop ]
           {steps}
           br i1 %again, label %loop, label %done, !llvm.loop !0
         done:
           ret double %next
         }}
         !0 = distinct !{{!0, {properties}}}"
    )
}

fn lowered(version: &str, properties: &str, steps: &str) -> String {
    output(&pipeline(version, "loop-mssa(jl-lower-simdloop)"), &looping(properties, "", steps))
}

#[test]
fn only_true_reductions_may_be_reordered() {
    let cases = [
        ("%next = fadd double %y, %total", 1),
        ("%a = fsub double %total, %y  %next = fadd double %y, %a", 2),
        ("%a = fmul double %y, %total  %next = fdiv double %a, %y", 2),
        ("%next = fsub double %y, %total", 0),
        ("%next = fdiv double %y, %total", 0),
        ("%next = fadd double %total, %total", 0),
        ("%a = fmul double %total, %y  %next = fadd double %a, %y", 0),
        ("%next = fadd double %total, %y  store double %next, ptr %p", 0),
        ("%a = fadd double %total, %y  %next = load double, ptr %p", 0),
    ];
    for (steps, relaxed) in cases {
        assert_eq!(lowered("1.12", SIMD, steps).matches("reassoc contract").count(), relaxed, "{steps}");
    }
}

#[test]
fn a_long_chain_that_many_phis_feed_is_one_reduction() {
    const TERMS: usize = 20_000;
    let (mut phis, mut sums) = (String::new(), String::from("%s0 = fadd double %total, %y\n"));
    for term in 0..TERMS {
        writeln!(phis, "%p{term} = phi double [ 1.0, %entry ], [ %y, %loop ]").unwrap();
        writeln!(sums, "%s{} = fadd double %s{term}, %p{term}", term + 1).unwrap();
    }
    let module = lowered("1.12", SIMD, &format!("{phis}{sums}%next = fadd double %s{TERMS}, %y"));
    assert_eq!(module.matches("reassoc").count(), TERMS + 2);
}
