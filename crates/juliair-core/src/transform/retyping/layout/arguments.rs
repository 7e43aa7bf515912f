//! Passing wide integers on x86 as the LLVMs that did not align them did.
//!
//! Those passed each word on its own, so an `i128` could start in the last register and end on the stack. Newer ones
//! keep it together, and align it there. Julia's own code calls ours and the reverse, so where the two differ, an
//! argument becomes an array of words, which every LLVM passes in the old way.

use juliair_dialect::{Behaviour, Dialect};

use super::types::is_wide_integer;
use crate::ir::{Attr, Attributes, Builder, Call, Function, HandleMap, Kind, List, Module, Place, Type, Value};

pub(super) struct SplitArguments<'ir> {
    module: Module<'ir>,
    /// How many words all LLVMs pass alike.
    registers: u64,
    signatures: HandleMap<Type<'ir>, Option<Type<'ir>>>,
}

impl<'ir> SplitArguments<'ir> {
    /// `None` if the module's convention has not changed.
    pub(super) fn new(module: Module<'ir>, dialect: Dialect) -> Option<Self> {
        let triple = module.triple();
        let is_windows = ["windows", "mingw", "win32"].iter().any(|system| triple.contains(system));
        let registers = match crate::analysis::architecture(triple) {
            _ if dialect.has(Behaviour::X86_ALIGNS_TO_16) => return None,
            "x86_64" if !is_windows => 6,
            "x86_64" | "i386" => 0,
            _ => return None,
        };
        Some(Self { module, registers, signatures: HandleMap::default() })
    }

    /// The signature that a function or call needs in place of its own, if any.
    #[inline]
    pub(super) fn new_signature(&mut self, signature: Type<'ir>, target: Value<'ir>) -> Option<Type<'ir>> {
        let (module, registers) = (self.module, self.registers);
        let new = *self.signatures.entry(signature).or_insert_with(|| split_signature(module, signature, registers));
        let is_intrinsic = |function: Function<'ir>| ["llvm.", "julia."].iter().any(|it| function.name_starts_with(it));
        new.filter(|_| target.kind() != Kind::InlineAsm && !target.as_function().is_some_and(is_intrinsic))
    }
}

fn split_signature<'ir>(module: Module<'ir>, signature: Type<'ir>, registers: u64) -> Option<Type<'ir>> {
    let word = module.size_type();
    // LLVM first widens an integer to a power of two.
    let words = |bits: u32| u64::from(bits.next_power_of_two().div_ceil(8 * module.pointer_size(0)));
    // Counting too many is harmless. A large result may take a register for its address.
    let most_words = |ty: Type<'ir>| match ty.int_width() {
        Some(bits) => words(bits),
        None if ty.is_floating_point() => 0,
        None if ty.is_pointer() => 1,
        None => registers,
    };
    let (result, mut parameters) = (signature.result()?, signature.parameters());
    let for_result = u64::from(!result.is_void() && most_words(result) > 2);
    let fits = parameters.iter().map(|&ty| most_words(ty)).sum::<u64>() + for_result <= registers;
    if fits || !parameters.iter().any(|&ty| is_wide_integer(ty)) {
        return None;
    }
    for parameter in parameters.iter_mut().filter(|ty| is_wide_integer(**ty)) {
        *parameter = word.array(most_words(*parameter));
    }
    Some(result.function(&parameters, signature.is_variadic()))
}

/// The parameters that change, each with its new type.
fn changes<'ir>(old: Type<'ir>, new: Type<'ir>) -> impl Iterator<Item = (u32, Type<'ir>)> {
    let pairs = (0..).zip(old.parameters().into_iter().zip(new.parameters()));
    pairs.filter(|(_, (old, new))| old != new).map(|(index, (_, new))| (index, new))
}

/// An integer's attributes do not fit an array.
fn without_parameter<'ir>(module: Module<'ir>, attributes: Attributes<'ir>, index: u32) -> Attributes<'ir> {
    let place = Place::Parameter(index);
    attributes.at(place).into_iter().fold(attributes, |rest, attribute| rest.without(module, place, attribute))
}

/// The integer as wide as an array of words, and where each word lies in it.
fn shifts<'ir>(module: Module<'ir>, words: Type<'ir>) -> (Type<'ir>, impl Iterator<Item = (u32, Value<'ir>)>) {
    let (count, bits) = (words.element_count() as u32, 8 * module.pointer_size(0));
    let whole = module.int_type(count * bits);
    (whole, (0..count).map(move |index| (index, whole.constant((index * bits).into()))))
}

pub(super) fn split_parameters<'ir>(function: Function<'ir>, signature: Type<'ir>) {
    let module = function.module();
    for (index, words) in changes(function.signature(), signature) {
        function.set_attributes(without_parameter(module, function.attributes(), index));
        let parameter = function.parameter(index).expect("the signature has it");
        let (integer, uses) = (parameter.ty(), parameter.uses());
        parameter.set_type(words);
        let Some(at) = function.entry().map(Builder::at_start) else { continue };
        let (whole, shifts) = shifts(module, words);
        let parts: List<_> = shifts
            .map(|(word, shift)| {
                at.binary(Kind::Shl, at.resize_unsigned(at.extract_value(parameter, &[word]), whole), shift)
            })
            .collect();
        let joined = parts.into_iter().reduce(|low, high| at.binary(Kind::Or, low, high)).expect("there are words");
        let joined = at.resize_unsigned(joined, integer);
        for site in uses {
            site.user().replace_operand(site.index(), joined);
        }
    }
    function.set_inner_type(signature);
}

pub(super) fn split_arguments<'ir>(call: Call<'ir>, signature: Type<'ir>, is_signed: &[bool]) {
    let at = Builder::before(call.inst());
    let module = at.module();
    for (index, words) in changes(call.signature(), signature) {
        let (whole, shifts) = shifts(module, words);
        let extension = if is_signed[index as usize] { Kind::SExt } else { Kind::ZExt };
        let argument = at.cast(extension, call.operand(index), whole);
        let mut split = words.poison();
        for (word, shift) in shifts {
            let part = at.resize_unsigned(at.binary(Kind::LShr, argument, shift), module.size_type());
            split = at.insert_value(split, part, &[word]);
        }
        call.set_attributes(without_parameter(module, call.attributes(), index));
        call.replace_operand(index, split);
    }
    call.set_inner_type(signature);
}

/// Which arguments of `call` are extended with their sign, as its callee may say until that is split.
pub(super) fn signed_arguments(call: Call<'_>) -> Vec<bool> {
    (0..call.argument_count()).map(|index| call.attribute(Place::Parameter(index), Attr::SignExt).is_some()).collect()
}
