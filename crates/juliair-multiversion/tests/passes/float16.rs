use juliair_core::dialect::Fact;

use crate::{assert_contains, body, output, pipeline, pipeline_for, runtime};

const X86: &str = "x86_64-linux-gnu";

fn adding(triple: &str, attributes: &str) -> String {
    format!(
        r#"target triple = "{triple}"
        define half @h(half %x) {attributes} {{ %y = fadd half %x, %x  ret half %y }}
        define bfloat @b(bfloat %x) {attributes} {{ %y = fadd bfloat %x, %x  ret bfloat %y }}"#
    )
}

/// Whether `half` and `bfloat` were demoted.
fn demoted(module: &str) -> [bool; 2] {
    ["h", "b"].map(|name| body(module, name).contains("fadd float"))
}

#[test]
fn each_dialect_has_its_rule() {
    let cases = [
        ("1.10", X86, "", [true, false]),
        ("1.11", X86, "", [true, true]),
        ("1.11", X86, r#""target-features"="+avx512fp16""#, [false, true]),
        ("1.11", "aarch64-linux-gnu", r#""target-features"="+avx512fp16""#, [true, true]),
        ("1.11", "aarch64-linux-gnu", r#""target-features"="+neon,+fullfp16""#, [false, true]),
        ("1.11", X86, r#""julia.hasfp16"="false" "julia.hasbf16""#, [false, false]),
        ("1.12", X86, "", [false, false]),
        ("1.12", "ppc64le-linux-gnu", "", [true, false]),
        ("1.12", "ppc64le-linux-gnu", r#""julia.hasfp16"="true" "julia.hasbf16"="false""#, [false, true]),
        ("1.12", "armv7-linux-gnueabihf", "", [true, false]),
        ("1.12", "wasm32-unknown-unknown", "", [true, false]),
        ("1.12", "arm64-apple-darwin", "", [false, false]),
        ("1.12", "nvptx64-nvidia-cuda", "", [false, false]),
        ("1.15", X86, r#"noinline optnone "julia.hasfp16"="false""#, [true, false]),
    ];
    for (version, triple, attributes, expected) in cases {
        let module = output(&pipeline(version, "jl-demote-float16"), &adding(triple, attributes));
        assert_eq!(demoted(&module), expected, "{version} {triple} {attributes}");
    }
}

#[test]
fn policies_override_attributes() {
    let ir = adding(X86, r#""julia.hasfp16"="false" "julia.hasbf16"="true""#);
    assert_eq!(demoted(&output(&pipeline("1.12", "jl-demote-float16<fp16=keep;bf16=demote>"), &ir)), [false, true]);
}

#[test]
fn the_features_of_the_jit_stand_in_for_missing_ones() {
    let native = runtime("1.10").with_fact(Fact::JitFeatures, "+fma,+avx512fp16").unwrap();
    let half = |passes, attributes| demoted(&output(&pipeline_for(&native, passes), &adding(X86, attributes)))[0];
    assert!(!half("jl-demote-float16", ""));
    assert!(half("jl-demote-float16<no-jit-features>", ""));
    assert!(half("jl-demote-float16", r#""target-features"="+fma""#));
}

#[test]
fn every_operation_is_rounded_and_keeps_its_flags() {
    let ir = "
        define <vscale x 2 x i1> @vector(<vscale x 2 x half> %x) {
          %negated = fneg nnan <vscale x 2 x half> %x
          %less = fcmp ninf olt <vscale x 2 x half> %negated, %x
          ret <vscale x 2 x i1> %less
        }
        define half @scalar(half %x) {
          %rest = frem nsz half %x, 2.0, !fpmath !0
          %quick = fmul fast half %rest, %rest
          ret half %quick
        dead:
          %cycle = fadd half %cycle, %x
          br label %dead
        }
        define half @constant() { %sum = fadd half 2048.0, 1.0  ret half %sum }
        !0 = !{float 2.5}";
    let module = output(&pipeline("1.12", "jl-demote-float16<fp16=demote>"), ir);
    let wide = ["fneg nnan <vscale x 2 x float>", "fptrunc <vscale x 2 x float>", "fcmp ninf olt <vscale x 2 x float>"];
    assert_contains(body(&module, "vector"), &wide);
    assert_contains(body(&module, "scalar"), &["frem nsz float %1, 2.000000e+00, !fpmath", "fmul fast half"]);
    assert_contains(body(&module, "constant"), &["ret half 0xH6800"]);
}
