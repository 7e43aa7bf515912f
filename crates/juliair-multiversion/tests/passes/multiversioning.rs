use std::fmt::Write;

use juliair_core::inkwell::attributes::AttributeLoc;
use juliair_core::inkwell::context::Context;
use juliair_core::{ErrorKind, PassManager};
use juliair_multiversion::{CloneReasons, CloneTarget, MultiVersioning, target_specs};
use test_support::{IrText, refusal, transform};

use crate::{output, pipeline, runtime};

const FAST: &str = "define double @fast(double %x) { %y = fmul fast double %x, %x  ret double %y }\n";
const ANNOTATED: &str = r#"!{i32 1, !"julia.mv.annotated", i32 1}"#;
const SKIP_CLONING: &str = r#"!{i32 1, !"julia.mv.skipcloning", i32 1}"#;

fn flagged(flags: &[&str], ir: &str) -> String {
    let flags: Vec<_> = [r#"!{i32 1, !"julia.mv.enable", i32 1}"#].iter().chain(flags).collect();
    let names: Vec<_> = (100..100 + flags.len()).map(|number| format!("!{number}")).collect();
    let nodes: Vec<_> = names.iter().zip(flags).map(|(name, flag)| format!("{name} = {flag}")).collect();
    format!("{ir}\n!llvm.module.flags = !{{{}}}\n{}", names.join(", "), nodes.join("\n"))
}

/// An image whose table lists the functions `listed`.
fn image(listed: &[&str], flags: &[&str], ir: &str) -> String {
    let (count, entries) =
        (listed.len(), listed.iter().map(|name| format!("ptr @{name}")).collect::<Vec<_>>().join(", "));
    let tables = format!(
        "@jl_fvars = global [{count} x ptr] [{entries}]\n@jl_fvar_idxs = constant [{count} x i32] zeroinitializer\n"
    );
    flagged(flags, &(tables + ir))
}

fn for_targets(version: &str, others: impl IntoIterator<Item = CloneTarget>) -> PassManager {
    let targets = [CloneTarget::new("old", "-fma")].into_iter().chain(others);
    PassManager::new(&runtime(version)).add(MultiVersioning::default().with_targets(targets))
}

/// Clones what has fast arithmetic for target 1.
fn for_math() -> PassManager {
    for_targets("1.12", [CloneTarget::new("new", "+fma").cloning(CloneReasons::MATH)])
}

/// The `julia.mv.clones` attribute of each function, or `-`.
fn annotations<const N: usize>(passes: &PassManager, ir: &str, names: [&str; N]) -> [String; N] {
    let context = Context::create();
    let module = transform(&context, passes, &flagged(&[SKIP_CLONING], ir)).unwrap();
    names.map(|name| {
        let attribute =
            module.get_function(name).unwrap().get_string_attribute(AttributeLoc::Function, "julia.mv.clones");
        attribute.map_or("-".to_owned(), |attribute| attribute.get_string_value().to_str().unwrap().to_owned())
    })
}

#[test]
fn a_module_without_the_flag_is_left_alone() {
    assert!(!output(&for_math(), FAST).contains("julia.mv"));
}

#[test]
fn each_reason_selects_its_functions() {
    let ir = "
        declare i1 @julia.cpu.have_fma.f64()
        declare double @llvm.fma.f64(double, double, double)
        define void @loop() { br label %again  again: br label %again }
        define void @simd(ptr %p) { store <2 x i8> zeroinitializer, ptr %p  ret void }
        define void @math() { call double @llvm.fma.f64(double 1.0, double 1.0, double 1.0)  ret void }
        define void @cpu() { call i1 @julia.cpu.have_fma.f64()  ret void }
        define half @half(half %x) { ret half %x }
        define bfloat @bfloat(bfloat %x) { ret bfloat %x }
        define void @plain() { ret void  dead: br label %dead }";
    let one_each =
        |version| for_targets(version, CloneReasons::all().iter().map(|it| CloneTarget::new("", "").cloning(it)));
    let names = ["loop", "simd", "math", "cpu", "half", "bfloat", "plain"];
    assert_eq!(annotations(&one_each("1.12"), ir, names), ["2", "4", "8", "10", "20", "40", "-"]);
    assert_eq!(annotations(&one_each("1.10"), ir, names), ["2", "4", "8", "10", "20", "-", "-"]);
    assert_eq!(annotations(&one_each("1.14"), ir, names), ["7E", "4", "8", "7E", "20", "40", "-"]);
    let always_has_fma = format!("target triple = \"aarch64-linux-gnu\"{ir}");
    assert_eq!(annotations(&one_each("1.12"), &always_has_fma, ["cpu"]), ["-"]);
}

#[test]
fn functions_between_clones_are_cloned_whatever_their_order() {
    let ir = format!(
        "{FAST}
        define void @top() {{ fneg fast double 1.0  call void @far()  call void @near()  call void @leaf()  ret void }}
        define void @far() {{ call void @near()  ret void }}
        define void @near() {{ call double @fast(double 1.0)  ret void }}
        define void @leaf() {{ ret void }}
        define void @outer() {{ call void @top()  ret void }}"
    );
    assert_eq!(annotations(&for_math(), &ir, ["far", "near", "leaf", "outer"]), ["2", "2", "-", "-"]);
}

#[test]
fn targets_are_recorded_in_the_encoding_of_the_dialect() {
    let all = CloneTarget::new("all", "+a").cloning_all().with_opt_size();
    let some = CloneTarget::new("some", "+b").based_on(1).with_min_size();
    let reasons = CloneReasons::SIMD | CloneReasons::BFLOAT16;
    let implied = CloneReasons::LOOP | CloneReasons::CPU;
    for (version, flags, stored) in
        [("1.10", [66, 144], CloneReasons::SIMD), ("1.13", [66, 1168], reasons), ("1.14", [3, 84], reasons | implied)]
    {
        let passes = for_targets(version, [all.clone(), some.clone().cloning(reasons)]);
        let context = Context::create();
        let module = transform(&context, &passes, &flagged(&[SKIP_CLONING], FAST)).unwrap();
        let nodes = [format!(r#"!"+a", i32 0, i32 {}}}"#, flags[0]), format!(r#"!"+b", i32 1, i32 {}}}"#, flags[1])];
        module.to_string().has_all(&[&nodes[0], &nodes[1]]);
        assert_eq!(target_specs(&module, &runtime(version)).unwrap().unwrap()[2], some.clone().cloning(stored));
        passes.run(&module).expect("the same targets are accepted again");
    }
}

#[test]
fn clones_get_their_target_on_top_of_their_own_features() {
    let ir = r#"
        define void @own() "target-features"="+cx16" { ret void }
        define void @untouched() noinline optnone { ret void }"#;
    let passes = for_targets("1.12", [CloneTarget::new("new", "+fma").cloning_all().with_min_size()]);
    let module = output(&passes, &image(&[], &[], ir));
    let marks = r#""julia.mv.clone"="1" "julia.mv.clones"="2" "target-cpu"="new" "target-features"="#;
    let [own, untouched] =
        [format!(r#"{{ minsize {marks}"+cx16,+fma" }}"#), format!(r#"{{ noinline optnone {marks}"+fma" }}"#)];
    module.has_all(&[&own, &untouched, r#""target-cpu"="old" "target-features"="+cx16,-fma""#]);
}

#[test]
fn features_are_always_ones_that_the_verifier_accepts() {
    let ir = image(&[], &[], r#"define void @own() "target-features"="+cx16" { ret void }"#);
    let with = |features| for_targets("1.12", [CloneTarget::new("new", features).cloning_all()]);
    output(&with(""), &ir).has_all(&[r#""target-cpu"="new" "target-features"="+cx16" }"#]);
    if juliair_core::ir::llvm_major_version() >= 22 {
        assert!(refusal(&with("fma"), &ir).message().contains("are malformed"));
    } else {
        output(&with("fma"), &ir).has("+cx16,fma");
    }
}

#[test]
fn trampolines_pass_arguments_as_the_function_expects() {
    let ir = r#"
        @entry = weak_odr dllexport alias i8 (ptr, ptr), ptr @work
        @second = alias i8 (ptr, ptr), ptr @entry
        @printer = alias void (i32, ...), ptr @print
        define internal fastcc signext i8 @work(ptr byval([9 x i64]) %a, ptr nonnull "julia.return_roots"="1" %b) {
          ret i8 0
        }
        define void @print(i32 %count, ...) { ret void }
        define ptr @user() { ret ptr getelementptr (i8, ptr @entry, i64 1) }"#;
    let passes = for_targets("1.12", [CloneTarget::new("new", "").cloning_all()]);
    let module = output(&passes, &image(&["work", "print"], &[], ir));
    for name in ["entry", "work.autoinit_trampoline"] {
        module.function(name).has_all(&["tail call fastcc signext i8", "(ptr byval([9 x i64]) %0, ptr nonnull %1)"]);
    }
    module.function("entry").has_all(&["define weak_odr dllexport fastcc", "@work.reloc_slot"]);
    module.function("printer").has("musttail call void (i32, ...)");
    module.function("user.1").has("@entry");
    module.has("@second = alias i8 (ptr, ptr), ptr @entry");
}

#[test]
fn uses_inside_constants_and_phis_are_loaded() {
    let ir = format!(
        r#"{FAST}
        define {{ i64, <2 x ptr> }} @nested() "julia.mv.clones"="0" {{
          ret {{ i64, <2 x ptr> }} {{ i64 add (i64 ptrtoint (ptr @fast to i64), i64 1), <2 x ptr> <ptr null, ptr @fast> }}
        }}
        define ptr @merged(i1 %c) "julia.mv.clones"="0" {{
          br i1 %c, label %join, label %join
        join:
          %chosen = phi ptr [ @fast, %0 ], [ @fast, %0 ]
          call void asm "", "i"(ptr @fast)
          ret ptr %chosen
        }}"#
    );
    let module = output(&for_math(), &image(&["fast"], &[], &ir));
    module.function("nested").has_all(&["load ptr, ptr @fast.reloc_slot", "ptrtoint ptr %1", "insertelement"]);
    assert!(!module.function("nested").contains("@fast "));
    module.function("merged").has_all(&["[ %1, %0 ], [ %1, %0 ]", r#""i"(ptr @fast)"#]);
}

#[test]
fn a_call_that_appeared_after_annotation_gets_a_slot() {
    let ir = r#"
        define void @callee() "julia.mv.clones"="2" { ret void }
        define void @caller() "julia.mv.clones"="2" { call void @callee()  ret void }"#;
    let module = output(&for_math(), &image(&["callee"], &[ANNOTATED], ir));
    module.function("caller").has("@callee.reloc_slot");
    module.has("@jl_clone_slots = hidden constant [3 x i32] [i32 1, i32 0,");
}

#[test]
fn one_part_of_an_image_declares_the_clones_and_slots_of_the_others() {
    let ir = r#"
        declare void @far() "julia.mv.clones"="2" "julia.mv.reloc"
        define void @near() "julia.mv.clones"="2" { call void @far()  ret void }"#;
    let module = output(&for_math(), &image(&["near"], &[ANNOTATED, r#"!{i32 1, !"julia.mv.suffix", !"_3"}"#], ir));
    module.has_all(&["@far.reloc_slot = external hidden global ptr", "@jl_fvar_idxs_3", "@jl_clone_ptrs_3"]);
    module.function("near.1").has("call void @far.1()");
}

#[test]
fn offsets_follow_the_pointer_size_of_the_module() {
    let variables = "@jl_gvars = global [0 x ptr] []\n@jl_gvar_idxs = constant [0 x i32] []\n";
    let ir = format!("target datalayout = \"p:32:32\"\n{}", image(&["fast"], &[], &format!("{variables}{FAST}")));
    let module = output(&for_targets("1.10", [CloneTarget::new("new", "").cloning_all()]), &ir);
    module.has("[i32 sub (i32 ptrtoint (ptr @fast.1 to i32), i32 ptrtoint (ptr @fast to i32))]");
}

#[test]
fn a_function_that_was_also_inlined_keeps_debug_information_of_its_own() {
    let ir = r#"
        define void @outer() !dbg !3 { ret void, !dbg !4 }
        define void @inner() !dbg !2 { ret void }
        !llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "a.jl", directory: ".")
        !2 = distinct !DISubprogram(name: "inner", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
        !3 = distinct !DISubprogram(name: "outer", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
        !4 = !DILocation(line: 1, scope: !2, inlinedAt: !DILocation(line: 2, scope: !3))"#;
    let passes = for_targets("1.12", [CloneTarget::new("new", "").cloning_all()]);
    let module = output(&passes, &image(&[], &[r#"!{i32 2, !"Debug Info Version", i32 3}"#], ir));
    assert_eq!(module.matches(r#"DISubprogram(name: "inner""#).count(), 2);
}

#[test]
fn external_keeps_the_usable_entries() {
    let specs = r#"!{i32 1, !"julia.mv.specs", !{!{!"old", !"", i32 0, i32 0}, !{!"new", !"", i32 0, i32 2}}}"#;
    let passes = pipeline("1.12", "JuliaMultiVersioning<external>");
    let module = output(&passes, &image(&["gone", "fast"], &[specs], &format!("declare void @gone()\n{FAST}")));
    module.has("@jl_fvar_ptrs = hidden global [1 x ptr] [ptr @fast]");
    let without_table = output(&passes, &flagged(&[specs], FAST));
    assert!(without_table.contains("julia.mv.annotated") && !without_table.contains("@fast.1"));
}

#[test]
fn lists_of_used_symbols_need_no_relocation() {
    let used = "@llvm.used = appending global [1 x ptr] [ptr @fast]";
    output(&for_math(), &image(&["fast"], &[], &format!("{used}\n{FAST}"))).has_all(&[used]);
}

#[test]
fn a_long_chain_of_calls_is_annotated_and_cloned() {
    const LENGTH: usize = 5_000;
    let mut ir = String::from("define void @f0() { fneg fast double 1.0  ret void }\n");
    let mut calls = String::new();
    for index in 1..LENGTH {
        writeln!(ir, "define void @f{index}() {{ call void @f{}()  ret void }}", index - 1).unwrap();
        writeln!(calls, "call void @f{index}()").unwrap();
    }
    writeln!(ir, "define void @top() {{ fneg fast double 1.0\n{calls}ret void }}").unwrap();
    let names: Vec<_> = (0..LENGTH).map(|index| format!("f{index}")).collect();
    let module = output(&for_math(), &image(&names.iter().map(String::as_str).collect::<Vec<_>>(), &[], &ir));
    module.function("f4999.1").has("call void @f4998.1()");
}

#[test]
fn what_the_loader_cannot_handle_is_reported_before_anything_changes() {
    let with = |ir: &str| image(&["fast"], &[], &format!("{ir}\n{FAST}"));
    let annotated = |ir| image(&[], &[ANNOTATED], ir);
    let cases = [
        (flagged(&[], FAST), "no array `jl_fvars`"),
        (flagged(&[], &format!("@jl_fvars = global [1 x ptr] [ptr @fast]\n{FAST}")), "no array `jl_fvar_idxs`"),
        (image(&["gone"], &[], "declare void @gone()"), "an entry of `jl_fvars`"),
        (with("@p = global ptr @jl_fvars"), "`jl_fvars` is used"),
        (with("@jl_clone_idxs = global i8 0"), "already has a symbol `jl_clone_idxs`"),
        (with("@a = alias i8, ptr @fast  @fast.reloc_slot = global i8 0"), "already has a symbol `fast.reloc_slot`"),
        (with("@p = constant ptr @fast"), "it is constant"),
        (with("@p = thread_local global ptr @fast"), "it is thread-local"),
        (with("@p = global i32 ptrtoint (ptr @fast to i32)"), "more or less than the address"),
        (with("@p = global ptr getelementptr (i8, ptr @fast, i64 1)"), "more or less than the address"),
        (with("@a = alias i8, getelementptr (i8, ptr @fast, i64 1)"), "does not name the function itself"),
        (with("define void @f() personality ptr @fast { ret void }"), "neither a variable nor an alias"),
        (
            with(
                "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 0, ptr @fast, ptr null}]",
            ),
            "before the loader runs",
        ),
        (
            with(
                "@p = global ptr blockaddress(@f, %b)  define void @f() { fneg fast double 1.0  br label %b  b: ret void }",
            ),
            "address of one of its blocks",
        ),
        (image(&[], &[], &format!("@p = global ptr @fast\n{FAST}")), "`jl_fvars` does not list it"),
        (image(&[], &[], &format!("@a = alias i8, ptr @fast\n{FAST}")), "`jl_fvars` does not list it"),
        (image(&[], &[r#"!{i32 1, !"julia.mv.suffix", i32 1}"#], ""), "not a string"),
        (image(&[], &[r#"!{i32 1, !"julia.mv.veccall", i32 0}"#], "define void @f(<2 x i8>) { ret void }"), "is not 1"),
        (
            image(&[], &[r#"!{i32 1, !"julia.mv.veccall", i32 0}"#], "define void @f({ [1 x <2 x i8>] }) { ret void }"),
            "is not 1",
        ),
        (annotated(r#"define void @f() "julia.mv.clones"="4" { ret void }"#), "not a set of the module's 2 targets"),
        (annotated(r#"declare void @f() "julia.mv.clones"="2"  declare void @f.1()"#), "already has a symbol `f.1`"),
        (
            annotated(
                r#"declare void @f() "julia.mv.clones"="2"
                define void @g() "julia.mv.clones"="2" { call void @f()  ret void }"#,
            ),
            "its definition has none",
        ),
    ];
    for (ir, message) in cases {
        let error = refusal(&for_math(), &ir);
        assert!(error.kind() == ErrorKind::MultiVersioning && error.message().contains(message), "{message}: {error}");
    }
    let misdeclared = with("@a = alias i8, ptr @fast  declare void @ijl_autoinit_and_adopt_thread()");
    assert_eq!(refusal(&for_math(), &misdeclared).kind(), ErrorKind::Declaration);
}

#[test]
fn bad_targets_are_reported_before_anything_changes() {
    let listing = |targets| image(&[], &[&format!(r#"!{{i32 1, !"julia.mv.specs", !{{{targets}}}}}"#)], FAST);
    let by_name = || pipeline("1.12", "jl-multiversioning");
    let partial = || CloneTarget::new("partial", "");
    let cases = [
        (by_name(), image(&[], &[], FAST), "no targets"),
        (by_name(), listing(""), "is empty"),
        (by_name(), listing(r#"!{!"cpu", !"", i32 0}"#), "target 0 of the `julia.mv.specs` flag is malformed"),
        (for_math(), listing(r#"!{!"old", !"-fma", i32 0, i32 0}"#), "lists other targets"),
        (for_targets("1.12", [partial().based_on(7)]), image(&[], &[], FAST), "based on target 7"),
        (for_targets("1.12", [partial(), partial().based_on(1)]), image(&[], &[], FAST), "based on target 1"),
        (for_targets("1.12", [partial().cloning_all()]), image(&[], &[ANNOTATED], FAST), "leaves it out"),
    ];
    for (passes, ir, message) in cases {
        let error = refusal(&passes, &ir);
        assert!(error.kind() == ErrorKind::MultiVersioning && error.message().contains(message), "{message}: {error}");
    }
}
