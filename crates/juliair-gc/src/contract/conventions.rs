//! Where the calling conventions of x86-64 and AArch64 Linux put arguments and results.

use juliair_core::ir::{Attr, Attributes, Call, Function, Kind, Place, Type, TypeKind};
use juliair_core::{Error, ErrorKind, PassContext};

use super::calls::TAIL_CONVENTIONS;

/// LLVM's numbers.
pub(crate) const FAST: u32 = 8;
pub(crate) const PRESERVE_MOST: u32 = 14;
pub(crate) const TAIL: u32 = 18;

/// The attributes of a parameter that say where it goes.
pub(crate) const PLACING_ATTRIBUTES: [Attr; 9] = {
    use Attr::*;
    [ByVal, InAlloca, InReg, Nest, Preallocated, StructRet, SwiftAsync, SwiftError, SwiftSelf]
};

const WORD: u32 = 8;
const STACK_ALIGNMENT: u64 = 16;
pub(crate) const FLOAT_REGISTERS: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    X86,
    AArch64,
}

impl Target {
    /// # Errors
    /// If the module is for any other.
    pub(crate) fn of(cx: &PassContext<'_>) -> Result<Self, Error> {
        let triple = triple(cx);
        let is_linux = triple.contains("-linux") && !triple.ends_with("32") && cx.module().pointer_size(0) == WORD;
        match triple.split('-').next() {
            Some("x86_64" | "amd64") if is_linux => Ok(Self::X86),
            Some("aarch64" | "arm64") if is_linux => Ok(Self::AArch64),
            _ => Err(Error::new(ErrorKind::Target, format!("there are no stack maps for `{triple}`")).with_remedy(
                "they are for Linux on x86-64 and AArch64: leave them out of the description, to get linked frames",
            )),
        }
    }

    /// The bytes of arguments that a function takes off the stack as it returns; `None` if that is not known here.
    pub(crate) fn popped_bytes<'ir>(
        self,
        convention: u32,
        signature: Type<'ir>,
        attributes: Attributes<'ir>,
        cx: &PassContext<'_>,
    ) -> Option<u32> {
        if !TAIL_CONVENTIONS.contains(&convention) || convention == TAIL && has_argument_area(cx) {
            return Some(0);
        }
        let bytes = self.stack_bytes(signature, attributes)?;
        // The stack stays aligned, on x86 together with the return address.
        Some(match self {
            Self::X86 => (bytes + WORD).next_multiple_of(2 * WORD) - WORD,
            Self::AArch64 => bytes.next_multiple_of(2 * WORD),
        })
    }

    pub(crate) fn integer_registers(self) -> u32 {
        if self == Self::X86 { 6 } else { 8 }
    }

    /// The bytes of arguments that are passed on the stack, if each is a scalar that is passed in the usual way.
    pub(crate) fn stack_bytes<'ir>(self, signature: Type<'ir>, attributes: Attributes<'ir>) -> Option<u32> {
        let (mut integers, mut floats) = (0_u32, 0_u32);
        for (index, ty) in (0..).zip(signature.parameters()) {
            let has = |attr| attributes.get(Place::Parameter(index), attr).is_some();
            if has(Attr::SwiftSelf) {
                continue;
            }
            if PLACING_ATTRIBUTES.into_iter().any(has) {
                return None;
            }
            *if is_float(ty) { &mut floats } else { is_integer(ty).then_some(&mut integers)? } += 1;
        }
        let registers = self.integer_registers();
        let is_usual = !signature.is_variadic() && signature.result().is_some_and(is_returned_in_registers);
        is_usual.then(|| (integers.saturating_sub(registers) + floats.saturating_sub(FLOAT_REGISTERS)) * WORD)
    }
}

pub(crate) fn is_float(ty: Type<'_>) -> bool {
    matches!(ty.kind(), TypeKind::Float | TypeKind::Double)
}

pub(crate) fn is_integer(ty: Type<'_>) -> bool {
    ty.is_pointer() || ty.int_width().is_some_and(|bits| bits <= 64)
}

/// LLVM crashes on a recorded call whose result needs a hidden argument.
pub(crate) fn is_returned_in_registers(ty: Type<'_>) -> bool {
    let is_scalar = |ty| is_float(ty) || is_integer(ty);
    let is_pair = matches!(ty.kind(), TypeKind::Struct | TypeKind::Array)
        && (1..=2).contains(&ty.element_count())
        && (0..ty.element_count()).all(|index| ty.element(index).is_some_and(is_scalar));
    ty.is_void() || is_scalar(ty) || is_pair
}

/// Whether `function` may need its stack aligned to more than its caller's is.
pub(crate) fn realigns_stack(function: Function<'_>) -> bool {
    function.has_attribute(Attr::AlignStack)
        || function.string_attribute("stackrealign").is_some()
        || function.instructions().any(|inst| match inst.as_call() {
            Some(call) => call.llvm_intrinsic().is_none() && may_stack_wide_value(call),
            None => inst.kind() == Kind::Alloca && inst.alignment() > STACK_ALIGNMENT,
        })
}

/// Whether an argument or the result may go through the stack with such an alignment, as a ninth `<8 x float>` does.
fn may_stack_wide_value<'ir>(call: Call<'ir>) -> bool {
    let module = call.function().module();
    let is_wide = |ty: Type<'ir>| module.alloc_size(ty).is_some() && module.alignment_of(ty) > STACK_ALIGNMENT;
    // Every target has registers of 16 bytes.
    let registers = |ty: Type<'ir>| match ty.kind() {
        TypeKind::Struct | TypeKind::Array => u64::MAX,
        _ if is_integer(ty) => 0,
        _ => module.alloc_size(ty).map_or(0, |bytes| bytes.div_ceil(16)),
    };
    let is_wide_copy = |index| {
        let attribute = |attr| call.attribute(Place::Parameter(index), attr);
        let is_aligned = || attribute(Attr::Align).is_some_and(|align| align.number() > STACK_ALIGNMENT);
        attribute(Attr::ByVal).is_some_and(|copy| copy.ty().is_some_and(is_wide) || is_aligned())
    };
    let types = || call.arguments().map(|argument| argument.ty());
    let may_overflow = || {
        call.signature().is_variadic() || types().map(registers).fold(0, u64::saturating_add) > FLOAT_REGISTERS.into()
    };
    is_wide(call.ty()) && registers(call.ty()) > 2
        || call.calling_convention() != TAIL && types().any(is_wide) && may_overflow()
        || (0..call.argument_count()).any(is_wide_copy)
}

/// Whether only LLVM compiles functions with this convention, so that one which is called so has been lowered like its caller.
pub(crate) fn is_llvms_own(convention: u32) -> bool {
    convention == FAST || TAIL_CONVENTIONS.contains(&convention)
}

/// Whether `tailcc` is to become a convention that pops nothing.
pub(crate) fn has_argument_area(cx: &PassContext<'_>) -> bool {
    cx.runtime().collector().is_some_and(|collector| collector.argument_area().is_some())
}

/// The module's target, or else the machine's, or else this host's.
pub(crate) fn triple(cx: &PassContext<'_>) -> String {
    let stated = [Some(cx.module().triple()), cx.machine().map(|machine| machine.triple())];
    let host = || format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    stated.into_iter().flatten().find(|triple| !triple.is_empty()).map_or_else(host, str::to_owned)
}
