//! IR that nests as deep as the limits allow works on a test thread's stack, and any deeper is refused.

use std::fmt::Write;

use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::types::{BasicType, BasicTypeEnum};
use juliair_core::inkwell::values::BasicMetadataValueEnum;
use juliair_core::{
    Error, ErrorKind, Format, MOST_METADATA_NESTING, MOST_NESTING, PassManager, parse_module, write_module,
};

use crate::runtime;

fn wrapped(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

/// A line for each level but the innermost, with `NEXT` for the number of the one inside it.
fn chain(line: &str, depth: usize, innermost_first: bool) -> String {
    let mut text = String::new();
    for index in 1..depth {
        let level = if innermost_first { index } else { depth - index };
        let line = line.replace("THIS", &level.to_string()).replace("NEXT", &(level - 1).to_string());
        writeln!(text, "{line}").unwrap();
    }
    text
}

fn loading(ty: &str) -> String {
    format!("define void @f(ptr %p, ptr %q) {{ %x = load {ty}, ptr %p  store {ty} %x, ptr %q  ret void }}")
}

/// Each shape at a depth, with its limit.
fn shapes(depth: impl Fn(usize) -> usize) -> Vec<(&'static str, String)> {
    let (deep, nodes) = (depth(MOST_NESTING), depth(MOST_METADATA_NESTING));
    let structs = |innermost_first| {
        let definitions = chain("%t.THIS = type { i8, %t.NEXT }", deep, innermost_first);
        format!("%t.0 = type {{ i8 }}\n{definitions}{}", loading(&format!("%t.{}", deep - 1)))
    };
    let metadata = |kind: &str, innermost_first| {
        let definitions = chain(&format!("!THIS = {kind} !{{!NEXT}}"), nodes, innermost_first);
        format!("!named = !{{!{}}}\n{definitions}!0 = !{{}}", nodes - 1)
    };
    let differences = wrapped("sub (i64 1, i64 ", "ptrtoint (ptr @g to i64)", ")", deep - 1);
    let offsets = wrapped("getelementptr ([2 x i8], ptr ", "@g", ", i64 ptrtoint (ptr @g to i64))", deep - 1);
    vec![
        ("differences", format!("@g = global i8 0  define i64 @f() {{ ret i64 {differences} }}")),
        ("offsets", format!("@g = global i8 0  @h = global ptr {offsets}")),
        ("arrays", loading(&wrapped("[1 x ", "i8", "]", deep))),
        ("packed structs", loading(&wrapped("<{", "i8", "}>", deep))),
        ("named structs", structs(true)),
        ("named structs, outermost first", structs(false)),
        ("aliases", format!("@a.0 = global i8 0\n{}", chain("@a.THIS = alias i8, ptr @a.NEXT", deep + 1, true))),
        ("metadata", metadata("", true)),
        ("metadata, outermost first", metadata("", false)),
        ("distinct metadata", metadata("distinct", false)),
        ("metadata in one line", format!("!named = !{{!0}}  !0 = {}", wrapped("!{", "", "}", nodes.min(deep * 4)))),
    ]
}

#[track_caller]
fn assert_too_deep(shape: &str, outcome: Result<impl Sized, Error>) {
    let error = outcome.err().unwrap_or_else(|| panic!("{shape} was accepted"));
    assert_eq!(error.kind(), ErrorKind::UnsupportedInput, "{shape}: {error}");
    assert!(
        error.message().contains("nests too deep")
            && error.message().contains("the limit is")
            && error.remedy().is_some(),
        "{shape}: {error}"
    );
}

#[test]
fn nesting_up_to_the_limits_is_read_optimised_and_written() {
    for (shape, ir) in shapes(|limit| limit) {
        let context = Context::create();
        let module = parse_module(&context, ir, shape).unwrap();
        for format in [Format::Text, Format::Bitcode] {
            parse_module(&Context::create(), write_module(&module, format), shape).unwrap();
        }
        PassManager::new(&runtime()).add_llvm("function(sroa,early-cse,instcombine),globaldce").run(&module).unwrap();
    }
}

#[test]
fn deeper_text_is_refused() {
    for depth in [|limit| limit + 2, |_| 100_000] {
        for (shape, ir) in shapes(depth) {
            if shape != "metadata in one line" || depth(0) > 2 {
                assert_too_deep(shape, parse_module(&Context::create(), ir, shape));
            }
        }
    }
}

#[test]
fn brackets_in_strings_and_comments_and_chains_of_pointers_are_no_nesting() {
    let brackets = "([{<".repeat(5 * MOST_NESTING);
    let pointers = chain("%t.THIS = type { %t.NEXT* }", 2 * MOST_NESTING, true);
    let ir = format!("; {brackets}\n%t.0 = type {{}}\n{pointers}!named = !{{!0}}\n!0 = !{{!\"{brackets}\"}}");
    parse_module(&Context::create(), ir, "flat").unwrap();
}

#[test]
fn a_carriage_return_ends_a_comment() {
    let ir = format!("; x\r@g = global {} poison", wrapped("[1 x ", "i8", "]", 200_000));
    assert_too_deep("arrays", parse_module(&Context::create(), ir, "lone"));
}

#[test]
fn keywords_that_nest_without_brackets_take_only_a_name() {
    for keyword in ["no_cfi", "dso_local_equivalent"] {
        for gap in [" ", "\0", ";@\r", "/*@*/"] {
            let ir = format!("@g = global ptr {}@f", format!("{keyword}{gap}").repeat(50_000));
            let error = parse_module(&Context::create(), ir, keyword).unwrap_err();
            assert!(error.message().contains("a function's name must follow"), "{error}");
        }
        let ir = format!(
            "@{keyword} = global ptr {keyword} ; note\n @f  define void @f(i8 %{keyword}_) {{ {keyword}: ret void }}"
        );
        parse_module(&Context::create(), ir, keyword).unwrap();
    }
}

fn build_deep<'ctx>(context: &'ctx Context, shape: &str, depth: usize) -> Module<'ctx> {
    let (module, word) = (context.create_module(shape), context.i64_type());
    let global = module.add_global(word, None, "g");
    match shape {
        "types" => {
            let ty = (0..depth).fold(BasicTypeEnum::from(word), |inner, _| inner.array_type(1).into());
            module.add_global(ty.array_type(1), None, "deep");
        }
        "constants" => {
            let address = global.as_pointer_value().const_to_int(word);
            global.set_initializer(&(0..depth).fold(address, |inner, _| address.const_sub(inner)));
        }
        _ => {
            let wrap = |inner| context.metadata_node(&[BasicMetadataValueEnum::MetadataValue(inner)]);
            let node = (0..depth).fold(context.metadata_node(&[]), |inner, _| wrap(inner));
            module.add_global_metadata("named", &node).unwrap();
        }
    }
    module
}

#[test]
fn deeper_bitcode_and_modules_from_inkwell_are_refused() {
    for shape in ["types", "constants", "metadata"] {
        // LLVM needs this stack to write and to free the module.
        let roomy = std::thread::Builder::new().stack_size(256 << 20);
        let write = move || {
            let context = Context::create();
            let module = build_deep(&context, shape, 100_000);
            assert_too_deep(shape, PassManager::new(&runtime()).add_llvm("dce").run(&module));
            let bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
            bitcode[..bitcode.len() / 4 * 4].to_vec()
        };
        let bitcode = roomy.spawn(write).unwrap().join().unwrap();
        assert_too_deep(shape, parse_module(&Context::create(), bitcode, shape));
    }
}
