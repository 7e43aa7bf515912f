//! Each trap of stack maps is handled or refused.

use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetTriple};
use juliair_gc::{Collector, LowerGc, PassManager, Runtime, ThreadState, parse_module};

use crate::{MAPS, assert_gives, assert_refuses, count, expand, lower, repeat, run};

/// `@main` and `@middle` each hold a number across the next call, and so does `@odd` across `body`, which collects.
fn around(attributes: &str, body: &str, rest: &str) -> String {
    format!(
        "define i64 @main(T) {{
           %mine = call W @box_number(ptr %t, i64 100)
           %theirs = call fastcc i64 @middle(ptr %t)
           %value = call i64 @value(W %mine)
           %sum = add i64 %value, %theirs
           ret i64 %sum
         }}
         define fastcc i64 @middle(T) noinline {{
           %mine = call W @box_number(ptr %t, i64 20)
           %theirs = call i64 @odd(ptr %t, i64 5)
           %value = call i64 @value(W %mine)
           %sum = add i64 %value, %theirs
           ret i64 %sum
         }}
         define i64 @odd(T, i64 %n) noinline {attributes} {{
           %mine = call W @box_number(ptr %t, i64 3)
           {body}
           %value = call i64 @value(W %mine)
           ret i64 %value
         }}
         define void @collect(T) noinline {{
           %mine = call W @box_number(ptr %t, i64 0)
           call void @juliair_heap_collect(ptr %t)
           %field = addrspacecast W %mine to D
           store volatile i64 1, D %field
           ret void
         }}
         {rest}"
    )
}

const COLLECT: &str = "call void @collect(ptr %t)";

fn assert_links(text: &str, functions: u64) {
    assert_gives(text, 123);
    let report = lower(&Context::create(), text, MAPS, LowerGc::default().unoptimized()).unwrap().1;
    assert_eq!(count(&report, "linked functions"), functions, "{text}");
}

#[test]
fn a_function_whose_frame_no_map_describes_is_linked_between_mapped_ones() {
    for (attributes, body, rest) in [
        ("", format!("%room = alloca i8, i64 %n\nstore volatile i8 1, ptr %room\n{COLLECT}"), ""),
        ("", format!("%room = alloca i8, align 128\nstore volatile i8 1, ptr %room\n{COLLECT}"), ""),
        ("", format!("call void asm sideeffect \"nop\", \"\"()\n{COLLECT}"), ""),
        (
            "",
            format!("%frame = call ptr @llvm.frameaddress.p0(i32 0)\nload volatile ptr, ptr %frame\n{COLLECT}"),
            "declare ptr @llvm.frameaddress.p0(i32)",
        ),
        (
            "",
            format!(
                "%held = call token (...) @llvm.julia.gc_preserve_begin(W %mine)\n{COLLECT}\ncall void @llvm.julia.gc_preserve_end(token %held)"
            ),
            "",
        ),
        (
            "",
            "call [5 x i64] @large(ptr %t)".to_owned(),
            "define [5 x i64] @large(T) noinline { call void @collect(ptr %t)\n ret [5 x i64] zeroinitializer }",
        ),
        ("\"gc-linked-frame\"", COLLECT.to_owned(), ""),
        ("\"stackrealign\"", COLLECT.to_owned(), ""),
        ("speculative_load_hardening", COLLECT.to_owned(), ""),
        ("\"target-features\"=\"+sse2,+retpoline-indirect-calls\"", COLLECT.to_owned(), ""),
        (
            "",
            format!("call void @wide(<8 x float> zeroinitializer{})\n{COLLECT}", ", <8 x float> poison".repeat(8)),
            &format!(
                "define weak void @wide(<8 x float>{}) \"gc-leaf-function\" {{ ret void }}",
                ", <8 x float>".repeat(8)
            ),
        ),
        (
            "",
            format!("call <64 x i32> @wide()\n{COLLECT}"),
            "define weak <64 x i32> @wide() \"gc-leaf-function\" { ret <64 x i32> zeroinitializer }",
        ),
    ] {
        assert_links(&around(attributes, &body, rest), 1);
    }
    assert_links(&around("", COLLECT, "").replace("define i64 @odd", "define weak i64 @odd"), 1);
}

#[test]
fn a_longjmp_skips_mapped_frames_and_anchors() {
    let body = format!(
        "%buffer = alloca [64 x i64], align 16
         %is_back = call i32 @_setjmp(ptr %buffer) returns_twice
         %first = icmp eq i32 %is_back, 0
         br i1 %first, label %jump, label %back
         jump: call fastcc void @jump(ptr %t, ptr %buffer)
         unreachable
         back: {COLLECT}"
    );
    let rest = "declare i32 @_setjmp(ptr) returns_twice
        declare void @_longjmp(ptr, i32) noreturn
        define fastcc void @jump(T, ptr %buffer) noinline { call void @collect(ptr %t)\n call void @_longjmp(ptr %buffer, i32 1)\n unreachable }";
    assert_links(&around("", &body, rest), 1);
}

#[test]
fn arguments_on_the_stack_do_not_mislead_the_walk() {
    let (parameters, arguments) = (repeat(13, ", i64 %a#"), repeat(13, ", i64 %n"));
    let callee =
        |convention| format!("define {convention} void @wide(T{parameters}) noinline {{ {COLLECT}\n ret void }}");
    for convention in ["ccc", "fastcc", "tailcc", "swifttailcc"] {
        for attributes in ["", "optsize", "\"frame-pointer\"=\"all\"", "optsize \"frame-pointer\"=\"all\""] {
            let body = format!("call {convention} void @wide(ptr %t{arguments})\n{COLLECT}");
            assert_links(&around(attributes, &body, &callee(convention)), 0);
        }
    }
    // The jump moves the return address.
    let jumps = format!(
        "define swifttailcc void @narrow(T, i64 %n) noinline {{ {COLLECT}\n tail call swifttailcc void @wide(ptr %t{arguments})\n ret void }} {}",
        callee("swifttailcc")
    );
    assert_links(&around("", "call swifttailcc void @narrow(ptr %t, i64 1)", &jumps), 0);
    let linked = jumps.replace("%a12) noinline", "%a12) noinline \"gc-linked-frame\"");
    assert_links(&around("", "call swifttailcc void @narrow(ptr %t, i64 1)", &linked), 1);

    let copied = format!(
        "define void @copies(ptr sret([9 x i64]) %out, T, ptr byval([9 x i64]) %in, ...) noinline {{ {COLLECT}\n ret void }}"
    );
    let body = "%room = alloca [9 x i64]
        call void (ptr, ptr, ptr, ...) @copies(ptr sret([9 x i64]) %room, ptr %t, ptr byval([9 x i64]) %room, double 1.0)";
    assert_links(&around("", body, &copied), 0);
}

#[test]
fn the_walk_gets_past_rust_and_past_code_that_knows_no_thread() {
    let rest = format!(
        "define W @called_back(T, W %given) {{ {COLLECT}\n ret W %given }}
         define void @unaware(ptr %pointer) noinline {{ call void @collect(ptr %pointer)\n ret void }}
         @address = global ptr @juliair_heap_collect"
    );
    for body in [
        "call W @call_back(ptr %t, ptr @called_back, W %mine)",
        "call void @unaware(ptr %t)",
        "%code = load volatile ptr, ptr @address\ncall void %code(ptr %t)",
    ] {
        assert_links(&around("", body, &rest), 0);
    }
}

#[test]
fn a_frame_has_a_map_up_to_256_slots() {
    for (slots, linked) in [(27, 0), (28, 0), (255, 0), (256, 1)] {
        let made = repeat(slots, "%boxed# = call W @box_number(ptr %t, i64 #)\n");
        let sums = repeat(slots, "%value# = call i64 @value(W %boxed#)\n%sum#+ = add i64 %sum#, %value#\n");
        let body = format!(
            "{made}{COLLECT}\n%sum0 = add i64 0, 0\n{sums}%is_right = icmp eq i64 %sum{slots}, {}
             br i1 %is_right, label %right, label %wrong\nwrong: ret i64 0\nright:",
            slots * (slots - 1) / 2
        );
        assert_links(&around("", &body, ""), linked);
    }
}

#[test]
fn a_walk_goes_from_one_module_into_another() {
    let context = Context::create();
    let first = around("", "call tailcc void @elsewhere(ptr %t)", "declare tailcc void @elsewhere(ptr)");
    let second = "declare void @collect(ptr)
        define tailcc void @elsewhere(T) { %mine = call W @box_number(ptr %t, i64 1)\n call void @collect(ptr %t)
        %field = addrspacecast W %mine to D\n store volatile i64 1, D %field\n ret void }";
    let [first, second] = [&first, second].map(|text| lower(&context, text, MAPS, LowerGc::default()).unwrap().0);
    assert_eq!(run(&[&first, &second], MAPS, OptimizationLevel::Default), Some(123));
}

#[test]
fn optimising_afterwards_forwards_no_reload_and_inlines_no_safepoint() {
    let text = around("", COLLECT, "")
        .replace("noinline", "alwaysinline")
        .replace("define i64 @odd", "define internal i64 @odd");
    for lowering in [LowerGc::default(), LowerGc::default().unoptimized()] {
        let context = Context::create();
        let (module, _) = lower(&context, &text, MAPS, lowering).unwrap();
        let runtime = Runtime::custom(MAPS.collector()).unwrap();
        PassManager::new(&runtime).add_llvm("default<O3>,default<O3>").run(&module).unwrap();
        assert_eq!(run(&[&module], MAPS, OptimizationLevel::Aggressive), Some(123));
    }
}

#[test]
fn an_exception_leaves_no_anchor_behind() {
    let context = Context::create();
    let (module, _) = lower(&context, &around("", "call void @throw(ptr %t)", ""), MAPS, LowerGc::default()).unwrap();
    assert_eq!(run(&[&module], MAPS, OptimizationLevel::Default), None);
}

#[test]
fn an_object_that_is_only_kept_alive_keeps_its_frame_where_nothing_moves() {
    let collector = Collector::new("allocate", ThreadState::Argument).with_stack_maps("add_maps");
    let body = format!("%other = call W @box_number(ptr %t, i64 1)
        %held = call token (...) @llvm.julia.gc_preserve_begin(W %other)\n{COLLECT}\ncall void @llvm.julia.gc_preserve_end(token %held)");
    let context = Context::create();
    let module = parse_module(&context, expand(&around("", &body, "")), "test").unwrap();
    let report = LowerGc::default().checked().run(&Runtime::custom(collector).unwrap(), &module).unwrap();
    assert_eq!(count(&report, "linked functions"), 1);
}

#[test]
fn aarch64_keeps_its_records_without_optimisation() {
    Target::initialize_aarch64(&InitializationConfig::default());
    let (context, triple) = (Context::create(), TargetTriple::create("aarch64-unknown-linux-gnu"));
    let text = format!("target triple = \"aarch64-unknown-linux-gnu\"\n{}", expand(&around("", COLLECT, "")));
    let module = parse_module(&context, text, "test").unwrap();
    let report = LowerGc::default().unoptimized().run(&Runtime::custom(MAPS.collector()).unwrap(), &module).unwrap();
    let target = Target::from_triple(&triple).unwrap();
    let machine =
        target.create_target_machine(&triple, "", "", OptimizationLevel::None, RelocMode::PIC, CodeModel::Default);
    let assembly = machine.unwrap().write_to_memory_buffer(&module, FileType::Assembly).unwrap();
    let assembly = String::from_utf8_lossy(assembly.as_slice()).into_owned();
    let table: Vec<_> = assembly.split_once("juliair.stack_maps:").unwrap().1.split_whitespace().take(4).collect();
    assert_eq!(table, [".byte", "1", ".byte", &count(&report, "safepoints recorded").to_string()]);
    assert!(!assembly.contains(".llvm_stackmaps"));
}

#[test]
fn what_the_walk_could_not_get_past_is_refused() {
    assert_refuses(
        "define void @main(T) { musttail call void @juliair_heap_collect(ptr %t)\n ret void }",
        MAPS,
        "`tailcc`",
    );
    assert_refuses(
        "define void @main(T, ptr %f) { musttail call void %f(ptr %t, ptr %f)\n ret void }",
        MAPS,
        "`tailcc`",
    );
    assert_refuses(
        "define fastcc void @f(ptr %p) { call void @juliair_heap_collect(ptr %p)\n ret void }",
        MAPS,
        "gc-thread",
    );
    assert_refuses(
        "define swifttailcc void @f(T, i128 %wide) { call void @juliair_heap_collect(ptr %t)\n ret void }",
        MAPS,
        "only scalars",
    );
    for triple in [
        "wasm32-unknown-unknown",
        "armv7-unknown-linux-gnueabihf",
        "x86_64-pc-windows-msvc",
        "x86_64-unknown-linux-gnux32",
    ] {
        let context = Context::create();
        let module = parse_module(&context, format!("target triple = \"{triple}\""), "test").unwrap();
        let error =
            LowerGc::default().run(&Runtime::custom(MAPS.collector()).unwrap(), &module).unwrap_err().to_string();
        assert!(error.contains(triple) && error.contains("linked frames"), "{error}");
    }
}

#[test]
fn a_module_whose_constructor_has_not_run_stops_at_once() {
    const IN_CHILD: &str = "JULIAIR_TEST_WITHOUT_CONSTRUCTORS";
    if std::env::var_os(IN_CHILD).is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--nocapture", "constructor_has_not_run"]).env(IN_CHILD, "").output().unwrap();
        assert!(!output.status.success());
        return assert!(String::from_utf8_lossy(&output.stderr).contains("run the module's constructors"));
    }
    // Nothing here calls the runtime, so no collection could notice.
    let text = "@code = global ptr @other
        define tailcc void @other(T) { ret void }
        define i64 @main(T) { %code = load volatile ptr, ptr @code\n call tailcc void %code(ptr %t)\n ret i64 0 }";
    let context = Context::create();
    let (module, _) = lower(&context, text, MAPS, LowerGc::default()).unwrap();
    let engine = crate::engine(&[&module], OptimizationLevel::Default);
    // SAFETY: `main` has this signature.
    MAPS.start().unwrap().attach(|thread| unsafe {
        engine.get_function::<unsafe extern "C" fn(*const juliair_heap::Thread) -> i64>("main").unwrap().call(thread)
    });
}
