//! `--explain`, `--deny-allocations` and `--dot-roots`.

mod call;
mod gate;

use std::fs;

const DECLARATIONS: &str = r#"
    target triple = "x86_64-unknown-linux-gnu"
    @"+Main.Point#1" = external global ptr addrspace(10)
    @"+Core.Box#2" = external global ptr addrspace(10)
    @jlplt_ijl_alloc_string_5_got = external global ptr
    declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
    declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
    declare ptr @julia.pointer_from_objref(ptr addrspace(11))
    declare ptr addrspace(10) @ijl_apply_generic(ptr addrspace(10), ptr, i32)
    declare ptr addrspace(10) @ijl_box_int64(i64)
    declare ptr addrspace(10) @ijl_box_int8(i8)
    declare void @ijl_throw(ptr addrspace(10))
    declare void @j_pushNOT._2(ptr addrspace(10))
    declare void @j_collect_3(ptr)
    !llvm.module.flags = !{!0}
    !llvm.dbg.cu = !{!1}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !2, emissionKind: FullDebug)
    !2 = !DIFile(filename: "a.jl", directory: ".")
    !3 = distinct !DISubprogram(name: "f", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
    !4 = distinct !DISubprogram(name: "g", file: !DIFile(filename: "base.jl", directory: "."), type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
    !7 = !DILocation(line: 99, scope: !4, inlinedAt: !DILocation(line: 7, scope: !3))
    !5 = distinct !DISubprogram(name: "Box;", file: !DIFile(filename: "boot.jl", directory: "."), type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
    !6 = !DILocation(line: 390, scope: !5, inlinedAt: !DILocation(line: 7, scope: !3))
    !8 = !DILocation(line: 8, scope: !3)
    define void @julia_idle_9() { ret void }
"#;

/// A module whose `f` has this body, in which `NEW` stands for the allocation of a `Point`.
fn module(body: &str) -> String {
    let new = "call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type), !dbg !7";
    format!(
        r#"{DECLARATIONS}
        define ptr addrspace(10) @julia_f_1(ptr %task, i64 %n, i1 %c, ptr addrspace(10) %other) !dbg !3 {{
          %type = load ptr addrspace(10), ptr @"+Main.Point#1"
          {}
        }}"#,
        body.replace("NEW", new)
    )
}

fn jlopt(flags: &[&str], body: &str) -> Result<String, jlopt::Error> {
    let mut printed = Vec::new();
    jlopt::run(["--julia=1.12"].iter().chain(flags), module(body).as_bytes(), &mut printed, Vec::new())?;
    Ok(String::from_utf8(printed).unwrap())
}

const LOWER: &str = "-passes=jl-late-lower-gc-frame";
const PASSED: &str = "%p = NEW  call void @j_pushNOT._2(ptr addrspace(10) %p), !dbg !8  ret ptr addrspace(10) null";
const UNUSED: &str = "%p = NEW  ret ptr addrspace(10) null";

#[test]
fn each_function_is_listed_with_its_own_lines_and_its_frame() {
    let expected = "julia_idle_9: no allocations, no GC frame\n\
                    julia_f_1: 1 allocation and 1 call that may allocate, a GC frame of 1 slot\n  \
                    a.jl:7: `Point` of 16 bytes: it is passed to `push!`, which was not inlined (a.jl:8)\n  \
                    a.jl:8: call of `push!`: it is only declared, so it may allocate\n";
    assert_eq!(jlopt(&["--explain"], PASSED).unwrap(), expected);
}

#[test]
fn each_cause_has_its_words() {
    let cases = [
        ("%p = NEW  ret ptr addrspace(10) %p", "`Point` of 16 bytes: it is returned"),
        ("%p = NEW  call void @ijl_throw(ptr addrspace(10) %p)  unreachable", "only on the way to an error: it is thrown"),
        (
            "%p = NEW  %q = NEW  store ptr addrspace(10) %p, ptr addrspace(10) %q  ret ptr addrspace(10) %q",
            "it is stored in a new `Point`, which is on the heap",
        ),
        (
            "%p = NEW  %q = select i1 %c, ptr addrspace(10) %p, ptr addrspace(10) %other  ret ptr addrspace(10) %q",
            "it is returned",
        ),
        (
            "%p = NEW  %q = select i1 %c, ptr addrspace(10) %p, ptr addrspace(10) %other  ret ptr addrspace(10) null",
            "one of several values",
        ),
        (
            "%p = NEW  br i1 %c, label %fail, label %done
             fail: call void @ijl_throw(ptr addrspace(10) %p)  unreachable
             done: ret ptr addrspace(10) %p",
            "16 bytes: it is returned",
        ),
        (
            "%p = call ptr addrspace(10) @ijl_box_int64(i64 %n)
             %r = call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @ijl_apply_generic,
                    ptr addrspace(10) %other, ptr addrspace(10) %p)
             ret ptr addrspace(10) %r",
            "boxed `Int64`: it is an argument of a call whose method is chosen at run time",
        ),
        (
            "%f = load ptr, ptr @jlplt_ijl_alloc_string_5_got  %s = call ptr addrspace(10) %f(i64 %n)
             ret ptr addrspace(10) %s",
            "`String`: the runtime makes it, in `ijl_alloc_string`",
        ),
        (
            "%p = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 %n, ptr addrspace(10) %other)
             ret ptr addrspace(10) null",
            "object: its size is known only at run time",
        ),
        (
            "%p = NEW  store ptr addrspace(10) %other, ptr addrspace(10) %p
             %d = addrspacecast ptr addrspace(10) %p to ptr addrspace(11)
             %a = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)  ret ptr addrspace(10) null",
            "it holds references",
        ),
        ("%p = call ptr addrspace(10) inttoptr (i64 64 to ptr)()  ret ptr addrspace(10) %p", "called by its address"),
        (
            "%p = NEW  %union = insertvalue { ptr addrspace(10), i8 } { ptr addrspace(10) null, i8 -128 }, ptr addrspace(10) %p, 0
             %q = extractvalue { ptr addrspace(10), i8 } %union, 0  ret ptr addrspace(10) %q",
            "16 bytes: it is returned",
        ),
        (
            "%s = alloca ptr addrspace(10)  %p = NEW  store ptr addrspace(10) %p, ptr %s  call void @j_collect_3(ptr %s)
             ret ptr addrspace(10) null",
            "it is in a struct that is passed to `collect`",
        ),
        (
            r#"%s = alloca ptr addrspace(10)  %box = load ptr addrspace(10), ptr @"+Core.Box#2"
             %p = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %box)
             store ptr addrspace(10) %p, ptr %s  call void @j_collect_3(ptr %s)  ret ptr addrspace(10) null"#,
            "a closure captures and that may be assigned afterwards, and the closure is passed to `collect`",
        ),
        (
            "%p = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %other), !dbg !6
             ret ptr addrspace(10) %p",
            "a.jl:7: `Box` of 8 bytes: it holds a variable that a closure captures",
        ),
        (UNUSED, "`jl-alloc-opt` has not run"),
        (
            "%p = call ptr addrspace(10) @ijl_box_int8(i8 1)  ret ptr addrspace(10) %p
             dead: %q = NEW  ret ptr addrspace(10) %q",
            "julia_f_1: no allocations",
        ),
    ];
    for (body, words) in cases {
        let explained = jlopt(&["--explain", LOWER], body).unwrap();
        assert!(explained.contains(words), "no `{words}` in\n{explained}");
    }
}

#[test]
fn denying_fails_only_for_a_matching_function_that_still_allocates() {
    assert_eq!(jlopt(&["--deny-allocations=^julia_f_"], UNUSED).unwrap(), "");
    assert_eq!(jlopt(&["--deny-allocations=idle"], PASSED).unwrap(), "");

    let output = tempfile::NamedTempFile::new().unwrap();
    fs::write(&output, "before").unwrap();
    let error = jlopt(&["--deny-allocations=^julia_", "-o", output.path().to_str().unwrap()], PASSED).unwrap_err();
    let message = error.to_string();
    assert!(error.exit_code() == 1 && message.contains("a.jl:7: `Point`") && !message.contains("idle"), "{message}");
    assert_eq!(fs::read_to_string(&output).unwrap(), "before");
}

#[test]
fn a_question_that_nothing_would_answer_is_an_error() {
    for flag in ["--deny-allocations=misspelt", "--dot-roots=misspelt"] {
        assert!(jlopt(&[flag], UNUSED).unwrap_err().to_string().contains("fits no function"));
        assert_eq!(jlopt(&[flag, "-passes=julia<no_lower_intrinsics>"], UNUSED).unwrap_err().exit_code(), 2);
    }
    assert_eq!(jlopt(&["--deny-allocations=("], UNUSED).unwrap_err().exit_code(), 2);
}

#[test]
fn the_graph_shows_the_slots_that_lowering_uses() {
    let body = r#"%"a\22b" = NEW  %q = NEW  br label %next
        next: call void @j_pushNOT._2(ptr addrspace(10) %q), !dbg !8  ret ptr addrspace(10) %"a\22b""#;
    let graph = jlopt(&["--dot-roots=f", LOWER], body).unwrap();
    let at_call = r#"next:\lsafepoint: push! at a.jl:8\l  live: %a\"b, %q\l  slots: ["#;
    assert!(graph.starts_with("digraph {") && graph.contains(at_call) && graph.contains("b0 -> b1"), "{graph}");
    let (_, slot) = graph.split_once("] %q").unwrap().0.rsplit_once('[').unwrap();
    let store = format!("store ptr addrspace(10) %q, ptr %gc_slot_addr_{slot}");
    assert!(jlopt(&["-S", LOWER], body).unwrap().contains(&store));
}

#[test]
fn the_report_has_the_remarks_as_fields() {
    let file = tempfile::NamedTempFile::new().unwrap();
    jlopt(&["-S", LOWER, "--report-remarks=gc-explain", "--report", file.path().to_str().unwrap()], PASSED).unwrap();
    let report: serde_json::Value = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    let remark = &report["remarks"][1];
    assert_eq!([&remark["kind"], &remark["location"]], ["missed", "base.jl:99, inlined at a.jl:7"]);
    assert_eq!([&remark["fields"]["Bytes"], &remark["fields"]["UseLine"]], ["16", "a.jl:8"]);
}
