//! The pipeline of every dialect, on LLVM alone. `cargo xtask pipelines` compares it with real Julia's.

use juliair_core::dialect::{Dialect, Fact, PoolClass, Profile, Version};
use juliair_core::inkwell::context::Context;
use juliair_core::{ErrorKind, PassManager, Report, Runtime, TargetChoice, parse_module, verify_module};
use juliair_pipeline::{JuliaPipeline, Names, Stage, Switch, expand, registry};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn dialects() -> impl Iterator<Item = Dialect> {
    Version::ALL.iter().copied().map(Dialect::new)
}

/// With the facts that the sample needs, which are not built in for every version.
fn runtime(dialect: Dialect) -> Runtime {
    let profile = Profile::default().with_pools([PoolClass::new(8, 360, 16)]);
    let profile = profile.with_fact(Fact::TaskGcstack, 152).and_then(|profile| profile.with_fact(Fact::TaskPtls, 168));
    Runtime::new(dialect).with_profile(profile.unwrap())
}

fn text(version: &str, options: &str) -> String {
    JuliaPipeline::parse(options).unwrap().text(Runtime::julia(version).unwrap().dialect()).unwrap()
}

fn from_text(dialect: Dialect, text: &str) -> PassManager {
    PassManager::new(&runtime(dialect)).with_registry(registry()).add_text(text)
}

#[track_caller]
fn optimise(manager: &PassManager) -> (String, Report) {
    let context = Context::create();
    let module = parse_module(&context, include_str!("sample.ll"), "sample").unwrap();
    let machine = TargetChoice::new("", "haswell", "").unwrap().apply(&module).unwrap().expect("an x86 back end");
    let report = manager.run_for(&module, &machine).unwrap();
    verify_module(&module).unwrap();
    (module.to_string(), report)
}

#[test]
fn every_dialect_and_level_lowers_and_optimises_as_far_as_it_should() {
    for dialect in dialects() {
        for level in 0..=3 {
            let (ir, report) = optimise(&JuliaPipeline::new(level).manager(&runtime(dialect)).unwrap());
            let case = format!("{} at level {level}:\n{ir}", dialect.version());
            let calls = || ir.lines().filter(|line| line.contains("call "));
            assert!(!calls().any(|call| call.contains("@julia.")) && !ir.contains("-ni:"), "{case}");
            let removes_boxes =
                level >= 2 || level == 1 && ![Version::V1_10, Version::V1_12].contains(&dialect.version());
            assert_eq!(report.pass("jl-alloc-opt").is_some_and(|pass| pass.changes() > 0), removes_boxes, "{case}");
            let allocations = calls().filter(|call| call.contains("_alloc")).count();
            assert!(allocations == 1 || allocations == 2 && !removes_boxes, "{case}");
            assert_eq!(ir.contains("<4 x double>"), level >= 2, "{case}");
            assert_eq!(ir.contains("addrspace(10)"), dialect.version() == Version::V1_10, "{case}");
        }
    }
}

#[test]
fn the_tuned_pipeline_does_as_much_with_fewer_passes() {
    let runs = |report: &Report| report.passes().iter().map(|pass| pass.runs()).sum::<u64>();
    for dialect in dialects() {
        let run = |level, is_tuned| {
            let pipeline = JuliaPipeline::new(level).with(Switch::Tuned, is_tuned).with(Switch::CheckRoots, true);
            optimise(&pipeline.manager(&runtime(dialect)).unwrap())
        };
        for level in 0..=3 {
            let ((plain, plain_report), (tuned, tuned_report)) = (run(level, false), run(level, true));
            let case = format!("{} at level {level}:\n{tuned}", dialect.version());
            assert!(tuned.matches("_alloc").count() <= plain.matches("_alloc").count(), "{case}");
            assert_eq!(tuned.contains("<4 x double>"), level >= 2, "{case}");
            assert!(level < 2 || tuned_report.pass("jl-sink-allocs").is_some(), "{case}");
            assert!(level < 2 || runs(&tuned_report) < runs(&plain_report), "{case}");
        }
    }
}

#[test]
fn the_tuned_pipeline_reveals_what_it_hides_and_removes_allocations_as_often() {
    for version in Version::ALL.iter().map(Version::to_string) {
        let (plain, tuned) = (text(&version, "level=3"), text(&version, "level=3;tuned"));
        let hidden = tuned.matches("jl-hide-constants").count();
        assert!(hidden > 0 && !plain.contains("-constants"), "{version}");
        assert_eq!(tuned.matches("jl-hide-constants,gvn,jl-reveal-constants").count(), hidden, "{version}");
        assert_eq!(tuned.matches("alloc-opt").count() + 2, plain.matches("alloc-opt").count(), "{version}");
    }
}

#[test]
fn the_builder_the_element_and_both_texts_are_one_pipeline() {
    for dialect in dialects() {
        let pipeline = JuliaPipeline::new(3).with(Switch::DumpNative, true);
        let (built, _) = optimise(&pipeline.manager(&runtime(dialect)).unwrap());
        let cpp = pipeline.clone().with_names(Names::Cpp).text(dialect).unwrap();
        assert!(!cpp.contains("jl-"));
        assert_eq!(expand(&pipeline.to_string(), &runtime(dialect), Names::Cpp).unwrap(), cpp);
        for text in [pipeline.to_string(), pipeline.text(dialect).unwrap(), cpp] {
            assert_eq!(optimise(&from_text(dialect, &text).with_alias_analyses(pipeline.alias_analyses())).0, built);
        }
    }
}

#[test]
fn both_names_of_each_pass_in_a_pipeline_belong_to_one_registered_pass() {
    let registry = registry();
    for dialect in dialects() {
        let pipeline = JuliaPipeline::new(3).with(Switch::DumpNative, true);
        let [ports, cpp] =
            [Names::Ports, Names::Cpp].map(|names| pipeline.clone().with_names(names).text(dialect).unwrap());
        let ports = ports.replace("jl-protect-objects,", "");
        let separators = [',', '(', ')', '<'];
        for (port, cpp) in ports.split(separators).zip(cpp.split(separators)).filter(|(port, cpp)| port != cpp) {
            assert_eq!(registry.pass(port).and_then(|info| info.alias()), Some(cpp));
        }
    }
}

#[test]
fn each_stage_runs_alone_and_is_part_of_the_whole() {
    use Stage::*;
    for dialect in dialects() {
        let (pipeline, mut start) = (JuliaPipeline::default(), 0);
        let whole = pipeline.text(dialect).unwrap();
        for stage in [
            EarlySimplification,
            EarlyOptimization,
            LoopOptimization,
            ScalarOptimization,
            Vectorization,
            IntrinsicLowering,
            Cleanup,
        ] {
            let text = pipeline.stage(stage, dialect).unwrap();
            start += whole[start..].find(&text).expect("the stages are in order") + text.len();
            assert!(!optimise(&from_text(dialect, &text)).1.passes().is_empty());
        }
    }
}

#[test]
fn a_stage_that_is_off_keeps_its_markers_which_reports_leave_out() {
    let off = "no_enable_early_simplifications;no_always_inline;no_enable_early_optimizations;no_enable_loop_optimizations;\
               no_enable_scalar_optimizations;no_enable_vector_pipeline;no_lower_intrinsics;no_cleanup";
    let markers = text("1.12", off);
    assert_eq!(markers.matches("Before").count() + markers.matches("After").count(), markers.split(',').count());
    assert_eq!(markers.split(',').count(), 16);
    assert!(optimise(&from_text(Dialect::new(Version::V1_12), &markers)).1.passes().is_empty());
}

#[test]
fn versions_have_the_passes_that_are_known_of_them() {
    for (pass, versions) in [
        ("jl-lower-exc-handlers", 10..=12),
        ("jl-combine-muladd", 10..=11),
        ("jl-remove-addrspaces", 11..=15),
        ("jl-expand-atomic-modify", 13..=15),
        ("jl-cancellation-lowering,jl-late-lower-gc-frame", 14..=15),
        ("cgscc(", 10..=13),
        ("require<globals-aa>", 11..=13),
        ("inferattrs", 12..=13),
        ("vector-combine<early>", 13..=15),
        ("if-changed(irce,", 14..=15),
        ("invalidate<memoryssa>", 15..=15),
    ] {
        let having: Vec<_> = (10..=15).filter(|minor| text(&format!("1.{minor}"), "").contains(pass)).collect();
        assert_eq!(having, versions.collect::<Vec<_>>(), "{pass}");
    }
}

#[test]
fn options_reach_the_passes_that_take_them() {
    let image = text("1.12", "dump_native;external_use;check_roots");
    for pass in ["jl-multiversioning<external>", "jl-lower-ptls<imaging>", "jl-late-lower-gc-frame<check>"] {
        assert!(image.contains(pass) && !text("1.12", "").contains(pass), "{pass}");
    }
}

#[test]
fn levels_are_clamped_and_the_last_option_counts() {
    for (options, level) in
        [("", 2), ("level=-1", 0), ("level=7", 3), ("level=99999999999999999999", 3), ("level=0;level=1;", 1)]
    {
        assert_eq!(JuliaPipeline::parse(options).unwrap().level(), level);
    }
    assert!(JuliaPipeline::parse("no_cleanup;cleanup").unwrap().is_on(Switch::Cleanup));
    assert_eq!(JuliaPipeline::new(1).alias_analyses(), "");
}

#[test]
fn bad_options_are_refused() {
    for (version, options, cause) in [
        ("1.12", "level=two", "must be an integer"),
        ("1.12", "no_level", "no option `no_level`"),
        ("1.12", "fast", "no option `fast`"),
        ("1.10", "cleanup", "Julia 1.10 has no option `cleanup`"),
        ("1.13", "no_sanitize_thread", "Julia 1.13 has no option"),
        ("1.14", "sanitize_thread", "sanitized build"),
        ("1.12", "no_remove_ni", "cannot be off"),
    ] {
        let error = expand(&format!("julia<{options}>"), &Runtime::julia(version).unwrap(), Names::Ports).unwrap_err();
        assert!(error.kind() == ErrorKind::Option && error.message().contains(cause), "{options}: {error}");
    }
    assert_eq!(text("1.14", "no_sanitize_thread"), text("1.14", ""));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_options_print_back_and_give_a_pipeline_that_llvm_parses(
        version in prop::sample::select(Version::ALL),
        level in -1..5i64,
        switches in prop::collection::vec((prop::sample::select(Switch::ALL), any::<bool>()), 0..5),
    ) {
        let pipeline = switches.iter().fold(JuliaPipeline::new(level), |pipeline, &(switch, on)| pipeline.with(switch, on));
        let element = pipeline.to_string();
        prop_assert_eq!(&JuliaPipeline::parse(&element["julia<".len()..element.len() - 1]).unwrap(), &pipeline);
        match from_text(Dialect::new(version), &element).describe() {
            Ok(text) => prop_assert!(text.starts_with("BeforeOptimization,") && text.ends_with(",AfterOptimization")),
            Err(error) => prop_assert!(error.kind() == ErrorKind::Option && error.pass().is_none(), "{}", error),
        }
    }

    #[test]
    fn no_text_of_options_panics(options in "((no_|level=|-|[0-9]{1,25}|cleanup|;|=| |é|<)){0,8}") {
        if let Ok(pipeline) = JuliaPipeline::parse(&options) {
            prop_assert!(pipeline.level() <= 3);
        }
    }
}
