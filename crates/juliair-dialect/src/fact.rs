//! The facts about a runtime that its IR does not spell out.

use std::fmt;

use crate::DialectError;

/// What values a fact takes.
#[derive(Clone, Copy)]
enum Domain {
    /// A byte offset, size or count.
    Size,
    Alignment,
    SignedOffset,
    Address,
    Flag,
    Symbol,
    CfunctionCache,
    Text,
}

macro_rules! facts {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal, $option:literal: $domain:ident;)+) => {
        /// A fact about a Julia runtime. Offsets and sizes are in bytes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Fact {
            $($(#[$doc])+ $variant,)+
        }

        impl Fact {
            /// Every fact.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The fact's name, such as `task_ptls`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// The pass option that gives it in pipeline text, such as `task-ptls`.
            pub const fn option(self) -> &'static str {
                match self { $(Self::$variant => $option,)+ }
            }

            const fn domain(self) -> Domain {
                match self { $(Self::$variant => Domain::$domain,)+ }
            }
        }
    };
}

facts! {
    /// Where a task holds its chain of GC frames.
    TaskGcstack = "task_gcstack", "task-gcstack": Size;
    /// Where a task holds its world age.
    TaskWorldAge = "task_world_age", "task-world-age": Size;
    /// Where a task holds its thread's state.
    TaskPtls = "task_ptls", "task-ptls": Size;
    /// Where a task holds its innermost exception handler.
    TaskEh = "task_eh", "task-eh": Size;
    /// Where a task holds its reset context, for cancellation.
    TaskResetCtx = "task_reset_ctx", "task-reset-ctx": Size;
    /// Where a thread's state holds the address of the safepoint page.
    TlsSafepoint = "tls_safepoint", "tls-safepoint": Size;
    /// Where a thread's state holds its GC state byte.
    TlsGcState = "tls_gc_state", "tls-gc-state": Size;
    /// The size of an exception handler.
    HandlerSize = "handler_size", "handler-size": Size;
    /// The alignment of an exception handler.
    HandlerAlign = "handler_align", "handler-align": Alignment;
    /// The name of the runtime's `setjmp`.
    Setjmp = "setjmp", "setjmp": Symbol;
    /// The size of a reset context.
    ResetCtxSize = "reset_ctx_size", "reset-ctx-size": Size;
    /// The alignment of a reset context.
    ResetCtxAlign = "reset_ctx_align", "reset-ctx-align": Alignment;
    /// Where a reset context saves the chain of GC frames.
    ResetCtxGcstack = "reset_ctx_gcstack", "reset-ctx-gcstack": Size;
    /// Where a reset context saves the exception handler.
    ResetCtxEh = "reset_ctx_eh", "reset-ctx-eh": Size;
    /// Where a reset context holds its `setjmp` buffer.
    ResetCtxMctx = "reset_ctx_mctx", "reset-ctx-mctx": Size;
    /// Whether images may read the GC stack through ELF thread-local storage.
    TlsElfSupport = "tls_elf_support", "tls-elf-support": Flag;
    /// The GC stack's distance from the thread pointer in one process, or -1 if it has none.
    TlsOffset = "tls_offset", "tls-offset": SignedOffset;
    /// The address of the GC stack's getter in one process.
    PgcstackGetter = "pgcstack_getter", "pgcstack-getter": Address;
    /// The argument of that getter in one process.
    PgcstackKey = "pgcstack_key", "pgcstack-key": Address;
    /// The bit at which a `DataType`'s flags hold its small tag.
    SmalltagShift = "smalltag_shift", "smalltag-shift": Size;
    /// Where a `DataType` holds the vector of its fields' types.
    DatatypeTypes = "datatype_types", "datatype-types": Size;
    /// Where a `DataType` holds its layout.
    DatatypeLayout = "datatype_layout", "datatype-layout": Size;
    /// Where a `DataType` holds its flags.
    DatatypeFlags = "datatype_flags", "datatype-flags": Size;
    /// Where a layout starts to describe its fields.
    LayoutFields = "layout_fields", "layout-fields": Size;
    /// How many small tags there are.
    MaxSmallTag = "max_small_tag", "max-small-tag": Size;
    /// The size of the data at a `@cfunction`'s call site.
    CfuncdataSize = "cfuncdata_size", "cfuncdata-size": Size;
    /// Where a `@cfunction` caches its entry point: `arguments` or `cfuncdata`.
    CfunctionCache = "cfunction_cache", "cfunction-cache": CfunctionCache;
    /// The triple that the JIT compiles for.
    JitTriple = "jit_triple", "jit-triple": Text;
    /// The CPU that the JIT compiles for.
    JitCpu = "jit_cpu", "jit-cpu": Text;
    /// The features that the JIT compiles for, such as `+fma,-avx512fp16`.
    JitFeatures = "jit_features", "jit-features": Text;
}

/// The value of a [`Fact`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FactValue {
    /// An offset, size, count or address.
    Integer(i64),
    /// A yes or no.
    Flag(bool),
    /// A name.
    Text(String),
}

impl Fact {
    /// Whether the fact holds for one process only, so that code which embeds it runs nowhere else.
    pub const fn is_per_process(self) -> bool {
        matches!(self, Self::TlsOffset | Self::PgcstackGetter | Self::PgcstackKey)
    }

    /// What a value of this fact must be, in words.
    pub const fn requirement(self) -> &'static str {
        match self.domain() {
            Domain::Size => "an integer from 0 to 2147483647",
            Domain::Alignment => "a positive power of two, at most 1073741824",
            Domain::SignedOffset => "an integer",
            Domain::Address => "an address, in decimal or as 0x and hexadecimal digits",
            Domain::Flag => "yes or no",
            Domain::Symbol => "a symbol's name",
            Domain::CfunctionCache => "arguments or cfuncdata",
            Domain::Text => "text",
        }
    }

    /// Reads a value as pipeline text spells it.
    ///
    /// # Errors
    /// If the text does not meet [`Fact::requirement`].
    pub fn parse(self, text: &str) -> Result<FactValue, DialectError> {
        let value = match self.domain() {
            Domain::Flag => match text {
                "yes" | "true" => Some(FactValue::Flag(true)),
                "no" | "false" => Some(FactValue::Flag(false)),
                _ => None,
            },
            Domain::Symbol | Domain::CfunctionCache | Domain::Text => Some(text.into()),
            Domain::Address => {
                let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
                u64::from_str_radix(digits, radix).ok().map(|address| address.cast_signed().into())
            }
            Domain::Size | Domain::Alignment | Domain::SignedOffset => text.parse().ok().map(FactValue::Integer),
        };
        self.validate(value.ok_or_else(|| self.invalid(text))?)
    }

    pub(crate) fn validate(self, value: FactValue) -> Result<FactValue, DialectError> {
        let is_size = |number: i64| (0..=i64::from(i32::MAX)).contains(&number);
        let valid = match (self.domain(), &value) {
            (Domain::Size, &FactValue::Integer(number)) => is_size(number),
            (Domain::Alignment, &FactValue::Integer(number)) => is_size(number) && number.count_ones() == 1,
            (Domain::SignedOffset | Domain::Address, FactValue::Integer(_)) | (Domain::Flag, FactValue::Flag(_)) => {
                true
            }
            (Domain::Symbol, FactValue::Text(name)) => {
                !name.is_empty() && !name.contains('\0') && !name.starts_with("llvm.")
            }
            (Domain::CfunctionCache, FactValue::Text(place)) => place == "arguments" || place == "cfuncdata",
            (Domain::Text, FactValue::Text(_)) => true,
            _ => false,
        };
        if valid { Ok(value) } else { Err(self.invalid(&value.to_string())) }
    }

    pub(crate) fn invalid(self, text: &str) -> DialectError {
        DialectError::InvalidValue { name: self.option(), text: text.to_owned(), requirement: self.requirement() }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for FactValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Flag(flag) => f.write_str(if *flag { "yes" } else { "no" }),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl From<i64> for FactValue {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for FactValue {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<&str> for FactValue {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
