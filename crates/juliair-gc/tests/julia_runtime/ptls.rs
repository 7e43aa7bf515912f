use juliair_gc::ErrorKind;
use juliair_gc::inkwell::context::Context;
use test_support::IrText;

use crate::{LINUX, execute, lowered, run};

const GETTER: &str = "
    declare ptr @julia.get_pgcstack()
    define ptr @f() {
      %stack = call ptr @julia.get_pgcstack()
      ret ptr %stack
    }";

fn lower(julia: &str, options: &str, triple: &str, source: &str) -> Result<String, juliair_gc::Error> {
    run(julia, &format!("jl-lower-ptls<{options}>"), &format!("target triple = \"{triple}\" {source}"))
}

#[test]
fn each_target_reads_its_own_thread_pointer() {
    let targets =
        [("i686-linux", "%gs:0"), ("aarch64-linux", "tpidr_el0"), ("armv7-linux", "c13"), ("riscv64-linux", ", tp")];
    for (triple, register) in targets {
        lower("1.12", "imaging;tls-elf-support=yes", triple, GETTER).unwrap().has(register);
    }
    let darwin = lower("1.12", "imaging", "arm64-apple-darwin", GETTER).unwrap();
    darwin.has_in_order(&["%2 = load i64, ptr @jl_pgcstack_key_slot", "call ptr %1(i64 %2)"]);
    assert_eq!(lower("1.12", "imaging", "aarch64-linux", GETTER).unwrap_err().kind(), ErrorKind::Runtime);
    assert_eq!(lower("1.12", "tls-offset=8", "powerpc64le-linux", GETTER).unwrap_err().kind(), ErrorKind::LowerPtls);
}

#[test]
fn only_elf_targets_read_the_thread_pointer_of_elf() {
    let triples = ["arm64-apple-darwin24.0.0", "aarch64-apple-tvos", "x86_64-apple-macosx", "x86_64-w64-mingw32"];
    for (triple, julia) in triples.iter().flat_map(|triple| ["1.12", "1.14", "1.15"].map(|julia| (triple, julia))) {
        for options in ["tls-offset=2144;tls-elf-support=yes", "imaging;tls-elf-support=yes"] {
            let output = lower(julia, options, triple, GETTER).unwrap();
            let reads_keys = julia == "1.14" && options.contains("offset") && triple.starts_with('a');
            let expected: &[&str] =
                if reads_keys { &["tpidrro_el0", "and $0, $0, #-8", "i64 2144"] } else { &["pgcstack"] };
            output.has_in_order(expected);
            assert_eq!(output.contains(" asm "), reads_keys, "{output}");
        }
    }
}

/// `@test` enters Julia on a thread with or without a task, and returns its GC state inside and
/// afterwards as two digits. A task's GC stack is at 0, and its thread at 8.
const ENTRY_FROM_C: &str = "
    declare ptr @julia.get_pgcstack_or_new()
    @page = global i64 0
    @thread = global { ptr, i8 } { ptr @page, i8 0 }
    @task = global { ptr, ptr } { ptr null, ptr @thread }
    @current = global ptr null
    define ptr @ijl_get_pgcstack() {
      %stack = load ptr, ptr @current
      ret ptr %stack
    }
    define ptr @ijl_autoinit_and_adopt_thread() {
      store i8 0, ptr getelementptr (i8, ptr @thread, i64 8)
      ret ptr @task
    }
    define i8 @callback() {
      %stack = call ptr @julia.get_pgcstack_or_new()
      %again = call ptr @julia.get_pgcstack_or_new()
      store ptr %again, ptr %stack
      %inside = load i8, ptr getelementptr (i8, ptr @thread, i64 8)
      ret i8 %inside
    }
    define i64 @test(i64 %has_task, i64 %state, i64 %unused) {
      %is_known = trunc i64 %has_task to i1
      %current = select i1 %is_known, ptr @task, ptr null
      store ptr %current, ptr @current
      store i64 %state, ptr getelementptr (i8, ptr @thread, i64 8)
      %inside = call i8 @callback()
      %after = load i8, ptr getelementptr (i8, ptr @thread, i64 8)
      %tens = mul i8 %inside, 10
      %digits = add i8 %tens, %after
      %result = zext i8 %digits to i64
      ret i64 %result
    }";

#[test]
fn code_that_c_calls_runs_unsafe_and_gives_the_state_back() {
    let pass = "jl-lower-ptls<task-gcstack=0;task-ptls=8;tls-safepoint=0;tls-gc-state=8>";
    let context = Context::create();
    execute(&lowered(&context, "1.12", pass, ENTRY_FROM_C).unwrap(), |test| {
        assert_eq!([test(1, 0, 0), test(1, 2, 0), test(1, 1, 0), test(0, 1, 0)], [0, 2, 1, 2]);
    });
}

#[test]
fn bad_input_is_refused_before_anything_changes() {
    let adopting = |body: &str| format!("declare ptr @julia.get_pgcstack_or_new() define ptr @g() {{ {body} }}");
    let additions = [
        "@address = global ptr @julia.get_pgcstack".to_owned(),
        "@jl_tls_offset = external thread_local global i64".to_owned(),
        "declare void @jl_pgcstack_func_slot()".to_owned(),
        adopting("%s = call ptr @julia.get_pgcstack_or_new() ret ptr %s")
            + "declare void @ijl_autoinit_and_adopt_thread()",
        adopting(
            "br i1 undef, label %a, label %b  a: %s = call ptr @julia.get_pgcstack_or_new() ret ptr %s  b: ret ptr null",
        ),
        adopting(
            "%s = call ptr @julia.get_pgcstack_or_new() store i8 0, ptr %s  %r = musttail call ptr @f() ret ptr %r",
        ),
    ];
    for addition in additions {
        let error = run("1.12", "jl-lower-ptls<imaging>", &format!("{LINUX}{GETTER}{addition}")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LowerPtls, "{addition}");
    }
}
