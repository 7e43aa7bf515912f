//! The names and lines that a Julia user wrote, recovered from those that the code generator made.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Inst, Kind, Location, Value};

/// How the symbols of an image spell punctuation. Each word ends with a full stop.
#[rustfmt::skip]
const SPELT_OUT: &[(&str, char)] = &[
    ("NOT", '!'), ("DQT", '"'), ("YY", '#'), ("REM", '%'), ("AND", '&'), ("SQT", '\''), ("LPR", '('), ("RPR", ')'),
    ("MUL", '*'), ("SUM", '+'), ("SUB", '-'), ("DOT", '.'), ("DIV", '/'), ("COL", ':'), ("LT", '<'), ("EQ", '='),
    ("GT", '>'), ("QQ", '?'), ("AT", '@'), ("LBR", '['), ("RDV", '\\'), ("RBR", ']'), ("POW", '^'), ("TIC", '`'),
    ("LCR", '{'), ("OR", '|'), ("RCR", '}'), ("TLD", '~'),
];

/// The line of the function's own source that an instruction comes from, however it was inlined.
pub(super) fn own_location(inst: Inst<'_>) -> Option<Location<'_>> {
    // The verifier lets distinct locations form a cycle.
    const MOST_INLINED_FRAMES: usize = 1024;
    let frames = std::iter::successors(inst.location(), |location| location.inlined_at());
    frames.take(MOST_INLINED_FRAMES).last().filter(|location| location.line() > 0)
}

/// [`own_location`] as `file:line`.
pub(crate) fn own_line(inst: Inst<'_>) -> Option<String> {
    own_location(inst).map(|location| format!("{}:{}", location.file(), location.line()))
}

/// The symbol that a call goes to: through `julia.call`, and through the stub by which an image
/// finds a C function.
pub(crate) fn callee_name(call: Call<'_>) -> Option<String> {
    let is_generic = matches!(call.intrinsic(), Some(Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3));
    let name = global_behind(if is_generic { call.arguments().next()? } else { call.target() })?;
    let stub = name.strip_prefix("jlplt_").and_then(|stub| without_number(stub.split_once("_got")?.0));
    Some(stub.unwrap_or(&name).to_owned())
}

/// The Julia function that a symbol such as `julia_sum_123` is a method of; else the symbol.
pub(crate) fn source_name(symbol: &str) -> String {
    let method =
        ["julia_", "j_", "japi1_", "japi3_", "j1_", "j3_"].iter().find_map(|prefix| symbol.strip_prefix(prefix));
    method.and_then(without_number).map_or_else(|| symbol.to_owned(), with_punctuation)
}

/// The type that a tag stands for, if it is a global such as `+Main.Base.RefValue#12.jit`.
pub(super) fn type_name(tag: Value<'_>) -> Option<String> {
    plain_type_name(&global_behind(tag)?)
}

fn plain_type_name(symbol: &str) -> Option<String> {
    let symbol = with_punctuation(symbol);
    let (path, _) = symbol.strip_prefix('+')?.rsplit_once('#')?;
    path.rsplit('.').next().map(str::to_owned)
}

fn with_punctuation(symbol: &str) -> String {
    let mut text = String::new();
    for piece in symbol.split_inclusive('.') {
        let spelt =
            SPELT_OUT.iter().find_map(|&(word, mark)| Some((piece.strip_suffix('.')?.strip_suffix(word)?, mark)));
        text += spelt.map_or(piece, |(before, _)| before);
        text.extend(spelt.map(|(_, mark)| mark));
    }
    text
}

/// The name of the global that a value is, or is loaded from.
fn global_behind(mut value: Value<'_>) -> Option<String> {
    // Code that cannot be reached may use its own result.
    const MOST_STEPS: usize = 8;
    for _ in 0..MOST_STEPS {
        match value.operator() {
            Kind::Load | Kind::BitCast | Kind::AddrSpaceCast | Kind::IntToPtr | Kind::PtrToInt => {
                value = value.operand(0)
            }
            _ => break,
        }
    }
    value.as_global().map(|global| global.name())
}

/// `name` in `name_123`, or in its clone `name_123.2`.
fn without_number(symbol: &str) -> Option<&str> {
    let (name, number) = symbol.rsplit_once('_')?;
    (!number.is_empty() && number.chars().all(|it| it.is_ascii_digit() || it == '.')).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_lose_their_prefix_and_number() {
        let symbols = ["julia_my_sum_12", "j_pushNOT._7.2", "japi1_f_3", "jfptr_f_4", "j_plain", "ijl_box_int64"];
        assert_eq!(symbols.map(source_name), ["my_sum", "push!", "f", "jfptr_f_4", "j_plain", "ijl_box_int64"]);
    }

    #[test]
    fn types_lose_their_module_and_number() {
        let symbols = ["+Main.Base.RefValue#12.jit", "SUM.CoreDOT.ArrayYY.7", "+Main.#f##0#9", "jl_global#3"];
        let names = symbols.map(plain_type_name);
        assert_eq!(names.each_ref().map(Option::as_deref), [Some("RefValue"), Some("Array"), Some("#f##0"), None]);
    }
}
