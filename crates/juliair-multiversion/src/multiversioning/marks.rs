//! The function attributes that carry annotation's decisions to cloning. Julia annotates a whole
//! image and then splits it, so a declaration may have them too.

use juliair_core::Error;
use juliair_core::ir::{Function, List, Module, Place};

use super::problem;

/// The targets that clone the function, as the bits of a hexadecimal number.
pub(super) const CLONES: &str = "julia.mv.clones";
/// The function needs a slot.
pub(super) const NEEDS_SLOT: &str = "julia.mv.reloc";
/// A global's initial value refers to the function, so Julia must list it in `jl_fvars`.
const IN_INITIALIZER: &str = "julia.mv.fvar";

/// A function that is defined here, or cloned elsewhere.
pub(super) struct Marked<'ir> {
    pub(super) function: Function<'ir>,
    /// The indices of the targets that clone it, ascending; `None` without the attribute.
    pub(super) clones: Option<List<usize>>,
    pub(super) needs_slot: bool,
    pub(super) in_initializer: bool,
}

impl Marked<'_> {
    pub(super) fn is_cloned_for(&self, target: usize) -> bool {
        self.targets().binary_search(&target).is_ok()
    }

    pub(super) fn targets(&self) -> &[usize] {
        self.clones.as_deref().unwrap_or_default()
    }

    pub(super) fn write(&self) {
        let module = self.function.module();
        let clones = self.clones.as_deref().map(|clones| module.string_attribute(CLONES, &print_set(clones)));
        let slot = self.needs_slot.then(|| module.string_attribute(NEEDS_SLOT, ""));
        let listed = self.in_initializer.then(|| module.string_attribute(IN_INITIALIZER, ""));
        let attributes: List<_> = [clones, slot, listed].into_iter().flatten().collect();
        self.function.add_attributes(Place::Function, &attributes);
    }
}

/// The functions that multiversioning concerns, in the module's order.
pub(super) fn read(module: Module<'_>, target_count: usize) -> Result<Vec<Marked<'_>>, Error> {
    let mut functions = Vec::new();
    for function in module.functions() {
        let text = function.string_attribute(CLONES);
        if text.is_none() && function.is_declaration() {
            continue;
        }
        let parse = |text| {
            parse_set(text).filter(|set| set.last().is_none_or(|&last| last < target_count)).ok_or_else(|| {
                let message = format!("`\"{CLONES}\"=\"{text}\"` is not a set of the module's {target_count} targets");
                problem(message, "write a hexadecimal number with bit N set for target N").in_function(function)
            })
        };
        let needs_slot = function.string_attribute(NEEDS_SLOT).is_some();
        functions.push(Marked { function, clones: text.map(parse).transpose()?, needs_slot, in_initializer: false });
    }
    Ok(functions)
}

/// Target 0 is left out, as it has no clones.
fn parse_set(text: &str) -> Option<List<usize>> {
    let mut set = List::new();
    for (position, digit) in text.chars().rev().enumerate() {
        let digit = digit.to_digit(16)?;
        set.extend((0..4).filter(|bit| digit >> bit & 1 == 1).map(|bit| position * 4 + bit).filter(|&index| index > 0));
    }
    (!text.is_empty()).then_some(set)
}

fn print_set(set: &[usize]) -> String {
    let mut digits = vec![0; set.last().map_or(0, |last| last / 4) + 1];
    for index in set {
        digits[index / 4] |= 1 << (index % 4);
    }
    digits.iter().rev().map(|&digit: &usize| char::from(b"0123456789ABCDEF"[digit])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_of_any_width_round_trip() {
        for (set, text) in [(&[1, 3][..], "A"), (&[1, 4], "12"), (&[2, 69], "200000000000000004"), (&[], "0")] {
            assert_eq!(print_set(set), text);
            assert_eq!(parse_set(text).unwrap().as_slice(), set);
        }
    }

    #[test]
    fn other_text_is_no_set() {
        assert!(["", "0x2", "-2", "g", "2 "].iter().all(|text| parse_set(text).is_none()));
    }
}
