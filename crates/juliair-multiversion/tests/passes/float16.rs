use juliair_core::dialect::Fact;

use test_support::IrText;

use crate::{output, pipeline, pipeline_for, runtime};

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
    ["h", "b"].map(|name| module.function(name).contains("fadd float"))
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
