use super::*;

/// `%a` and `%b` are live across `@collect`, and `%pair` is an alloca of three slots.
const LOWERED: &str = r#"
@table = global i32 1

define void @f(i1 %flag) #0 {
top:
  %frame = call ptr @julia.new_gc_frame(i32 5)
  %pair = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)
  call void @julia.push_gc_frame(ptr %frame, i32 5)
  %a = call nonnull ptr addrspace(10) @make(ptr %pair), !dbg !0
  %s0 = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 3)
  store ptr addrspace(10) %a, ptr %s0, align 8
  %b = call ptr addrspace(10) @make(ptr null), !note !2
  %inside = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %unrelated = add i64 1, 2
  br label %loop

loop:                                             ; preds = %loop, %top
  %s1 = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 4)
  store ptr addrspace(10) %b, ptr %s1, align 8
  call void @collect()
  br i1 %flag, label %loop, label %done

done:                                             ; preds = %loop
  %field = load i64, ptr addrspace(11) %inside, align 8
  %s2 = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 3)
  store ptr addrspace(10) null, ptr %s2, align 8
  call void @use(ptr addrspace(10) %b)
  ret void
}

declare void @collect() #1

attributes #0 = { noinline }
attributes #1 = { nounwind }

!0 = !DILocation(line: 1, scope: !1)
!1 = distinct !{!1, !"scope; #1 %a"}
!2 = !{i64 8}
"#;

fn kind_of(theirs: &str, ours: &str, freedom: Freedom) -> Kind {
    let (theirs, ours) = (Module::parse(theirs), Module::parse(ours));

    difference(
        Side { module: &theirs, function: &theirs.functions[0], freedom },
        Side { module: &ours, function: &ours.functions[0], freedom },
    )
}

fn after(edits: &[(&str, &str)]) -> Kind {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    };
    kind_of(LOWERED, &edits.iter().fold(LOWERED.to_owned(), edit), Freedom::Slots)
}

const ROOT_A: &str = "  store ptr addrspace(10) %a, ptr %s0, align 8\n";
const CLEAR_A: &str = "  store ptr addrspace(10) null, ptr %s2, align 8\n";

#[test]
fn names_and_numberings_are_free() {
    assert_eq!(after(&[("%b", "%\"b; @c\""), ("loop", "7"), ("%flag", "%0")]), Kind::Equal);
    assert_eq!(after(&[("#0", "#9"), ("!2", "!77")]), Kind::Equal);
}

#[test]
fn slot_assignment_and_clears_are_free() {
    assert_eq!(after(&[("i32 3)", "i32 9)"), ("i32 4)", "i32 3)"), ("i32 9)", "i32 4)")]), Kind::Equal);
    assert_eq!(after(&[("i32 5)", "i32 8)"), ("i32 0)", "i32 5)")]), Kind::Equal);
    assert_eq!(after(&[(CLEAR_A, "")]), Kind::Equal);
}

#[test]
fn slots_are_not_free_for_other_passes() {
    assert_eq!(kind_of(LOWERED, &LOWERED.replace(CLEAR_A, ""), Freedom::Names), Kind::Instructions);
}

#[test]
fn a_live_root_that_is_missing_overwritten_or_cleared_is_lost() {
    assert_eq!(after(&[(ROOT_A, "")]), Kind::LostRoot);
    assert_eq!(after(&[("i32 4)", "i32 3)")]), Kind::LostRoot);
    assert_eq!(
        after(&[(
            "%s2 = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 3",
            "%s2 = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 4"
        )]),
        Kind::LostRoot
    );
    let clear_on_the_way_round = "  store ptr addrspace(10) null, ptr %s0, align 8\n  br i1";
    assert_eq!(after(&[("  br i1", clear_on_the_way_round)]), Kind::LostRoot);
    assert_eq!(
        after(&[
            (ROOT_A, ""),
            ("  %unrelated = add i64 1, 2\n", ""),
            ("top:\n", "top:\n  %unrelated = add i64 1, 2\n")
        ]),
        Kind::LostRoot
    );
}

#[test]
fn slots_must_fit_the_frame_and_leave_allocas_alone() {
    assert_eq!(after(&[("i32 5)", "i32 4)")]), Kind::BrokenFrame);
    assert_eq!(after(&[("%frame, i32 5)", "%frame, i32 6)")]), Kind::BrokenFrame);
    assert_eq!(after(&[("i32 4)", "i32 0)")]), Kind::BrokenFrame);
    assert_eq!(after(&[("i32 4)", "i32 2)")]), Kind::BrokenFrame);
}

#[test]
fn other_differences_are_told_apart() {
    assert_eq!(after(&[("nounwind", "cold")]), Kind::Declarations);
    assert_eq!(after(&[("line: 1", "line: 2")]), Kind::DebugInfo);
    assert_eq!(after(&[("scope; #1", "scope; #2")]), Kind::DebugInfo);
    assert_eq!(after(&[("i64 8}", "i64 16}")]), Kind::Metadata);
    assert_eq!(after(&[("nonnull ", "")]), Kind::Attributes);
    assert_eq!(after(&[("noinline", "cold")]), Kind::Attributes);
    assert_eq!(after(&[("  br label", &format!("{ROOT_A}  br label"))]), Kind::RootStores);
    let moved = "  %unrelated = add i64 1, 2\n";
    assert_eq!(after(&[(moved, ""), ("top:\n", &format!("top:\n{moved}"))]), Kind::Order);
    assert_eq!(after(&[("i64 1, 2", "i64 2, 1")]), Kind::Instructions);
    assert_eq!(after(&[("@use(ptr addrspace(10) %b", "@use(ptr addrspace(10) %a")]), Kind::Instructions);
}

#[test]
fn only_the_getter_s_address_is_free_and_only_for_ptls() {
    let function = |call: &str| format!("define void @f() {{\n  %stack = call ptr {call}\n  ret void\n}}\n");
    let theirs = function("inttoptr (i64 4096 to ptr)()");
    assert_eq!(kind_of(&theirs, &function("@jl_get_pgcstack()"), Freedom::Getter), Kind::Equal);
    assert_eq!(kind_of(&theirs, &function("inttoptr (i64 8192 to ptr)()"), Freedom::Getter), Kind::Equal);
    assert_eq!(kind_of(&theirs, &function("@julia.get_pgcstack()"), Freedom::Getter), Kind::Instructions);
    assert_eq!(kind_of(&theirs, &function("inttoptr (i64 8192 to ptr)()"), Freedom::Names), Kind::Instructions);
}
