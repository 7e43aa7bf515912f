//! The attributes of functions and calls.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::LazyLock;

use super::{List, Module, Type};
use crate::ffi::{Argument, Plain, Slice};

/// What an attribute is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The function or call as a whole.
    Function,
    /// Its result.
    Return,
    /// The parameter at an index.
    Parameter(u32),
}

impl Argument for Place {
    type Raw = u32;

    #[inline]
    fn into_raw(self) -> u32 {
        match self {
            Self::Function => u32::MAX,
            Self::Return => 0,
            Self::Parameter(index) => index.saturating_add(1).min(u32::MAX - 1),
        }
    }
}

macro_rules! attrs {
    ($($variant:ident = $name:literal,)+) => {
        /// A kind of attribute that LLVM defines.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Attr {
            $(#[doc = concat!("`", $name, "`.")] $variant,)+
        }

        const NAMES: &[&str] = &[$($name),+];
    };
}

attrs! {
    Align = "align",
    AlignStack = "alignstack",
    AllocKind = "allockind",
    AllocSize = "allocsize",
    AlwaysInline = "alwaysinline",
    ByRef = "byref",
    ByVal = "byval",
    Cold = "cold",
    Dereferenceable = "dereferenceable",
    DereferenceableOrNull = "dereferenceable_or_null",
    InAlloca = "inalloca",
    InReg = "inreg",
    Memory = "memory",
    MinSize = "minsize",
    Naked = "naked",
    Nest = "nest",
    NoAlias = "noalias",
    NoBuiltin = "nobuiltin",
    NoCallback = "nocallback",
    NoFree = "nofree",
    NoInline = "noinline",
    NoMerge = "nomerge",
    NonNull = "nonnull",
    NoRecurse = "norecurse",
    NoReturn = "noreturn",
    NoSync = "nosync",
    NoUndef = "noundef",
    NoUnwind = "nounwind",
    OptNone = "optnone",
    OptSize = "optsize",
    Preallocated = "preallocated",
    PresplitCoroutine = "presplitcoroutine",
    ReadNone = "readnone",
    ReadOnly = "readonly",
    Returned = "returned",
    ReturnsTwice = "returns_twice",
    SafeStack = "safestack",
    SanitizeAddress = "sanitize_address",
    SanitizeHwAddress = "sanitize_hwaddress",
    SanitizeThread = "sanitize_thread",
    SignExt = "signext",
    Speculatable = "speculatable",
    SpeculativeLoadHardening = "speculative_load_hardening",
    StrictFp = "strictfp",
    StructRet = "sret",
    SwiftAsync = "swiftasync",
    SwiftError = "swifterror",
    SwiftSelf = "swiftself",
    VscaleRange = "vscale_range",
    WillReturn = "willreturn",
    WriteOnly = "writeonly",
    ZeroExt = "zeroext",
}

impl Argument for Attr {
    type Raw = u32;

    /// The number that the linked LLVM gives to this kind.
    #[inline]
    fn into_raw(self) -> u32 {
        unsafe extern "C" {
            safe fn jlir_attribute_kind(name: Slice<'_, u8>) -> u32;
        }
        static KINDS: LazyLock<Vec<u32>> =
            LazyLock::new(|| NAMES.iter().map(|name| jlir_attribute_kind(Slice::new(name.as_bytes()))).collect());
        KINDS[self as usize]
    }
}

bitflags::bitflags! {
    /// The memory that a function may access.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[repr(transparent)]
    pub struct MemoryEffects: u8 {
        /// Reads what its pointer arguments point to.
        const READ_ARGUMENTS = 1;
        /// Writes what its pointer arguments point to.
        const WRITE_ARGUMENTS = 2;
        /// Reads memory that the module cannot reach.
        const READ_INACCESSIBLE = 4;
        /// Writes memory that the module cannot reach.
        const WRITE_INACCESSIBLE = 8;
        /// Reads any other memory.
        const READ_OTHER = 16;
        /// Writes any other memory.
        const WRITE_OTHER = 32;
        /// Reads and writes what its pointer arguments point to.
        const ARGUMENTS = 3;
        /// Reads and writes memory that the module cannot reach.
        const INACCESSIBLE = 12;
        /// Reads any memory.
        const READ = 21;
    }
}

impl Plain for MemoryEffects {}

handle! {
    /// One attribute, with its value.
    pub Attribute
}

/// An immutable list of the attributes of a function or call, its result and its parameters.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Attributes<'ir>(Option<NonNull<c_void>>, PhantomData<Attribute<'ir>>);

impl Plain for Attributes<'_> {}

bridged! { impl Attribute {
    /// The number of an attribute such as `align`; else 0.
    pub fn number(self) -> u64 = jlir_attribute_number;
    /// The type of an attribute such as `sret`.
    pub fn ty(self) -> Option<Type<'ir>> = jlir_attribute_type;
    /// The value of a string attribute; else empty.
    pub fn string(self) -> &'ir str = jlir_attribute_string;
}}

bridged! { impl Attributes {
    /// The attribute of a kind.
    pub fn get(self, place: Place, attr: Attr) -> Option<Attribute<'ir>> = jlir_attributes_get;
    /// The string attribute with a key.
    pub fn get_string(self, place: Place, key: &str) -> Option<Attribute<'ir>> = jlir_attributes_get_string;
    /// All the attributes of one place.
    pub fn at(self, place: Place) => List<Attribute<'ir>> = jlir_attributes_at;
    /// The memory that the list allows to be accessed.
    pub fn memory_effects(self) -> MemoryEffects = jlir_attributes_memory;
    /// The list with more attributes, which replace any of the same kinds.
    #[must_use]
    pub fn with(self, module: Module<'ir>, place: Place, added: &[Attribute<'ir>]) -> Attributes<'ir> = jlir_attributes_with;
    /// The list without any attribute of the same kind as `removed`.
    #[must_use]
    pub fn without(self, module: Module<'ir>, place: Place, removed: Attribute<'ir>) -> Attributes<'ir> = jlir_attributes_without;
}}

impl<'ir> Attributes<'ir> {
    /// The list without `attr` at `place`, where it need not be.
    #[must_use]
    pub fn without_kind(self, module: Module<'ir>, place: Place, attr: Attr) -> Self {
        self.get(place, attr).map_or(self, |found| self.without(module, place, found))
    }
}

bridged! { impl Module {
    fn try_attribute(self, attr: Attr, number: u64) -> Option<Attribute<'ir>> = jlir_attribute_new;
    /// A string attribute.
    pub fn string_attribute(self, key: &str, value: &str) -> Attribute<'ir> = jlir_attribute_new_string;
    /// The `memory` attribute.
    pub fn memory_attribute(self, effects: MemoryEffects) -> Attribute<'ir> = jlir_attribute_new_memory;
    /// The `allocsize` attribute for the parameter that holds the size.
    pub fn alloc_size_attribute(self, parameter: u32) -> Attribute<'ir> = jlir_attribute_new_alloc_size;
}}

impl<'ir> Module<'ir> {
    /// An attribute that has no value.
    ///
    /// # Panics
    /// If attributes of that kind hold a type.
    #[track_caller]
    pub fn attribute(self, attr: Attr) -> Attribute<'ir> {
        self.number_attribute(attr, 0)
    }

    /// An attribute that holds a number, such as `align`.
    ///
    /// # Panics
    /// If attributes of that kind hold a type.
    #[track_caller]
    pub fn number_attribute(self, attr: Attr, number: u64) -> Attribute<'ir> {
        self.try_attribute(attr, number).expect("the attribute holds a type")
    }
}
