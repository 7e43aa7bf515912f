//! Calls, their operand bundles, and LLVM's intrinsics.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Attr, Attribute, Attributes, Function, Inst, MemoryEffects, Place, Type, Value};
use crate::ffi::{Plain, Slice};

handle! {
    /// A `call`, `invoke` or `callbr`. Its first operands are its arguments.
    pub Call: Inst
}

/// What a call says about tail calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u8)]
pub enum TailKind {
    /// Nothing.
    None,
    /// `tail`: the callee does not access the caller's stack.
    Tail,
    /// `musttail`.
    MustTail,
    /// `notail`.
    NoTail,
}

impl Plain for TailKind {}

/// An operand bundle of a call.
#[derive(Clone, Debug)]
pub struct Bundle<'ir> {
    call: Call<'ir>,
    tag: &'ir str,
    operands: Range<u32>,
}

impl<'ir> Bundle<'ir> {
    /// The bundle's name.
    pub fn tag(&self) -> &'ir str {
        self.tag
    }

    /// Which of the call's operands are the bundle's.
    pub fn operand_range(&self) -> Range<u32> {
        self.operands.clone()
    }

    /// The bundle's operands.
    pub fn values(&self) -> impl Iterator<Item = Value<'ir>> + use<'ir> {
        let call = self.call;
        self.operand_range().map_while(move |index| call.try_operand(index))
    }
}

bridged! { impl Call {
    fn try_target(self) -> Option<Value<'ir>> = jlir_call_target;
    /// The function that is called directly. Its signature may differ from the call's.
    pub fn callee(self) -> Option<Function<'ir>> = jlir_call_callee;
    /// Calls another function, with that function's signature.
    pub fn set_callee(self, callee: Function<'ir>) = jlir_call_set_callee;
    /// The signature that the call uses.
    pub fn signature(self) -> Type<'ir> = jlir_call_function_type;
    /// The number of arguments.
    pub fn argument_count(self) -> u32 = jlir_call_argument_count;
    /// LLVM's number for the calling convention.
    pub fn calling_convention(self) -> u32 = jlir_call_convention;
    /// Sets the calling convention.
    pub fn set_calling_convention(self, convention: u32) = jlir_call_set_convention;
    /// The tail-call marker.
    pub fn tail_kind(self) -> TailKind = jlir_call_tail_kind;
    /// Sets the tail-call marker of a plain call.
    pub fn set_tail_kind(self, kind: TailKind) = jlir_call_set_tail_kind;
    /// The attributes of the call site alone.
    pub fn attributes(self) -> Attributes<'ir> = jlir_call_attributes;
    /// Replaces the attributes of the call site.
    pub fn set_attributes(self, attributes: Attributes<'ir>) = jlir_call_set_attributes;
    /// The memory that the call may access, by its own attributes and its callee's.
    pub fn memory_effects(self) -> MemoryEffects = jlir_call_memory;
    /// The number of operand bundles.
    pub fn bundle_count(self) -> u32 = jlir_call_bundle_count;
    fn read_bundle(self, index: u32, begin: &mut u32, end: &mut u32) -> &'ir str = jlir_call_bundle;
}}

impl<'ir> Call<'ir> {
    /// What is called.
    ///
    /// # Panics
    /// If the call was erased.
    #[inline]
    #[track_caller]
    pub fn target(self) -> Value<'ir> {
        self.try_target().expect("the call was erased")
    }

    /// The arguments in order.
    #[inline]
    pub fn arguments(self) -> impl Iterator<Item = Value<'ir>> {
        (0..self.argument_count()).map_while(move |index| self.try_operand(index))
    }

    /// The operand bundles in order.
    #[inline]
    pub fn bundles(self) -> impl Iterator<Item = Bundle<'ir>> {
        (0..self.bundle_count()).map(move |index| {
            let (mut begin, mut end) = (0, 0);
            let tag = self.read_bundle(index, &mut begin, &mut end);
            Bundle { call: self, tag, operands: begin..end }
        })
    }

    /// An attribute of the call site, or else of the callee.
    #[inline]
    pub fn attribute(self, place: Place, attr: Attr) -> Option<Attribute<'ir>> {
        self.attributes().get(place, attr).or_else(|| self.callee()?.attributes().get(place, attr))
    }

    /// A string attribute of the call site, or else of the callee.
    #[inline]
    pub fn string_attribute(self, place: Place, key: &str) -> Option<Attribute<'ir>> {
        self.attributes().get_string(place, key).or_else(|| self.callee()?.attributes().get_string(place, key))
    }

    /// Adds attributes to the call site.
    pub fn add_attributes(self, place: Place, added: &[Attribute<'ir>]) {
        self.set_attributes(self.attributes().with(self.function().module(), place, added));
    }

    /// The intrinsic of LLVM's that is called.
    #[inline]
    pub fn llvm_intrinsic(self) -> Option<LlvmIntrinsic> {
        self.callee()?.llvm_intrinsic()
    }
}

macro_rules! llvm_intrinsics {
    ($($variant:ident = $name:literal,)+) => {
        /// An intrinsic that LLVM itself defines.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum LlvmIntrinsic {
            $(#[doc = concat!("`", $name, "`.")] $variant,)+
            /// One that is not in this list.
            Other,
        }

        const NAMES: &[(LlvmIntrinsic, &str)] = &[$((LlvmIntrinsic::$variant, $name)),+];
    };
}

llvm_intrinsics! {
    LifetimeStart = "llvm.lifetime.start",
    LifetimeEnd = "llvm.lifetime.end",
    Memcpy = "llvm.memcpy",
    Memmove = "llvm.memmove",
    Memset = "llvm.memset",
    MemcpyInline = "llvm.memcpy.inline",
    MemsetInline = "llvm.memset.inline",
    DbgDeclare = "llvm.dbg.declare",
    DbgValue = "llvm.dbg.value",
    DbgAssign = "llvm.dbg.assign",
    DbgLabel = "llvm.dbg.label",
    Assume = "llvm.assume",
    Trap = "llvm.trap",
    InvariantStart = "llvm.invariant.start",
    InvariantEnd = "llvm.invariant.end",
    MaskedLoad = "llvm.masked.load",
    MaskedStore = "llvm.masked.store",
    MaskedGather = "llvm.masked.gather",
    MaskedScatter = "llvm.masked.scatter",
    Fma = "llvm.fma",
    Fmuladd = "llvm.fmuladd",
    Ptrmask = "llvm.ptrmask",
    ThreadPointer = "llvm.thread.pointer",
    ThreadlocalAddress = "llvm.threadlocal.address",
    StackSave = "llvm.stacksave",
    StackRestore = "llvm.stackrestore",
}

/// The numbers that the linked LLVM gives to [`NAMES`].
static IDS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    unsafe extern "C" {
        safe fn jlir_llvm_intrinsic_id(name: Slice<'_, u8>) -> u32;
    }
    NAMES.iter().map(|(_, name)| jlir_llvm_intrinsic_id(Slice::new(name.as_bytes()))).collect()
});

impl LlvmIntrinsic {
    #[inline]
    pub(crate) fn from_id(id: u32) -> Option<Self> {
        (id != 0).then(|| IDS.iter().position(|&known| known == id).map_or(Self::Other, |index| NAMES[index].0))
    }

    pub(crate) fn id(self) -> Option<u32> {
        IDS.get(self as usize).copied().filter(|&id| id != 0)
    }
}
