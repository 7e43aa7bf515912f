//! Lining two functions up.

use juliair_gc::ErrorKind;

use crate::support::*;

#[test]
fn values_without_names_are_matched_by_their_place() {
    accepts(
        "define void @f(ptr %0) {
         - %2 = alloca T
         - %3 = call T @make()
         - store T %3, ptr %2
         - %4 = load T, T %3, !tbaa !2
         - %5 = call T @julia.typeof(T %4)
         - call void @use(T %4)
         - call void @use(T %5)
         - call void @read(ptr %2)
         + frame 2
         + %2 = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 1)
         + %3 = call T @make()
         + store T %3, ptr %2
         + %4 = load T, T %3
         + %5 = load i64, T %4
         + %6 = inttoptr i64 %5 to ptr
         + %7 = addrspacecast ptr %6 to T
         ! root 0 %3
         + call void @use(T %4)
         + call void @use(T %7)
         + call void @read(ptr %2)
         ! pop
           ret void
         }",
    );
}

#[test]
fn functions_that_differ_otherwise_are_not_judged() {
    let changes = [
        ("- call void @collect()", "a call is missing"),
        ("+ call void @collect()", "this call is new"),
        ("- call void @use(T null)\n+ call void @pure(T null)", "this call is new"),
        ("- br label %next\n- next:", "a block is missing"),
        ("- %x = load T, ptr @variable\n- call void @use(T %x)\n+ call void @use(T null)", "`%x` is missing"),
    ];
    for (change, reason) in changes {
        let error = rejects(&format!("define void @f() {{\n{change}\nret void\n}}"), reason);
        assert_eq!(error.kind(), ErrorKind::UnsupportedInput);
    }
    rejects("- define void @f() { ret void }\n+ declare void @f()", "does not define");
}

#[test]
fn frames_that_cannot_be_followed_are_refused() {
    let slot = "%s = call ptr @julia.get_gc_frame_slot(ptr %frame, i32";
    let cases = [
        ("%second = call ptr @julia.new_gc_frame(i32 1)".to_owned(), "one frame"),
        (format!("{slot} 0)  store ptr %s, ptr @variable"), "cannot follow"),
        (format!("{slot} %n)"), "not a small constant"),
        ("call void @julia.pop_gc_frame()".to_owned(), "wrong types"),
    ];
    for (line, reason) in cases {
        rejects(&format!("define void @f(i32 %n) {{\n+ frame 1\n+ {line}\n+ pop\nret void\n}}"), reason);
    }
    rejects("define void @f([1000000000 x T] %huge) { ret void }", "at most 65536");
}
