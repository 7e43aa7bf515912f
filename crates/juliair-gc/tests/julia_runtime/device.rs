use juliair_core::dialect::{Intrinsic, Version};
use juliair_gc::{Error, ErrorKind};

use crate::{assert_in_order, run};

const DECLARATIONS: &str = "
    declare ptr @julia.get_pgcstack()
    declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
    declare void @julia.write_barrier(ptr addrspace(10), ...)
    declare ptr addrspace(10) @julia.typeof(ptr addrspace(10))
    declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
    declare ptr addrspace(10) @ijl_apply_generic(ptr addrspace(10), ptr, i32)
    declare token @llvm.julia.gc_preserve_begin(...)
    declare void @llvm.julia.gc_preserve_end(token)
    declare void @device_library()
";

fn messages(error: &Error) -> Vec<&str> {
    assert_eq!(error.kind(), ErrorKind::UnsupportedInput);
    error.findings().iter().map(|finding| finding.message()).collect()
}

#[test]
fn cleanup_rewrites_without_a_frame() {
    let source = format!(
        "{DECLARATIONS} define ptr addrspace(10) @f(ptr addrspace(10) %x) {{
          %token = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %x)
          %y = call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @ijl_apply_generic, ptr addrspace(10) %x, ptr addrspace(10) %x)
          call void @device_library() [ \"jl_roots\"(ptr addrspace(10) %y), \"theirs\"() ]
          %field = load i64, ptr addrspace(10) %y, !invariant.load !{{}}
          call void @llvm.julia.gc_preserve_end(token %token)
          ret ptr addrspace(10) %y
        }}"
    );
    let output = run("1.12", "jl-late-gc-cleanup", &source).unwrap();
    assert_in_order(
        &output,
        &["@ijl_apply_generic(ptr addrspace(10) %x, ptr %jlcallframe, i32 1)", "[ \"theirs\"() ]"],
    );
    for gone in ["gc_frame", "%token", "jl_roots", "invariant.load"] {
        assert!(!output.contains(gone), "{gone} in {output}");
    }
}

#[test]
fn cleanup_lists_all_that_needs_the_collector() {
    let source = format!(
        "{DECLARATIONS} define void @f(ptr \"gcstack\" %stack) {{
          %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %stack, i64 8, ptr addrspace(10) null)
          call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %new, ptr addrspace(10) %new)
          %type = call ptr addrspace(10) @julia.typeof(ptr addrspace(10) %new)
          call void @device_library() [ \"gc-transition\"() ]
          ret void
        }}"
    );
    let expected = [
        "it uses the task's GC stack",
        "it allocates an object",
        "it stores a reference into an object",
        "it reads the type of an object",
        "it switches the thread's GC state",
    ];
    assert_eq!(messages(&run("1.13", "jl-late-gc-cleanup", &source).unwrap_err()), expected);
}

#[test]
fn wrappers_and_unused_getters_are_dropped() {
    let source = format!(
        "{DECLARATIONS} define void @kernel() {{
          %stack = call ptr @julia.get_pgcstack()
          call void @device_library()
          ret void
        }}
        define void @jfptr_kernel() {{
          call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) null)
          ret void
        }}"
    );
    assert!(run("1.12", "jl-late-gc-cleanup", &source).is_err());
    let output = run("1.12", "jl-drop-runtime,jl-late-gc-cleanup", &source).unwrap();
    assert!(output.contains("call void @device_library") && !output.contains("%stack") && !output.contains("jfptr"));
}

#[test]
fn one_error_lists_what_every_function_needs_of_the_runtime() {
    let source = format!(
        "{DECLARATIONS}
        @global = external global ptr, !julia.constgv !{{}}
        @object.jit = private alias ptr, inttoptr (i64 4096 to ptr)
        @jl_world_counter = external global i64
        declare void @j_println_1()
        define void @first() {{
          %stack = call ptr @julia.get_pgcstack()
          call ptr addrspace(10) @julia.gc_alloc_obj(ptr %stack, i64 8, ptr addrspace(10) null)
          call void @j_println_1()
          ret void
        }}
        define void @second() {{
          load ptr, ptr @global
          load i64, ptr getelementptr inbounds (i8, ptr @object.jit, i64 8)
          load i64, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 8192 to ptr) to ptr addrspace(10))
          load i64, ptr @jl_world_counter
          ret void
        }}
        define ptr @third() {{
          %stack = call ptr @julia.get_pgcstack()
          ret ptr %stack
        }}"
    );
    let expected = [
        "`first` allocates an object",
        "`first` calls the method `j_println_1`, which is not in the module",
        "`second` refers to the Julia object `global`",
        "`second` refers to the Julia object `object.jit`",
        "`second` refers to a Julia object",
        "`second` uses `jl_world_counter` of the runtime",
        "`third` uses the task's GC stack",
    ];
    assert_eq!(messages(&run("1.12", "jl-drop-runtime", &source).unwrap_err()), expected);
}

#[test]
fn every_need_is_found_in_arguments_aggregates_and_tables() {
    let source = "
        @first = alias i8, ptr inttoptr (i64 4096 to ptr)
        @second = alias i8, ptr inttoptr (i64 8192 to ptr)
        @table = constant [2 x ptr] [ptr @ijl_throw, ptr @table]
        declare void @ijl_throw(ptr, ptr)
        define { ptr, i8 } @f() {
          call void @ijl_throw(ptr @first, ptr @second)
          %entry = load ptr, ptr @table
          ret { ptr, i8 } { ptr @first, i8 1 }
        }";
    let (throws, first) = ("`f` uses `ijl_throw` of the runtime", "`f` refers to the Julia object `first`");
    let error = run("1.12", "jl-drop-runtime", source).unwrap_err();
    assert_eq!(messages(&error), [throws, first, "`f` refers to the Julia object `second`", throws, first]);
}

const COUNTING: &str = "
    declare { i32, i32 } @julia.atomicmodify.i32.p1(ptr addrspace(1), ptr, i8, i8, ...)
    define internal i32 @plus(i32 %a, i32 %b) {
      %sum = add i32 %a, %b
      ret i32 %sum
    }
    define void @count(ptr addrspace(1) %counter) noinline optnone {
      call { i32, i32 } (ptr addrspace(1), ptr, i8, i8, ...) @julia.atomicmodify.i32.p1(ptr addrspace(1) align 4 %counter, ptr @plus, i8 2, i8 1, i32 1)
      ret void
    }";

#[test]
fn atomic_modifications_are_expanded() {
    for julia in ["1.13", "1.14", "1.15"] {
        let output = run(julia, "jl-drop-runtime,jl-late-gc-cleanup,globaldce", COUNTING).unwrap();
        assert_in_order(&output, &["atomicrmw add ptr addrspace(1) %counter, i32 1 monotonic"]);
        assert!(!output.contains("julia."), "{output}");
    }
    let later_mistake = COUNTING.split_once("define void @count").unwrap().1.replace("i8 2", "i8 3");
    let error = run("1.13", "jl-drop-runtime", &format!("{COUNTING} define void @wrong{later_mistake}")).unwrap_err();
    assert_eq!((error.kind(), error.function()), (ErrorKind::AtomicModify, Some("wrong")));
}

#[test]
fn every_intrinsic_is_lowered_or_refused() {
    let lowered = [
        (Intrinsic::PointerFromObjref, "ptr", "ptr addrspace(11)"),
        (Intrinsic::GcLoaded, "ptr addrspace(13)", "ptr addrspace(10), ptr"),
        (Intrinsic::GcPreserveBegin, "token", ""),
        (Intrinsic::GcPreserveEnd, "void", "token"),
        (Intrinsic::GcRootFlush, "void", ""),
        (Intrinsic::GetPgcstack, "ptr", ""),
        (Intrinsic::GetPgcstackOrNew, "ptr", ""),
    ];
    let route = |julia: &str, name: &str, result: &str, parameters: &str| {
        let value = |ty| if ty == "token" { "token none".to_owned() } else { format!("{ty} null") };
        let arguments: Vec<_> = parameters.split_terminator(", ").map(value).collect();
        let source = format!(
            "declare {result} @{name}({parameters})
            define void @f() {{ call {result} @{name}({})  ret void }}",
            arguments.join(", ")
        );
        run(julia, "jl-drop-runtime,jl-late-gc-cleanup,globaldce", &source)
    };
    let others = Intrinsic::ALL.iter().filter(|&&it| lowered.iter().all(|&(known, ..)| known != it));
    let unknown = ["julia.cpu.have_fma.f64", "julia.ptls_states", "llvm.julia.newer"];
    let refused: Vec<_> = others.map(|intrinsic| intrinsic.name()).chain(unknown).collect();
    for julia in Version::ALL.iter().map(Version::to_string) {
        for (intrinsic, result, parameters) in lowered {
            let output = route(&julia, intrinsic.name(), result, parameters).unwrap();
            assert!(!output.contains("julia."), "{output}");
        }
        for name in &refused {
            assert_eq!(messages(&route(&julia, name, "void", "").unwrap_err()).len(), 1, "{name}");
        }
    }
    assert_eq!(messages(&run("1.12", "jl-drop-runtime", COUNTING).unwrap_err()).len(), 1);
}
