//! What lowered code looks like, where running it would not show.

use juliair_gc::inkwell::context::Context;
use juliair_gc::{Collector, LowerGc, Runtime, ThreadState};

use crate::front_end::{Program, Result, both_lowerings, collector, lower};

const FRAME: &str = "%gcframe";

fn lower_text(collector: Collector, lowering: LowerGc, text: &str) -> Result<String> {
    let context = Context::create();
    let module = juliair_core::parse_module(&context, text, "test")?;
    lowering.run(&Runtime::custom(collector)?, &module)?;
    juliair_core::verify_module(&module)?;
    Ok(module.to_string())
}

#[test]
fn a_call_is_a_safepoint_unless_it_is_known_not_to_be() -> Result {
    let program: Program = |it| it.collect_and_read(it.gc.allocate(8, 0)?);
    let marked: Program = |it| {
        let result = it.collect_and_read(it.gc.allocate(8, 0)?);
        it.gc.mark_leaf(it.module.get_function("collect_and_read").unwrap());
        result
    };
    for lowering in both_lowerings() {
        assert!(lower(collector(), lowering, program)?.contains(FRAME));
        assert!(!lower(collector().with_leaves(["collect_and_read"]), lowering, program)?.contains(FRAME));
        assert!(!lower(collector(), lowering, marked)?.contains(FRAME));
    }
    Ok(())
}

#[test]
fn nothing_of_julia_is_left_and_the_state_can_be_thread_local() -> Result {
    let collector = Collector::new("allocate", ThreadState::ThreadLocal("state".into())).with_frame_chain_at(24);
    for lowering in both_lowerings() {
        let text = lower(collector.clone(), lowering, |it| it.collect_and_read(it.gc.allocate(8, 0)?))?;
        assert!(text.contains("@state = external thread_local global"), "{text}");
        // LLVM 18 turns an offset in bytes into an index.
        let is_chain = |line: &str| line.contains("@state, i64 24)") || line.contains("@state, i64 0, i64 3)");
        let links_frame = |line: &str| line.contains("store ptr %gcframe") && is_chain(line);
        assert!(text.lines().any(links_frame), "{text}");
        assert!(!["@julia.", "jl_", "addrspace", "ni:"].iter().any(|word| text.contains(word)), "{text}");
    }
    Ok(())
}

#[test]
fn the_function_that_creates_the_state_needs_no_parameter_for_it() -> Result {
    let text = r#"
        declare ptr @attach()
        declare ptr addrspace(10) @make(ptr)
        declare void @use(ptr addrspace(10))
        define internal void @work(ptr "gc-thread" %thread) {
          %object = call ptr addrspace(10) @make(ptr %thread)
          call void @use(ptr addrspace(10) %object)
          ret void
        }
        define void @start() {
          %thread = call ptr @attach()
          call void @work(ptr %thread)
          ret void
        }"#;
    assert!(lower_text(collector(), LowerGc::default().checked(), text)?.contains(FRAME));
    Ok(())
}

#[test]
fn a_handler_without_roots_still_drops_the_frames_that_were_unwound() -> Result {
    let text = r#"
        declare i32 @personality(...)
        declare void @work()
        define void @guard(ptr "gc-thread" %thread) personality ptr @personality {
          invoke void @work() to label %done unwind label %handler
        handler:
          %error = landingpad { ptr, i32 } catch ptr null
          call void @work()
          ret void
        done:
          ret void
        }"#;
    for lowering in both_lowerings() {
        let lowered = lower_text(Collector::new("allocate", ThreadState::Argument), lowering, text)?;
        let handler = &lowered[lowered.find("landingpad").unwrap()..];
        assert!(handler[..handler.find("@work").unwrap()].contains(", ptr %thread"), "{lowered}");
    }
    Ok(())
}

#[test]
fn the_one_call_also_lowers_for_julias_runtime() -> Result {
    let text = r#"
        target triple = "x86_64-unknown-linux-gnu"
        declare ptr addrspace(10) @make()
        define ptr addrspace(10) @first_of_two() {
          %first = call ptr addrspace(10) @make()
          %second = call ptr addrspace(10) @make()
          ret ptr addrspace(10) %first
        }"#;
    let context = Context::create();
    let module = juliair_core::parse_module(&context, text, "test")?;
    LowerGc::default().checked().run(&Runtime::julia("1.12")?, &module)?;
    let lowered = module.to_string();
    assert!(
        lowered.contains(FRAME) && lowered.contains("jl_get_pgcstack") && !lowered.contains("addrspace"),
        "{lowered}"
    );
    Ok(())
}
