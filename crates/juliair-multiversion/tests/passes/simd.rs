//! `@simd` loops, and the fusing of products that they share with `jl-combine-muladd`.

use std::fmt::Write;

use crate::{assert_contains, output, pipeline};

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
fn markers_go_and_other_properties_stay() {
    let steps = "%x = load double, ptr %p  %next = fadd double %total, %x";
    let module = lowered("1.12", r#"!"julia.ivdep", !"julia.loopinfo_marker", !{!"llvm.loop.unroll.disable"}"#, steps);
    assert_contains(&module, &["align 8, !llvm.mem.parallel_loop_access !0", "!0 = !{!1}", "!1 = distinct !{!1, !2}"]);
    assert!(!module.contains("julia") && !module.contains("reassoc"), "{module}");
    assert!(!lowered("1.12", SIMD, steps).contains("parallel_loop_access"));
    assert_contains(&lowered("1.12", r#"!"julia.loopinfo_marker""#, steps), &["julia.loopinfo_marker", "fadd double"]);
}

#[test]
fn products_that_only_feed_a_sum_may_fuse_from_1_12() {
    let steps = "%only = fmul double %y, %y  %a = fadd double %total, %only
                 %shared = fmul double %y, %y  %b = fadd double %a, %shared  store double %shared, ptr %p
                 %next = fadd double %b, %outside";
    let marked = ["%only = fmul contract", "%shared = fmul double", "%outside = fmul double"];
    assert_contains(&lowered("1.12", SIMD, steps), &marked);
    assert_contains(&lowered("1.11", SIMD, steps), &["%only = fmul double", "%a = fadd reassoc contract"]);
}

#[test]
fn optnone_functions_are_skipped() {
    let ir = looping(SIMD, "noinline optnone", "%next = fadd double %total, %y");
    assert_contains(&output(&pipeline("1.12", "loop(LowerSIMDLoop)"), &ir), &["julia.simdloop", "%next = fadd double"]);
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

#[test]
fn muladd_marks_one_unshared_product_of_a_contracting_sum_up_to_1_11() {
    let ir = "
        define double @f(double %x) {
          %left = fmul double %x, %x
          %right = fmul double %x, %x
          %both = fsub contract double %left, %right
          %twice = fmul double %x, %both
          %doubled = fadd contract double %twice, %twice
          %strict = fmul double %x, %doubled
          %sum = fadd double %strict, %x
          ret double %sum
        }";
    let module = output(&pipeline("1.11", "jl-combine-muladd"), ir);
    assert_contains(&module, &["%left = fmul contract"]);
    assert_eq!(module.matches("fmul contract").count(), 1);
    assert!(!output(&pipeline("1.12", "CombineMulAdd"), ir).contains("fmul contract"));
}
