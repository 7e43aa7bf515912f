//! Long chains, which a recursive walk would not survive on a test's stack.

use std::fmt::Write;

use juliair_gc::LateLowerGcFrame;

use crate::support::try_lower;

const LENGTH: usize = 20_000;

#[test]
fn a_chain_of_phis_and_offsets_needs_one_slot() {
    let mut text = String::from("define void @f() {\nb0:\n%a = call T @make()\n%q0 = addrspacecast T %a to D\n");
    for (last, next) in (0..LENGTH).zip(1..) {
        writeln!(text, "br label %b{next}\nb{next}:\n%p{next} = phi D [ %q{last}, %b{last} ]").unwrap();
        writeln!(text, "%q{next} = getelementptr i8, D %p{next}, i64 1\ncall void @read(D %q{next})").unwrap();
    }
    text.push_str("ret void\n}");
    for pass in [LateLowerGcFrame::default(), LateLowerGcFrame::default().tuned()] {
        try_lower("1.12", pass, &text).unwrap().has("new_gc_frame(i32 1)");
    }
}

#[test]
fn objects_that_are_all_live_at_once_are_each_stored_once() {
    let mut text = String::from("define void @f() {\n");
    (0..LENGTH).for_each(|index| writeln!(text, "%a{index} = call T @make()").unwrap());
    (0..LENGTH).for_each(|index| writeln!(text, "call void @use(T %a{index})").unwrap());
    text.push_str("ret void\n}");
    let lowered = try_lower("1.12", LateLowerGcFrame::default(), &text).unwrap();
    lowered.has(&format!("new_gc_frame(i32 {LENGTH})"));
    assert_eq!(lowered.0.matches("store T %a").count(), LENGTH);
}
