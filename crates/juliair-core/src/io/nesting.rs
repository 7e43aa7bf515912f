//! How deep IR may nest, and refusing assembly that LLVM's parser would crash or hang on before that can be checked.

use rustc_hash::FxHashMap;

use super::{Problem, rejection};
use crate::{Error, ErrorKind};

/// How deep a type or a constant may nest. Named structs count as their contents, and aliases as what they stand for.
pub const MOST_NESTING: usize = 1000;

/// How long a path through metadata nodes may be.
pub const MOST_METADATA_NESTING: usize = 5000;

/// A level takes two brackets at most, as in `<{`, and constants may hold types, and metadata both.
const MOST_BRACKETS: usize = 4 * MOST_NESTING + 16;

/// Returns how deep the brackets nest.
pub(super) fn check_text(text: &[u8]) -> Result<usize, Error> {
    let (mut depth, mut deepest) = (0_usize, 0);
    let mut structs = NamedTypes::default();
    let mut at = 0;
    while let Some(skipped) = text[at..].iter().position(|&byte| IS_NOTABLE[usize::from(byte)]) {
        at += skipped;
        let rest = &text[at..];
        at += match rest[0] {
            b';' => length_of_comment(rest),
            b'_' => check_prefix(text, at).map(|()| 1)?,
            b'/' if rest.starts_with(b"/*") => 2 + length_through(&rest[2..], b"*/"),
            b'"' => 1 + length_through(&rest[1..], b"\""),
            b'%' if depth == 0 || structs.open.is_some() => structs.read(rest, depth),
            b'(' | b'[' | b'{' | b'<' => {
                depth += 1;
                deepest = deepest.max(depth);
                if depth > MOST_BRACKETS {
                    return Err(too_many_brackets(&text[..at]));
                }
                1
            }
            b')' | b']' | b'}' | b'>' => {
                depth = depth.saturating_sub(1);
                if depth == 0 {
                    structs.open = None;
                }
                1
            }
            _ => 1,
        };
    }
    match structs.too_deep() {
        Some(ty) => {
            Err(rejection(Problem::DeepType, &format!("the type `{}` nests too deep", String::from_utf8_lossy(ty))))
        }
        None => Ok(deepest),
    }
}

const IS_NOTABLE: [bool; 256] = {
    let (mut table, mut notable) = ([false; 256], b";_/\"%()[]{}<>".as_slice());
    while let [byte, rest @ ..] = notable {
        table[*byte as usize] = true;
        notable = rest;
    }
    table
};

fn length_through(text: &[u8], end: &[u8]) -> usize {
    let is_end = |&index: &usize| text[index] == end[0] && text[index..].starts_with(end);
    (0..text.len()).find(is_end).map_or(text.len(), |index| index + end.len())
}

/// For LLVM a carriage return ends a comment too.
fn length_of_comment(text: &[u8]) -> usize {
    text.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(text.len())
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(byte)
}

/// After these two keywords LLVM recurses without a bracket, and only then sees whether a function's name followed.
fn check_prefix(text: &[u8], underscore: usize) -> Result<(), Error> {
    let (keyword, start) = match text.get(underscore + 1) {
        Some(b'c') => ("no_cfi", underscore.saturating_sub("no".len())),
        Some(b'l') => ("dso_local_equivalent", underscore.saturating_sub("dso".len())),
        _ => return Ok(()),
    };
    let Some(mut rest) = text[start..].strip_prefix(keyword.as_bytes()) else { return Ok(()) };
    let continues_name = text[..start].last().is_some_and(|byte| is_in_name(byte) || b"%@!\\".contains(byte));
    if continues_name || rest.first().is_some_and(|byte| is_in_name(byte) || *byte == b':') {
        return Ok(());
    }
    loop {
        rest = match rest {
            [b'@', ..] => return Ok(()),
            [b' ' | b'\t' | b'\n' | b'\r' | 0, after @ ..] => after,
            [b';', ..] => &rest[length_of_comment(rest)..],
            [b'/', b'*', after @ ..] => &after[length_through(after, b"*/")..],
            _ => break,
        };
    }
    let message = format!("line {}: a function's name must follow `{keyword}`", line_after(&text[..start]));
    Err(Error::new(ErrorKind::InvalidIr, message).with_remedy(format!("write `{keyword} @name`")))
}

fn line_after(before: &[u8]) -> usize {
    1 + before.iter().filter(|&&byte| byte == b'\n').count()
}

fn too_many_brackets(before: &[u8]) -> Error {
    let line = line_after(before);
    let message = format!("line {line} nests too deep; the limit is {MOST_NESTING} levels");
    Error::new(ErrorKind::UnsupportedInput, message)
        .with_remedy("flatten the type, compute the constant with instructions, or give the metadata's nodes numbers")
}

/// Which named types contain which. LLVM's parser takes quadratic time on a chain of them.
#[derive(Default)]
struct NamedTypes<'text> {
    numbers: FxHashMap<&'text [u8], usize>,
    names: Vec<&'text [u8]>,
    containers: Vec<Vec<usize>>,
    /// The type whose definition is being read.
    open: Option<usize>,
}

impl<'text> NamedTypes<'text> {
    /// Reads the name at the start of `text`, and returns its length.
    fn read(&mut self, text: &'text [u8], depth: usize) -> usize {
        let length = match text {
            [_, b'"', quoted @ ..] => 2 + length_through(quoted, b"\""),
            _ => 1 + text[1..].iter().take_while(|byte| is_in_name(byte)).count(),
        };
        let (name, rest) = text.split_at(length);
        if depth == 0 {
            let body = rest
                .trim_ascii_start()
                .strip_prefix(b"=")
                .and_then(|rest| rest.trim_ascii_start().strip_prefix(b"type"));
            let has_parts = body.is_some_and(|body| matches!(body.trim_ascii_start(), [b'{' | b'<' | b'[', ..]));
            self.open = has_parts.then(|| self.number(name));
        } else if let Some(container) = self.open.filter(|_| !is_pointee(rest)) {
            let part = self.number(name);
            self.containers[part].push(container);
        }
        length
    }

    fn number(&mut self, name: &'text [u8]) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.containers.push(Vec::new());
            self.names.len() - 1
        })
    }

    /// Takes the types in layers, from those that contain no other.
    fn too_deep(&self) -> Option<&'text [u8]> {
        let mut parts_left = vec![0_usize; self.names.len()];
        for &container in self.containers.iter().flatten() {
            parts_left[container] += 1;
        }
        let mut layer: Vec<usize> = (0..self.names.len()).filter(|&ty| parts_left[ty] == 0).collect();
        // The innermost may be opaque, and so count for nothing.
        for _ in 0..=MOST_NESTING {
            let mut next = Vec::new();
            for &container in layer.iter().flat_map(|&part| &self.containers[part]) {
                parts_left[container] -= 1;
                if parts_left[container] == 0 {
                    next.push(container);
                }
            }
            if next.is_empty() {
                return None;
            }
            layer = next;
        }
        layer.first().map(|&ty| self.names[ty])
    }
}

/// Whether a typed pointer's `*` or address space follows.
fn is_pointee(rest: &[u8]) -> bool {
    let rest = rest.trim_ascii_start();
    rest.starts_with(b"*") || rest.starts_with(b"addrspace")
}
