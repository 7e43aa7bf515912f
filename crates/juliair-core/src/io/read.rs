//! Parsing a module from a file's contents, and saying why they are not one.

use std::ffi::c_void;

use corosensei::stack::DefaultStack;
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use inkwell::module::Module;

use super::{LlvmInUse, Problem, TargetChoice, nesting, rejection};
use crate::ffi::{Output, Sink, Slice};
use crate::{Error, ErrorKind};

/// LLVM's readers recurse on brackets and on chains of metadata, and freeing what they have read recurses on constants.
/// Only brackets can be counted beforehand, so the stack grows with the file.
const STACK_BYTES: usize = 16 << 20;
const STACK_BYTES_PER_BRACKET: usize = 8 << 10;
const STACK_BYTES_PER_BYTE: usize = 32;

#[repr(C)]
struct LayoutChooser<'a> {
    target: Option<&'a TargetChoice>,
    choose: extern "C" fn(Option<&TargetChoice>, Slice<'_, u8>, *mut c_void),
}

// C++ only hands the target back.
#[allow(improper_ctypes)]
unsafe extern "C" {
    fn jlir_parse(
        context: LLVMContextRef,
        contents: Slice<'_, u8>,
        name: Slice<'_, u8>,
        chooser: LayoutChooser<'_>,
        problem: &mut Problem,
        explanation: Sink<'_, u8>,
    ) -> LLVMModuleRef;
    fn jlir_string_assign(string: *mut c_void, contents: Slice<'_, u8>);
}

/// Reads and verifies LLVM assembly or bitcode. Typed pointers become opaque ones, and debug
/// information that is broken is dropped. `name` is what messages call the input.
///
/// # Errors
/// [`ErrorKind::Parse`], with LLVM's explanation, or as [`verify_module`](super::verify_module).
pub fn parse_module<'ctx>(
    context: &'ctx Context,
    contents: impl AsRef<[u8]>,
    name: &str,
) -> Result<Module<'ctx>, Error> {
    parse(context, contents.as_ref(), name, None)
}

/// [`parse_module`] as `opt` does it: the module gets the triple of `target`, if that has one, and
/// a module without a data layout gets that of its triple.
///
/// # Errors
/// As [`parse_module`].
pub fn parse_module_for<'ctx>(
    context: &'ctx Context,
    contents: impl AsRef<[u8]>,
    name: &str,
    target: &TargetChoice,
) -> Result<Module<'ctx>, Error> {
    let module = parse(context, contents.as_ref(), name, Some(target))?;
    target.set_triple_of(&module);
    Ok(module)
}

fn parse<'ctx>(
    context: &'ctx Context,
    contents: &[u8],
    name: &str,
    target: Option<&TargetChoice>,
) -> Result<Module<'ctx>, Error> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let contents = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(contents);
    if let Some((what, remedy)) = other_format(contents) {
        return Err(Error::new(ErrorKind::Parse, format!("{name}: this is {what}")).with_remedy(remedy));
    }
    let _in_use = LlvmInUse::begin();
    let chooser = LayoutChooser { target, choose: choose_layout };
    let brackets = if is_bitcode(contents) { 0 } else { nesting::check_text(contents)? };
    let (mut problem, mut explanation) = (Problem::Syntax, String::new());
    let stack_bytes = STACK_BYTES + STACK_BYTES_PER_BRACKET * brackets + STACK_BYTES_PER_BYTE * contents.len();
    let stack = DefaultStack::new(stack_bytes).map_err(|error| {
        Error::new(ErrorKind::Parse, format!("{name}: cannot reserve {stack_bytes} bytes of stack to read it: {error}"))
            .with_remedy("raise the limit on the process's memory, or split the module")
    })?;
    // SAFETY: the context is live, and the rest outlives the call.
    let raw = corosensei::on_stack(stack, || unsafe {
        let (contents, name) = (Slice::new(contents), Slice::new(name.as_bytes()));
        jlir_parse(context.raw(), contents, name, chooser, &mut problem, explanation.sink())
    });
    match problem {
        // SAFETY: the module is new, so nothing else owns it, and it belongs to `context`.
        _ if !raw.is_null() => Ok(unsafe { Module::new(raw) }),
        Problem::Syntax => Err(syntax_error(&explanation, contents)),
        _ => Err(rejection(problem, &explanation)),
    }
}

/// Whether the contents start as bitcode does, bare or in Apple's wrapper.
fn is_bitcode(contents: &[u8]) -> bool {
    matches!(contents, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}

extern "C" fn choose_layout(target: Option<&TargetChoice>, triple: Slice<'_, u8>, layout: *mut c_void) {
    let triple = String::from_utf8_lossy(triple.get().unwrap_or_default());
    if let Some(chosen) = target.and_then(|target| target.data_layout(&triple)) {
        // SAFETY: `layout` is the string that C++ passed for this.
        unsafe { jlir_string_assign(layout, Slice::new(chosen.as_bytes())) }
    }
}

/// What a file is that users may take for LLVM IR, and what to do about it.
fn other_format(contents: &[u8]) -> Option<(&'static str, &'static str)> {
    Some(match contents {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16 text", "save it as UTF-8"),
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', ..] | [b'P', b'K', 3, 4, ..] => {
            ("a compressed file", "decompress it first")
        }
        [0x7f, b'E', b'L', b'F', ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] => {
            ("machine code, not LLVM IR", "have Julia write its IR with `--output-unopt-bc`")
        }
        _ if contents.starts_with(b"!<arch>\n") => ("an archive, not one module", "extract its members with `ar x`"),
        _ => return None,
    })
}

fn syntax_error(problem: &str, contents: &[u8]) -> Error {
    /// LLVM quotes the offending line, which in a binary file can be most of it.
    const MOST_CHARACTERS: usize = 240;
    const WHOLE_MODULE: &str = "`code_llvm(io, f, types; raw=true, dump_module=true, optimize=false)`";
    let shorten = |line: &str| line.chars().filter(|c| !c.is_control()).take(MOST_CHARACTERS).collect::<String>();
    let lines: Vec<String> = problem.lines().map(shorten).collect();
    let error = Error::new(ErrorKind::Parse, lines.join("\n").trim_end());
    let has = |text: &str| contents.windows(text.len()).any(|window| window == text.as_bytes());
    if problem.contains("bitcode") {
        error
    } else if has("\x1b[") {
        error.with_remedy("the text holds a terminal's colour codes; write it to a file, or with `--color=no`")
    } else if problem.contains('\u{a0}') {
        error.with_remedy("the line has no-break spaces, as text from a web page may; replace them with plain ones")
    } else if has("julia> ") {
        error.with_remedy(format!("the text holds the REPL's prompt; save only the IR, with {WHOLE_MODULE}"))
    } else if !has("target datalayout")
        && ["; Function Signature:", ";  @ ", "@julia_", "@\"julia_"].into_iter().any(has)
    {
        error.with_remedy(format!("by default `code_llvm` prints no declarations; save the module with {WHOLE_MODULE}"))
    } else {
        error
    }
}
