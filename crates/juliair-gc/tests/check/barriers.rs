//! Write barriers, expanded or kept.

use juliair_core::dialect::GcBarrier;
use juliair_gc::Runtime;

use crate::support::*;

const LOST: &str = "write barrier is lost";

const EXPANDED: &str = "
    define void @f(T %parent, T %a, T %b) {
    top:
    - call void (T, ...) @julia.write_barrier(T %parent, T %a, T %b)
    + %pa = getelementptr i64, T %parent, i64 -1
    + %pt = load i64, T %pa
    + %bits = and i64 %pt, 3
    + %old = icmp eq i64 %bits, 3
    + br i1 %old, label %children, label %rest
    + children:
    + %aa = getelementptr i64, T %a, i64 -1
    + %at = load i64, T %aa
    + %am = and i64 %at, 1
    + %ay = icmp eq i64 %am, 0
    + %ba = getelementptr i64, T %b, i64 -1
    + %bt = load i64, T %ba
    + %bm = and i64 %bt, 1
    + %by = icmp eq i64 %bm, 0
    + %any = or i1 %ay, %by
    + br i1 %any, label %queue, label %rest
    + queue:
    ! call void @julia.queue_gc_root(T %parent)
    + br label %rest
    + rest:
      call void @collect()
      ret void
    }";

#[test]
fn an_expansion_queues_the_parent_for_each_young_child() {
    accepts(EXPANDED);
    let faults = [
        ("or i1 %ay, %by", "and i1 %ay, %by"),
        ("or i1 %ay, %by", "or i1 %ay, %ay"),
        ("icmp eq i64 %bits, 3", "icmp ne i64 %bits, 3"),
        ("queue_gc_root(T %parent)", "queue_gc_root(T %a)"),
        ("T %b, i64 -1", "T %b, i64 1"),
        ("icmp eq i64 %bits, 3", "icmp eq i64 %pt, 3"),
        ("icmp eq i64 %am, 0", "icmp eq i64 %at, 0"),
        ("and i64 %pt, 3", "and i64 %pt, 7"),
        ("and i64 %at, 1", "and i64 %at, 3"),
    ];
    for (right, wrong) in faults {
        rejects(&EXPANDED.replace(right, wrong), LOST);
    }
}

#[test]
fn a_barrier_does_not_cross_a_safepoint() {
    let barrier = "call void (T, ...) @julia.object_write_barrier(T %parent, T %child)";
    let with = |lines: &str| format!("define void @f(T %parent, T %child) {{\n{lines}\nret void\n}}");
    accepts_in("1.14", &with(&format!("- {barrier}\n! {barrier}\ncall void @collect()")));
    rejects_in("1.14", &with(&format!("- {barrier}\ncall void @collect()\n+ {barrier}")), LOST);
}

#[test]
fn permanent_children_and_the_parent_itself_need_no_barrier() {
    let with = |child: &str| {
        format!(
            "define void @f(T %parent, T %argument) {{
               %constant = load T, ptr @constant
               %raw = load ptr, ptr @variable
               %cast = addrspacecast ptr %raw to T
             - call void (T, ...) @julia.object_write_barrier(T %parent, T {child})
               ret void
             }}"
        )
    };
    let stock = Runtime::julia("1.14").unwrap();
    let snapshot = Runtime::new(stock.dialect().with_gc_barrier(GcBarrier::Snapshot));
    for child in ["null", "%constant", "%parent"] {
        accepts_in("1.14", &with(child));
        assert!(verdict(&snapshot, &with(child), None).unwrap().message().contains(LOST));
    }
    for child in ["%argument", "%cast"] {
        rejects_in("1.14", &with(child), LOST);
    }
}

#[test]
fn a_parent_is_young_until_the_next_safepoint() {
    let with = |between: &str| {
        format!(
            "define void @f(ptr %task, T %child) {{
             - %parent = call T @julia.gc_alloc_obj(ptr %task, i64 8, T null)
             + %parent = call T @julia.gc_alloc_bytes(ptr %task, i64 8, i64 0)
               {between}
             - call void (T, ...) @julia.object_write_barrier(T %parent, T %child)
               ret void
             }}"
        )
    };
    accepts_in("1.14", &with("call void @pure(T %parent)"));
    rejects_in("1.14", &with("call void @collect()"), LOST);
}

#[test]
fn a_barrier_does_not_move_to_another_branch() {
    let barrier = "call void (T, ...) @julia.object_write_barrier(T %parent, T %child)";
    for (left, right) in [('+', '-'), ('-', '+')] {
        let text = format!(
            "define void @f(T %parent, T %child, i1 %c) {{
            top:
              br i1 %c, label %left, label %right
            left:
            {left} {barrier}
              ret void
            right:
            {right} {barrier}
              ret void
            }}"
        );
        rejects_in("1.14", &text, LOST);
    }
}
