//! What a run does about data layouts that a back end would replace.

use juliair_core::inkwell::context::Context;
use juliair_core::{ErrorKind, Format, PassManager, Runtime, parse_module, write_module};

use crate::{passes, run_on};

const WIDE_INTEGERS: &str = include_str!("wide-integers.ll");
const OLD_LAYOUT: &str = "target datalayout = \"e-i64:64\"\n";
const WEBASSEMBLY: &str =
    "target datalayout = \"e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20\"\n";

fn manager(julia: &str, text: &str) -> PassManager {
    PassManager::new(&Runtime::julia(julia).unwrap()).with_registry(passes::registry()).add_text(text)
}

/// The output of `text`, with one of the Rust passes before it.
fn output(julia: &str, text: &str, source: &str) -> String {
    let (outcome, output) = run_on(&manager(julia, "remove-fences").add_text(text), source);
    outcome.unwrap();
    output
}

/// The functions of `WIDE_INTEGERS` that give a wrong result when this LLVM compiles `file` with its own layout.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn miscompiled(file: &[u8]) -> Vec<String> {
    use juliair_core::inkwell::OptimizationLevel;
    use juliair_core::inkwell::targets::{InitializationConfig, Target, TargetData};

    Target::initialize_native(&InitializationConfig::default()).unwrap();
    let context = Context::create();
    let module = parse_module(&context, file, "output").unwrap();
    let new = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
    module.set_data_layout(&TargetData::create(new).get_data_layout());
    let engine = module.create_jit_execution_engine(OptimizationLevel::None).unwrap();
    let names = WIDE_INTEGERS.lines().filter_map(|line| line.strip_prefix("define i64 @")?.strip_suffix("() {"));
    let is_wrong = |name: &&str| {
        let expected: u64 = name.rsplit('_').next().unwrap().parse().unwrap();
        // SAFETY: the functions have this type, and under either layout stay within mapped memory.
        unsafe { engine.get_function::<unsafe extern "C" fn() -> u64>(name).unwrap().call() != expected }
    };
    // Under the wrong layout, this one follows a null pointer.
    let is_pinned = module.to_string().contains("<{");
    names.filter(|name| is_pinned || !name.starts_with("gep_in")).filter(is_wrong).map(str::to_owned).collect()
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn code_for_an_old_layout_means_the_same_under_the_new_one() {
    assert_eq!(miscompiled(WIDE_INTEGERS.as_bytes()).len(), 14);
    let context = Context::create();
    let bitcode = write_module(&parse_module(&context, WIDE_INTEGERS, "text").unwrap(), Format::Bitcode);
    for (input, format) in [(WIDE_INTEGERS.as_bytes(), Format::Text), (&bitcode, Format::Bitcode)] {
        for text in ["", "function(sroa,instcombine,gvn)"] {
            let module = parse_module(&context, input, "input").unwrap();
            manager("1.10", text).run(&module).unwrap();
            assert_eq!(miscompiled(&write_module(&module, format)), [""; 0], "{text}");
        }
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_layout_that_llvms_reader_has_upgraded_is_taken_back() {
    let flag = "!llvm.module.flags = !{!0}  !0 = !{i32 2, !\"julia.debug_level\", i32 1}";
    let upgraded = WIDE_INTEGERS.replace("-i64:64-", "-i64:64-i128:128-");
    let pinned = output("1.10", "", &format!("{upgraded}{flag}"));
    assert!(pinned.contains("-i128:128-"));
    assert_eq!(miscompiled(pinned.as_bytes()), [""; 0]);
    // Julia 1.12 means the new layout, and so does IR that no Julia generated.
    assert!(!output("1.12", "", &format!("{upgraded}{flag}")).contains("<{"));
    assert!(!output("1.10", "", &upgraded).contains("<{"));
}

#[test]
fn pinning_twice_is_pinning_once() {
    let once = output("1.10", "", WIDE_INTEGERS);
    assert_eq!(output("1.10", "", &once), once);
}

#[test]
fn memory_keeps_the_alignment_that_its_type_implied() {
    let source = format!(
        "{OLD_LAYOUT} @outside = external global i128
        declare void @fill(ptr sret({{ i8, i128 }}), ptr byref(i128) align 4)"
    );
    let output = output("1.10", "", &source);
    assert!(output.contains("@outside = external global i128, align 8"), "{output}");
    assert!(output.contains("(ptr sret(<{ i8, [7 x i8], i128 }>) align 8, ptr byref(i128) align 4)"), "{output}");
}

#[test]
fn what_would_not_move_is_left_alone() {
    let function = "define { i128, [2 x i64] } @f(ptr %p, i128 %in_registers) {
          %field = getelementptr <{ i8, i128 }>, ptr %p, i64 1, i32 1
          %pair = load { i128, [2 x i64] }, ptr %field
          ret { i128, [2 x i64] } %pair
        }";
    let moving = function.replace("[2 x i64]", "i64");
    let on_x86 = format!("{OLD_LAYOUT} target triple = \"x86_64-linux-gnu\" {function}");
    for source in [on_x86, format!("target datalayout = \"e-i128:128\" {moving}"), moving] {
        assert_eq!(output("1.10", "", &source), parse_module(&Context::create(), &source, "test").unwrap().to_string());
    }
}

#[test]
fn what_cannot_be_taken_apart_is_refused() {
    let huge = "define void @f(ptr %p) { store [4000000000 x { i8, i128 }] zeroinitializer, ptr %p  ret void }";
    for rest in [huge, "@odd = global [1 x i136] [i136 ptrtoint (ptr @odd to i136)]"] {
        let source = format!("{OLD_LAYOUT} @first = global {{ i8, i128 }} zeroinitializer {rest}");
        let (outcome, after) = run_on(&manager("1.10", ""), &source);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::UnsupportedInput);
        assert!(!after.contains("<{"));
    }
}

#[test]
fn references_are_as_large_as_pointers_before_any_pass_runs() {
    let source = format!(
        "{WEBASSEMBLY} declare void @use(ptr, ptr)
        define i32 @f() {{
          %slots = alloca [3 x ptr addrspace(10)]
          call void @use(ptr %slots, ptr null)
          %end = getelementptr {{ i8, ptr addrspace(10) }}, ptr null, i32 1
          %size = ptrtoint ptr %end to i32
          ret i32 %size
        }}"
    );
    let (outcome, output) = run_on(&manager("1.12", "instcombine,remove-fences"), &source);
    outcome.unwrap();
    assert!(output.contains("ptr addrspace(10)], align 4") && output.contains("ret i32 8"), "{output}");
    assert!(output.contains("-p:32:32-p20:8:8-"), "{output}");
    // For LLVM's passes alone, address space 10 is `externref`.
    assert!(run_on(&manager("1.12", "instcombine"), &source).1.contains("ret i32 2"));
}
