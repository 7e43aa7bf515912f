//! IR of another dialect than the one named.

use juliair_core::dialect::{Dialect, Version};
use juliair_core::{ErrorKind, PassManager, Runtime};

use crate::passes::OnModule;
use crate::{run_on, runtime};

/// The minor versions that take the module.
fn accepting(ir: &str) -> Vec<u32> {
    let accepts = |&&version: &&Version| {
        let manager = PassManager::new(&Runtime::new(Dialect::new(version))).checking_dialect().add(OnModule);
        run_on(&manager, ir).0.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::WrongDialect)).is_ok()
    };
    Version::ALL.iter().filter(accepts).map(|&version| version as u32).collect()
}

fn calling(result: &str, name: &str, parameters: &[&str]) -> String {
    let arguments: Vec<_> = parameters.iter().map(|ty| format!("{ty} poison")).collect();
    let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
    format!(
        "declare {result} @{name}({parameters})\ndefine void @f() {{ call {result} @{name}({arguments})  ret void }}"
    )
}

#[test]
fn a_call_gives_its_dialect_away() {
    for (result, name, parameters, versions) in [
        ("i32", "julia.except_enter", &[][..], 10..=10),
        ("i32", "julia.except_enter", &["ptr"], 11..=11),
        ("{ i32, ptr }", "julia.except_enter", &["ptr"], 12..=12),
        ("ptr", "julia.gc_loaded", &["ptr", "ptr"], 11..=15),
        ("ptr", "julia.gc_alloc_bytes", &["ptr", "i64", "i64"], 11..=15),
        ("void", "julia.write_barrier", &["ptr"], 10..=13),
        ("{ i8, i8 }", "julia.atomicmodify.i8.p0", &["ptr"], 13..=15),
        ("void", "julia.field_write_barrier.p11", &["ptr"], 14..=15),
        ("i1", "julia.cpu.supports.avx2", &[], 14..=15),
        ("i32", "julia.cancellation_point", &[], 14..=15),
        ("ptr", "julia.typeof", &["ptr"], 10..=15),
    ] {
        assert_eq!(accepting(&calling(result, name, parameters)), versions.collect::<Vec<_>>(), "{name}");
    }
    assert_eq!(accepting("declare i32 @julia.except_enter()").len(), Version::ALL.len());
}

#[test]
fn the_task_s_offset_counts_in_generated_code() {
    let module = |attributes: &str, task: &str| {
        format!(
            "target triple = \"x86_64-unknown-linux-gnu\"
             declare ptr @julia.get_pgcstack()
             define void @f() {attributes} {{
               %stack = call ptr @julia.get_pgcstack()
               %cast = bitcast ptr %stack to ptr
               %current_task = getelementptr {task}
               %field_of_task = getelementptr i8, ptr %stack, i64 -8
               ret void
             }}"
        )
    };
    // No offset is built in from 1.14 on.
    assert_eq!(accepting(&module(r#""julia.fsig"="f()""#, "i8, ptr %stack, i32 -152")), [12, 13, 14, 15]);
    let flag = "!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"julia.debug_level\", i32 1}";
    assert_eq!(accepting(&(module("", "ptr, ptr %cast, i64 -14") + flag)), [10, 11, 14, 15]);
    assert_eq!(accepting(&module("", "ptr, ptr %cast, i64 -14")).len(), Version::ALL.len());
}

#[test]
fn the_error_names_the_likely_version_and_spares_llvm_s_passes() {
    let ir = calling("i32", "julia.except_enter", &[]);
    let manager = PassManager::new(&runtime()).checking_dialect().add_llvm("dce");
    assert!(run_on(&manager, &ir).0.is_ok());
    let error = run_on(&manager.add(OnModule), &ir).0.unwrap_err();
    assert_eq!(error.function(), Some("f"));
    assert!(error.message().contains("Julia 1.12") && error.remedy().unwrap().contains("Julia 1.10"), "{error}");
}
