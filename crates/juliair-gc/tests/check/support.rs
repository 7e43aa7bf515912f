//! A notation for a function together with its lowering.
//!
//! A line that starts with `-` is in the function only before lowering, and one with `+` only after.
//! So is one with `!`, and the checker must reject the lowering without it. Beside the shorthands of
//! [`spell`], `frame N`, `root SLOT VALUE` and `pop` stand for the calls that handle the frame.

use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{Error, ErrorKind, Runtime, check_roots};
use test_support::spell;

const DECLARATIONS: &str = r#"
@constant = external constant T
@variable = external global T
declare T @make()
declare { T, i8 } @make_pair()
declare void @use(T)
declare void @use_rooted(C)
declare void @read(ptr)
declare void @collect()
declare void @pure(T) memory(read)
declare i32 @setjmp(ptr) returns_twice
declare i32 @personality(...)
declare T @generic(T, ptr, i32)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare T @julia.call(ptr, T, ...)
declare T @julia.typeof(T)
declare L @julia.gc_loaded(T, ptr)
declare ptr @julia.pointer_from_objref(D)
declare T @julia.gc_alloc_obj(ptr, i64, T)
declare T @julia.gc_alloc_bytes(ptr, i64, i64)
declare void @julia.safepoint(ptr)
declare void @julia.write_barrier(T, ...)
declare void @julia.object_write_barrier(T, ...)
declare void @julia.queue_gc_root(T)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare ptr @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(ptr, i32)
declare ptr @julia.get_gc_frame_slot(ptr, i32)
declare void @julia.pop_gc_frame(ptr)
!0 = !{!"jtbaa"}
!1 = !{!"jtbaa_immut", !0, i64 0}
!2 = !{!1, !1, i64 0}
!3 = !{!"jnoalias"}
!4 = !{!"jnoalias_immutdata", !3}
!5 = !{!4}
"#;

fn expand(number: usize, line: &str) -> String {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["frame", count] => format!(
            "%frame = call ptr @julia.new_gc_frame(i32 {count})\ncall void @julia.push_gc_frame(ptr %frame, i32 {count})"
        ),
        ["root", slot, value] => format!(
            "%slot{number} = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 {slot})\nstore T {value}, ptr %slot{number}"
        ),
        ["pop"] => "call void @julia.pop_gc_frame(ptr %frame)".to_owned(),
        _ => line.to_owned(),
    }
}

fn module(text: &str, marks: &[char], without: Option<usize>) -> String {
    let lines = text.lines().map(str::trim).enumerate().filter(|(number, _)| Some(*number) != without);
    let lines = lines.filter_map(|(number, line)| match line.strip_prefix(['-', '+', '!']) {
        Some(rest) => line.starts_with(marks).then(|| expand(number, rest.trim())),
        None => Some(line.to_owned()),
    });
    spell(&(lines.collect::<Vec<_>>().join("\n") + DECLARATIONS))
}

pub fn before_lowering(text: &str) -> String {
    module(text, &['-'], None)
}

pub fn verdict(runtime: &Runtime, text: &str, without: Option<usize>) -> Option<Error> {
    let context = Context::create();
    let before = parse_module(&context, before_lowering(text), "before").unwrap();
    let after = parse_module(&context, module(text, &['+', '!'], without), "after").unwrap();
    let report = check_roots(&before, &after, runtime);
    assert_eq!(report.functions(), 1);
    report.errors().first().cloned()
}

#[track_caller]
pub fn accepts_in(version: &str, text: &str) {
    let runtime = Runtime::julia(version).unwrap();
    assert_eq!(verdict(&runtime, text, None), None);
    for (number, line) in text.lines().enumerate().filter(|(_, line)| line.trim().starts_with('!')) {
        let kind = verdict(&runtime, text, Some(number)).map(|error| error.kind());
        assert_eq!(kind, Some(ErrorKind::Rooting), "without line {number}: {line}");
    }
}

#[track_caller]
pub fn accepts(text: &str) {
    accepts_in("1.12", text);
}

#[track_caller]
pub fn rejects_in(version: &str, text: &str, reason: &str) -> Error {
    let error = verdict(&Runtime::julia(version).unwrap(), text, None).expect("the lowering was accepted");
    assert!(error.message().contains(reason), "{error}");
    error
}

#[track_caller]
pub fn rejects(text: &str, reason: &str) -> Error {
    rejects_in("1.12", text, reason)
}

pub const UNROOTED: &str = "not rooted at a safepoint";
