use juliair_core::dialect::{Intrinsic, Version};
use juliair_gc::{Error, ErrorKind};

use crate::run;

fn messages(error: &Error) -> Vec<&str> {
    assert_eq!(error.kind(), ErrorKind::UnsupportedInput);
    error.findings().iter().map(|finding| finding.message()).collect()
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
fn every_intrinsic_is_lowered_or_refused() {
    let lowered = [
        (Intrinsic::PointerFromObjref, "ptr", "ptr addrspace(11)"),
        (Intrinsic::Typeof, "ptr addrspace(10)", "ptr addrspace(10)"),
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
