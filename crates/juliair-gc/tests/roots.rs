//! Late lowering of long chains, which a recursive walk would not survive on a test's stack.

use std::fmt::Write;

use juliair_gc::{LateLowerGcFrame, PassManager, Runtime};
use test_support::{IrText, run, shorten, spell};

const LENGTH: usize = 20_000;

fn lower(pass: LateLowerGcFrame, function: &str) -> String {
    let source = format!(
        "target triple = \"x86_64-unknown-linux-gnu\"
        declare T @make()
        declare void @use(T)
        declare void @read(D)
        {function}"
    );
    shorten(&run(&PassManager::new(&Runtime::julia("1.12").unwrap()).add(pass), &spell(&source)).unwrap())
}

#[test]
fn a_chain_of_phis_and_offsets_needs_one_slot() {
    let mut text = String::from("define void @f() {\nb0:\n%a = call T @make()\n%q0 = addrspacecast T %a to D\n");
    for (last, next) in (0..LENGTH).zip(1..) {
        writeln!(text, "br label %b{next}\nb{next}:\n%p{next} = phi D [ %q{last}, %b{last} ]").unwrap();
        writeln!(text, "%q{next} = getelementptr i8, D %p{next}, i64 1\ncall void @read(D %q{next})").unwrap();
    }
    text.push_str("ret void\n}");
    for pass in [LateLowerGcFrame::default(), LateLowerGcFrame::default().tuned()] {
        lower(pass, &text).has("new_gc_frame(i32 1)");
    }
}

#[test]
fn objects_that_are_all_live_at_once_are_each_stored_once() {
    let mut text = String::from("define void @f() {\n");
    (0..LENGTH).for_each(|index| writeln!(text, "%a{index} = call T @make()").unwrap());
    (0..LENGTH).for_each(|index| writeln!(text, "call void @use(T %a{index})").unwrap());
    text.push_str("ret void\n}");
    let lowered = lower(LateLowerGcFrame::default(), &text);
    lowered.has(&format!("new_gc_frame(i32 {LENGTH})")).has_times(LENGTH, "store T %a");
}
