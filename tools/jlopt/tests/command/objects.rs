//! `-filetype`, beside `llc`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{FOLDABLE, Place};

const CONSTRUCTED: &str = r#"
    target triple = "x86_64-unknown-linux-gnu"
    @count = thread_local global i32 0
    @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]
    declare double @sqrt(double)
    define internal void @start() { store i32 1, ptr @count  ret void }
    define double @root(double %x) { %y = call double @sqrt(double %x) memory(none)  ret double %y }
    !llvm.module.flags = !{!0}
    !0 = !{i32 1, !"Code Model", i32 3}
"#;

fn llc() -> PathBuf {
    let major = juliair_core::inkwell::support::get_llvm_version().0;
    let prefix = std::env::var_os(format!("LLVM_SYS_{major}1_PREFIX"));
    prefix.map_or_else(|| format!("/usr/lib/llvm-{major}").into(), PathBuf::from).join("bin/llc")
}

#[test]
fn the_files_are_those_of_llc() {
    let place = Place::new();
    place.write("x86.ll", CONSTRUCTED);
    place.write("arm.ll", CONSTRUCTED.replace("x86_64", "aarch64").replace("i32 3}", "i32 1}"));
    let same = ("-filetype=obj", "-filetype=obj -relocation-model=pic");
    let plain = ("-filetype=asm -codegen-opt-level=0 -relocation-model=static", "-O0 -relocation-model=static");
    for (input, (ours, its)) in [("x86.ll", same), ("arm.ll", same), ("good.ll", same), ("x86.ll", plain)] {
        place.run(&format!("{ours} {input} -o ours")).text();
        let status = Command::new(llc()).args(its.split(' ')).args([input, "-o", "its"]).current_dir(&place.0).status();
        assert!(status.expect("`cargo xtask install` installs llc").success());
        let [ours, its] = ["ours", "its"].map(|name| fs::read(place.0.path().join(name)).unwrap());
        assert!(ours == its, "{input}:\n{}\n{}", place.read("ours"), place.read("its"));
    }
}

#[test]
fn a_wide_integer_stays_where_the_module_has_it() {
    let place = Place::new();
    let module = r#"
        target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
        target triple = "x86_64-unknown-linux-gnu"
        define ptr @second(ptr %pair) {
          %field = getelementptr { i8, i128 }, ptr %pair, i64 0, i32 1
          ret ptr %field
        }"#;
    assert!(place.run_with("-filetype=asm", "1.10", module.as_bytes()).text().contains("8(%rdi)"));
    let narrow = module.replace("i64:64", "i64:32");
    place.run_with("-filetype=asm", "1.10", narrow.as_bytes()).assert_fails(1, &["data layout is not one for x86_64"]);
}

#[test]
fn an_archive_becomes_one_of_objects_on_any_number_of_threads() {
    let place = Place::new();
    place.write("other.ll", FOLDABLE.replace("@f", "@g"));
    assert!(
        Command::new("ar")
            .args(["rc", "in.a", "good.ll", "other.ll"])
            .current_dir(&place.0)
            .status()
            .unwrap()
            .success()
    );
    let [one, two] = [1, 2].map(|jobs| place.run(&format!("-passes=julia -filetype=obj -j{jobs} in.a")).text());
    assert!(one == two && one.contains("other.o/") && one.matches("\x7fELF").count() == 2);
    place.run("-filetype=obj good.ll other.ll --out-dir=out").text();
    assert!(place.read("out/good.o").starts_with("\x7fELF"));
}

#[test]
fn what_cannot_be_compiled_is_an_error() {
    let place = Place::new();
    let compile = |module: &str| place.run_with("-filetype=obj", "1.12", module.as_bytes());
    let unlowered =
        "declare ptr @julia.get_pgcstack()  define ptr @f() { %s = call ptr @julia.get_pgcstack()  ret ptr %s }";
    compile(unlowered).assert_fails(1, &["`julia.get_pgcstack` has not been lowered", "the pipeline `julia`"]);
    compile(r#"define void @f() { call void asm "nonsense", ""()  ret void }"#)
        .assert_fails(1, &["<stdin>", "nonsense"]);
    compile(r#"target triple = "abacus""#).assert_fails(1, &["no back end for `abacus`"]);
    place.run("-filetype=obj -S good.ll").assert_fails(2, &["cannot be used with"]);
}
