//! The names and lines that a Julia user wrote, recovered from those that the code generator made.

use juliair_core::ir::{Global, Inst, Location, Value};

use crate::contract::symbols::{global_behind, without_number};

/// How the symbols of an image spell punctuation. Each word ends with a full stop.
#[rustfmt::skip]
const SPELT_OUT: &[(&str, char)] = &[
    ("NOT", '!'), ("DQT", '"'), ("YY", '#'), ("REM", '%'), ("AND", '&'), ("SQT", '\''), ("LPR", '('), ("RPR", ')'),
    ("MUL", '*'), ("SUM", '+'), ("SUB", '-'), ("DOT", '.'), ("DIV", '/'), ("COL", ':'), ("LT", '<'), ("EQ", '='),
    ("GT", '>'), ("QQ", '?'), ("AT", '@'), ("LBR", '['), ("RDV", '\\'), ("RBR", ']'), ("POW", '^'), ("TIC", '`'),
    ("LCR", '{'), ("OR", '|'), ("RCR", '}'), ("TLD", '~'),
];

/// An instruction's location, and then those of the calls that it was inlined at.
pub(super) fn frames(inst: Inst<'_>) -> impl Iterator<Item = Location<'_>> {
    // The verifier lets distinct locations form a cycle.
    const MOST_INLINED_FRAMES: usize = 1024;
    std::iter::successors(inst.location(), |location| location.inlined_at()).take(MOST_INLINED_FRAMES)
}

pub(super) fn outermost_first(inst: Inst<'_>) -> impl Iterator<Item = Location<'_>> {
    frames(inst).collect::<Vec<_>>().into_iter().rev()
}

/// The line of the function's own source that an instruction comes from, however it was inlined.
pub(super) fn own_location(inst: Inst<'_>) -> Option<Location<'_>> {
    frames(inst).filter(|&location| has_line(location)).last()
}

/// Julia 1.12 writes -1 where there is none.
pub(super) fn has_line(location: Location<'_>) -> bool {
    !matches!(location.line(), 0 | u32::MAX)
}

/// Julia ends the name of an inlined function with a semicolon.
pub(super) fn function_of(frame: Location<'_>) -> String {
    frame.function_name().trim_end_matches(';').to_owned()
}

/// A global's name as the linker sees it. Names that are not UTF-8 stay apart, as each odd byte is given by number.
pub(super) fn symbol(global: Global<'_>) -> String {
    const MARK: char = char::REPLACEMENT_CHARACTER;
    let name = global.name_bytes();
    // This prefix only tells LLVM to add none of its own.
    let name = name.strip_prefix(b"\x01").unwrap_or(&name);
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += &chunk.valid().replace(MARK, "\u{fffd}\u{fffd}");
        text.extend(chunk.invalid().iter().map(|byte| format!("{MARK}{byte:02X}")));
    }
    text
}

/// [`own_location`] as `file:line`.
pub(crate) fn own_line(inst: Inst<'_>) -> Option<String> {
    own_location(inst).map(|location| format!("{}:{}", location.file(), location.line()))
}

/// The Julia name of the method in another image whose address `pjlsys_NAME_12` holds.
pub(super) fn method_of_slot(symbol: &str) -> Option<String> {
    symbol.strip_prefix("pjlsys_").and_then(without_number).map(with_punctuation)
}

/// `f` for its clone `f.2`.
pub(super) fn original_of_clone(symbol: &str) -> Option<&str> {
    symbol.rsplit_once('.').filter(|(_, target)| target.parse::<u32>().is_ok()).map(|(original, _)| original)
}

/// The Julia function that a symbol such as `julia_sum_123` is a method of; else the symbol.
pub(crate) fn source_name(symbol: &str) -> String {
    let symbol = symbol.strip_suffix(".reloc_slot").unwrap_or(symbol);
    method_name(symbol).unwrap_or_else(|| symbol.to_owned())
}

fn method_name(symbol: &str) -> Option<String> {
    const PREFIXES: [&str; 7] = ["julia_", "j_", "japi1_", "japi3_", "j1_", "j3_", "pjlsys_"];
    PREFIXES.iter().find_map(|prefix| symbol.strip_prefix(prefix)).and_then(without_number).map(with_punctuation)
}

/// See [`FunctionAllocations::aliases`](crate::FunctionAllocations::aliases).
pub(super) fn aliases(symbol: &str) -> Vec<String> {
    let mut aliases = vec![symbol.to_owned()];
    if let Some(name) = method_name(symbol) {
        let number = symbol.rsplit('_').next().unwrap_or_default();
        aliases.push(format!("julia_{name}_{number}"));
        aliases.extend(keyword_function(&name).map(str::to_owned));
        aliases.push(name);
    }
    aliases.dedup();
    aliases
}

/// [`aliases`] for a method that is inlined, and so has no symbol.
pub(super) fn inlined_aliases(name: &str) -> Vec<String> {
    aliases(&format!("julia_{name}_0"))
}

/// `f` for `#f#3`, which is the body of a method of `f` that takes keywords.
fn keyword_function(name: &str) -> Option<&str> {
    let (function, number) = name.strip_prefix('#')?.split_once('#')?;
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    (!function.is_empty() && !is_number(function) && is_number(number)).then_some(function)
}

/// The type that a tag stands for, if it is a global such as `+Main.Base.RefValue#12.jit`.
pub(super) fn type_name(tag: Value<'_>) -> Option<String> {
    plain_type_name(&global_behind(tag)?)
}

/// Whether a tag stands for one of the types of Julia's module `Core`.
pub(super) fn is_type_of_core(tag: Value<'_>) -> bool {
    global_behind(tag).is_some_and(|symbol| with_punctuation(&symbol).starts_with("+Core."))
}

pub(super) fn plain_type_name(symbol: &str) -> Option<String> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_lose_their_prefix_and_number() {
        let symbols = ["julia_my_sum_12", "j_pushNOT._7.2", "japi1_f_3", "jfptr_f_4", "j_plain", "ijl_box_int64"];
        assert_eq!(symbols.map(source_name), ["my_sum", "push!", "f", "jfptr_f_4", "j_plain", "ijl_box_int64"]);
    }

    #[test]
    fn a_method_is_known_by_its_name_whatever_its_convention() {
        assert_eq!(aliases("japi3_stepNOT._7.1"), ["japi3_stepNOT._7.1", "julia_step!_7.1", "step!"]);
        assert_eq!(aliases("julia_#step#3_7"), ["julia_#step#3_7", "step", "#step#3"]);
        assert_eq!(aliases("julia_#step##0_7"), ["julia_#step##0_7", "#step##0"]);
        assert_eq!(aliases("jfptr_step_8"), ["jfptr_step_8"]);
    }

    #[test]
    fn types_lose_their_module_and_number() {
        let symbols = ["+Main.Base.RefValue#12.jit", "SUM.CoreDOT.ArrayYY.7", "+Main.#f##0#9", "jl_global#3"];
        let names = symbols.map(plain_type_name);
        assert_eq!(names.each_ref().map(Option::as_deref), [Some("RefValue"), Some("Array"), Some("#f##0"), None]);
    }
}
