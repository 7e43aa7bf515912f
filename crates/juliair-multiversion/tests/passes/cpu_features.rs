use juliair_core::dialect::Fact;
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use juliair_core::{ErrorKind, PassManager, parse_module};
use juliair_multiversion::{CpuFeatures, always_have_fma};
use test_support::refusal;

use crate::{output, pipeline, pipeline_for, runtime};

const X86: &str = "x86_64-linux-gnu";

fn asking(triple: &str, query: &str, attributes: &str) -> String {
    Target::initialize_all(&InitializationConfig::default());
    format!(
        r#"target triple = "{triple}"
        declare i1 @"julia.cpu.{query}"()
        define i1 @f() {attributes} {{
          %answer = call i1 @"julia.cpu.{query}"()
          ret i1 %answer
        }}"#
    )
}

fn folded(module: &str) -> Option<bool> {
    [true, false].into_iter().find(|answer| module.contains(&format!("ret i1 {answer}")))
}

fn answer(version: &str, triple: &str, query: &str, attributes: &str) -> Option<bool> {
    folded(&output(&pipeline(version, "jl-cpu-features"), &asking(triple, query, attributes)))
}

fn haswell() -> TargetMachine {
    let triple = TargetTriple::create(X86);
    let (level, relocation, model) = (OptimizationLevel::Default, RelocMode::PIC, CodeModel::Default);
    Target::from_triple(&triple)
        .unwrap()
        .create_target_machine(&triple, "haswell", "", level, relocation, model)
        .unwrap()
}

#[test]
fn fma_follows_the_text_of_the_features_and_later_the_tables() {
    let cases = [
        (X86, "f64", r#""target-features"="+avx,+fma""#, true, true),
        ("i686-linux-gnu", "f32", r#""target-features"="+fma4""#, true, true),
        (X86, "f16", r#""target-features"="+fma""#, false, false),
        (X86, "f64", r#""target-features"="+fma,-fma""#, true, false),
        (X86, "f64", r#""target-features"="+avx512f""#, false, true),
        (X86, "f64", r#""target-cpu"="haswell""#, false, true),
        (X86, "f64", r#""target-cpu"="help" "target-features"="+help,+fmax""#, false, false),
        (X86, "f64", "", false, false),
        ("armv7-linux-gnueabihf", "f64", r#""target-features"="+vfp4""#, true, true),
        ("armv7-linux-gnueabihf", "f32", r#""target-features"="+vfp4sp""#, true, true),
        ("armv7-linux-gnueabihf", "f64", r#""target-features"="+vfp4sp,+vfp4""#, false, true),
        ("arm64-apple-darwin", "f64", "", true, true),
        ("aarch64-linux-gnu", "f16", "", false, false),
        ("riscv64-linux-gnu", "f64", r#""target-features"="+d""#, false, true),
        ("riscv64-linux-gnu", "f64", r#""target-features"="+f""#, false, false),
        ("nvptx64-nvidia-cuda", "f64", r#""target-features"="+fma""#, false, false),
        ("", "f64", r#""target-features"="+fma""#, false, false),
    ];
    for (triple, ty, attributes, by_text, by_tables) in cases {
        let query = format!("have_fma.{ty}");
        assert_eq!(answer("1.13", triple, &query, attributes), Some(by_text), "{triple} {ty} {attributes}");
        assert_eq!(answer("1.14", triple, &query, attributes), Some(by_tables), "{triple} {ty} {attributes}");
    }
}

#[test]
fn supports_needs_every_feature_to_be_known_and_enabled() {
    let haswell = r#""target-cpu"="haswell""#;
    for (features, expected) in [("avx2,sse4.2", true), ("avx2,avx512f", false), ("avx2,nonsense", false), ("", false)]
    {
        assert_eq!(answer("1.14", X86, &format!("supports.{features}"), haswell), Some(expected), "{features}");
    }
    assert_eq!(answer("1.14", "nonsense-linux", "supports.avx2", haswell), Some(false));
    assert_eq!(answer("1.13", X86, "supports.avx2", haswell), None);
}

#[test]
fn attributes_come_before_options_and_options_before_the_jit() {
    let with_jit = |version| runtime(version).with_fact(Fact::JitFeatures, "+fma").unwrap();
    let ask = |passes: PassManager, attributes| folded(&output(&passes, &asking(X86, "have_fma.f64", attributes)));
    let given = |features| PassManager::new(&with_jit("1.12")).add(CpuFeatures::default().with_features(features));
    assert_eq!(ask(pipeline_for(&with_jit("1.12"), "CPUFeatures"), ""), Some(true));
    assert_eq!(ask(pipeline_for(&with_jit("1.14"), "CPUFeatures"), ""), Some(false));
    assert_eq!(ask(given("-fma"), ""), Some(false));
    assert_eq!(ask(given("+fma"), r#""target-features"="""#), Some(false));
    assert_eq!(ask(PassManager::new(&runtime("1.14")).add(CpuFeatures::default().with_cpu("haswell")), ""), Some(true));
}

#[test]
fn a_target_machine_answers_for_a_module_without_a_triple() {
    let ir = asking("", "supports.avx2", "");
    let given = PassManager::new(&runtime("1.14")).add(CpuFeatures::for_machine(&haswell()));
    assert_eq!(folded(&output(&given, &ir)), Some(true));
    assert_eq!(folded(&output(&pipeline("1.14", "jl-cpu-features"), &ir)), Some(false));

    let context = Context::create();
    let module = parse_module(&context, &ir, "test").unwrap();
    pipeline("1.14", "jl-cpu-features").run_for(&module, &haswell()).unwrap();
    assert_eq!(folded(&module.to_string()), Some(true));
}

#[test]
fn it_runs_on_optnone_functions() {
    assert_eq!(answer("1.12", X86, "have_fma.f32", r#"noinline optnone "target-features"="+fma""#), Some(true));
}

#[test]
fn misuse_is_reported_before_any_query_is_folded() {
    let cases = [
        ("@table = global [1 x ptr] [ptr @julia.cpu.have_fma.f64]", "without being called"),
        ("define void @g(ptr %p) { call void %p(ptr @julia.cpu.have_fma.f64)  ret void }", "passed as an argument"),
        ("define void @g() { call void @julia.cpu.have_fma.f64()  ret void }", "must return an integer"),
        (
            "define void @g() personality ptr @f {
               %answer = invoke i1 @julia.cpu.have_fma.f64() to label %done unwind label %pad
             pad:
               landingpad i8 cleanup
               unreachable
             done:
               ret void
             }",
            "ends its block",
        ),
    ];
    for (misuse, message) in cases {
        let error = refusal(&pipeline("1.12", "jl-cpu-features"), &(asking(X86, "have_fma.f64", "") + misuse));
        assert_eq!(error.kind(), ErrorKind::CpuFeatures);
        assert!(error.message().contains(message), "{error}");
    }
}

#[test]
fn only_aarch64_always_has_fma() {
    for (ty, triple, answer) in [
        ("f32", "aarch64-linux-gnu", Some(true)),
        ("f64", "arm64-apple-darwin", Some(true)),
        ("f16", "aarch64-linux-gnu", Some(false)),
        ("f64", X86, None),
    ] {
        assert_eq!(always_have_fma(&format!("julia.cpu.have_fma.{ty}"), triple), answer, "{ty} on {triple}");
    }
}
