//! Each `.ll` file here is lowered by every route and run on `collector.c`, which collects at every allocation and
//! poisons what it frees. `test(7)` must give the number on the file's line `; RESULT:`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target};

/// The passes before root placement, and whether its frames are tuned.
const ROUTES: [(&str, bool); 8] = [
    ("no-op-module", false),
    ("no-op-module", true),
    ("function(AllocOpt,jl-protect-objects,sroa)", false),
    ("function(AllocOpt<exact-fields>,jl-protect-objects,sroa)", false),
    ("function(jl-sink-allocs)", true),
    ("function(loop-mssa(JuliaLICM))", false),
    ("julia<level=2;no_lower_intrinsics;no_remove_ni>", false),
    ("julia<level=2;no_lower_intrinsics;no_remove_ni;tuned>", true),
];

fn header<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(": "))
}

fn cc(arguments: &[&Path]) {
    let status = Command::new("cc").args(arguments).status().expect("this needs a C compiler: apt-get install gcc");
    assert!(status.success());
}

fn compile(bitcode: Vec<u8>, object: &Path) {
    let context = Context::create();
    let module = juliair_core::parse_module(&context, bitcode, "lowered").unwrap();
    let triple = module.get_triple();
    let target = Target::from_triple(&triple).unwrap();
    let machine =
        target.create_target_machine(&triple, "", "", OptimizationLevel::Less, RelocMode::PIC, CodeModel::Default);
    machine.unwrap().write_to_file(&module, FileType::Object, object).unwrap();
}

/// What is wrong with `case` on one route.
fn fault(case: &Path, (before, is_tuned): (&str, bool), expected: &str, work: &Path) -> Option<String> {
    let options = if is_tuned { "check;tuned" } else { "check" };
    let passes =
        format!("-passes={before},function(LateLowerGCFrame<{options}>,FinalLowerGC),RemoveNI,RemoveJuliaAddrspaces");
    let mut bitcode = Vec::new();
    if let Err(error) = jlopt::run(["--julia=1.12", &passes, case.to_str().unwrap()], &[][..], &mut bitcode, Vec::new())
    {
        return Some(error.to_string());
    }
    let [object, collector, program] = ["case.o", "collector.o", "case"].map(|name| work.join(name));
    compile(bitcode, &object);
    cc(&[&object, &collector, "-o".as_ref(), &program]);
    ["full", "young"].into_iter().find_map(|mode| {
        let output = Command::new(&program).arg("7").env("GC", mode).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        (printed.trim() != expected)
            .then(|| format!("with {mode} collections: `{}`, {}", printed.trim(), output.status))
    })
}

#[test]
fn every_program_gives_its_result_on_every_route() {
    Target::initialize_x86(&InitializationConfig::default());
    let (here, work) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/run"), tempfile::tempdir().unwrap());
    cc(&["-O2".as_ref(), "-c".as_ref(), &here.join("collector.c"), "-o".as_ref(), &work.path().join("collector.o")]);
    let mut cases: Vec<PathBuf> = fs::read_dir(here).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    cases.sort();
    assert!(!cases.is_empty());
    let mut faults = Vec::new();
    for case in cases {
        let text = fs::read_to_string(&case).unwrap();
        let expected = header(&text, "RESULT").expect("each file states its result");
        for route in ROUTES.into_iter().chain(header(&text, "PASSES").map(|passes| (passes, false))) {
            if let Some(fault) = fault(&case, route, expected, work.path()) {
                faults.push(format!("{} after {route:?}: {fault}", case.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
