//! Files as users save them, and targets.

use juliair_core::inkwell::context::Context;
use juliair_core::{Error, ErrorKind, Format, TargetChoice, parse_module, parse_module_for, write_module};

use crate::MODULE;

const DEBUG_VERSION: &str = "!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}\n";

fn reprint(contents: impl AsRef<[u8]>) -> Result<String, Error> {
    Ok(parse_module(&Context::create(), contents, "test")?.to_string())
}

fn bitcode(ir: &str) -> Vec<u8> {
    write_module(&parse_module(&Context::create(), ir, "test").unwrap(), Format::Bitcode)
}

#[test]
fn every_spelling_of_a_module_reads_the_same() {
    let expected = reprint(MODULE).unwrap();
    assert_eq!(reprint(MODULE.replace('\n', "\r\n")).unwrap(), expected);
    assert_eq!(reprint(format!("\u{feff}{MODULE}")).unwrap(), expected);
    assert_eq!(reprint(bitcode(MODULE)).unwrap(), expected);
    assert_eq!(
        write_module(&parse_module(&Context::create(), MODULE, "test").unwrap(), Format::Text),
        expected.as_bytes()
    );
    assert!(reprint("").is_ok());
}

#[test]
fn typed_pointers_become_opaque() {
    let ir = "declare void @llvm.memset.p10i8.i64(i8 addrspace(10)*, i8, i64, i1)
        define void @f(i8 addrspace(10)* %p) {
          call void @llvm.memset.p10i8.i64(i8 addrspace(10)* %p, i8 0, i64 8, i1 false)
          ret void
        }";
    assert!(reprint(ir).unwrap().contains("call void @llvm.memset.p10.i64(ptr addrspace(10) %p"));
}

#[test]
fn bitcode_keeps_the_layout_that_it_states() {
    // That of Julia 1.10, whose 128-bit integers are aligned to 8 bytes.
    let layout = "target datalayout = \"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128\"";
    for flags in ["", DEBUG_VERSION] {
        let ir = format!("{layout}\ntarget triple = \"x86_64-unknown-linux-gnu\"\n{MODULE}{flags}");
        assert!(reprint(bitcode(&ir)).unwrap().contains(layout));
    }
}

#[test]
fn broken_ir_is_an_error_even_with_debug_information() {
    for flags in ["", DEBUG_VERSION] {
        let ir = format!("define i8 @f(i8 %x) {{ %y = add i8 %x, 1  ret i8 %y }}\n{flags}");
        assert_eq!(reprint(ir.replace("add i8 %x", "add i8 %y")).unwrap_err().kind(), ErrorKind::InvalidIr);

        let context = Context::create();
        let module = parse_module(&context, ir, "test").unwrap();
        let block = module.get_function("f").and_then(|function| function.get_first_basic_block()).unwrap();
        let add = block.get_first_instruction().unwrap();
        add.set_operand(0, juliair_core::inkwell::values::IntValue::try_from(add).unwrap());
        assert_eq!(reprint(module.write_bitcode_to_memory().as_slice()).unwrap_err().kind(), ErrorKind::InvalidIr);
    }
}

#[test]
fn truncated_bitcode_is_an_error() {
    let whole = bitcode(MODULE);
    for length in (4..whole.len() / 2).step_by(12) {
        assert!(reprint(&whole[..length]).unwrap_err().message().contains("damaged bitcode"), "{length}");
    }
}

#[test]
fn other_files_get_a_message_that_names_the_cause() {
    let utf16: Vec<u8> = "\u{feff}define".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let fragment = b"; Function Signature: f(Int64)\ndefine void @julia_f_1() { call void @j_g_2()  ret void }";
    for (contents, cause) in [
        (&utf16[..], "UTF-8"),
        (b"\x1f\x8b\x08", "decompress"),
        (b"\x7fELF\x02", "machine code"),
        (b"!<arch>\n", "archive"),
        (b"\x1b[95mdefine\x1b[39m void @f()", "colour codes"),
        (b"define\xc2\xa0void @f()", "no-break spaces"),
        (b"julia> @code_llvm f(1)\ndefine", "REPL"),
        (fragment, "dump_module=true"),
        (b"\n  bogus", "test:2:3"),
    ] {
        let error = reprint(contents).unwrap_err();
        assert!(error.kind() == ErrorKind::Parse && error.to_string().contains(cause), "{error}");
    }
    assert!(reprint(vec![b'?'; 100_000]).unwrap_err().to_string().len() < 1000);
}

#[test]
fn a_target_fills_in_only_what_the_module_leaves_open() {
    let target = TargetChoice::new("x86_64-linux-gnu", "haswell", "-avx2").unwrap();
    let ir = r#"define void @plain(ptr %p) { store i64 0, ptr %p  ret void }
        define void @own() "target-cpu"="core2" "target-features"="+sse3" { ret void }"#;
    let context = Context::create();
    let module = parse_module_for(&context, ir, "test", &target).unwrap();
    assert!(target.apply(&module).unwrap().is_some());
    let text = module.to_string();
    for expected in [
        r#"triple = "x86_64-unknown-linux-gnu""#,
        "ptr %p, align 8",
        r#"#0 = { "target-cpu"="haswell" "target-features"="-avx2" }"#,
        r#"#1 = { "target-cpu"="core2" "target-features"="+sse3" }"#,
    ] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

#[test]
fn unknown_targets_are_errors() {
    for (triple, cpu, features) in [("z80", "", ""), ("x86_64-linux-gnu", "z80", ""), ("", "", "fma"), ("", "\0", "")] {
        assert_eq!(TargetChoice::new(triple, cpu, features).unwrap_err().kind(), ErrorKind::Target);
    }
    let context = Context::create();
    let module = parse_module(&context, r#"target triple = "x86_64-linux-gnu""#, "test").unwrap();
    assert_eq!(TargetChoice::new("", "z80", "").unwrap().apply(&module).unwrap_err().kind(), ErrorKind::Target);
}
