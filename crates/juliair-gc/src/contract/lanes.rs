//! LLVM's intrinsics that only move GC pointers between the lanes of vectors, or adjust them.

use juliair_core::ir::{Call, LlvmIntrinsic, Type, TypeKind};

/// How each lane of a call's result follows from its arguments.
#[derive(Clone, Copy)]
pub(crate) enum LaneMove {
    /// It points into the same object as that lane of the first argument.
    Adjusts,
    /// It is the lane this far on in the first two arguments, taken as one vector.
    Shifts(u64),
    /// The second argument replaces lanes of the first from this one on.
    Inserts(u64),
    Reverses,
    /// It alternates between the two arguments.
    Interleaves,
    /// The result has the even lanes of the argument, and then the odd ones.
    Deinterleaves,
}

impl LaneMove {
    pub(crate) fn of(call: Call<'_>) -> Option<Self> {
        if call.llvm_intrinsic()? == LlvmIntrinsic::Ptrmask {
            return Some(Self::Adjusts);
        }
        let name = call.target().name();
        let name = name.strip_prefix("llvm.experimental.").or_else(|| name.strip_prefix("llvm."))?;
        let is = |prefix| name.starts_with(prefix);
        let last = || call.arguments().last()?.as_i64();
        Some(match () {
            () if is("launder.invariant.group.") || is("strip.invariant.group.") => Self::Adjusts,
            () if is("vector.extract.") && !is("vector.extract.last") => Self::Shifts(last()?.try_into().ok()?),
            () if is("vector.insert.") => Self::Inserts(last()?.try_into().ok()?),
            () if is("vector.splice.right.") => Self::Shifts(call.ty().element_count().checked_add_signed(-last()?)?),
            () if is("vector.splice.") => {
                let (width, start) = (call.ty().element_count(), last()?);
                Self::Shifts(if start < 0 { width.saturating_add_signed(start) } else { start.cast_unsigned() })
            }
            () if is("vector.reverse.") => Self::Reverses,
            () if is("vector.interleave2.") => Self::Interleaves,
            () if is("vector.deinterleave2.") => Self::Deinterleaves,
            () => return None,
        })
    }

    /// The argument, and the lane of it, that `lane` of the result comes from. All vectors have a fixed length.
    pub(crate) fn source(self, call: Call<'_>, lane: u64) -> (u32, u64) {
        let width = |argument| call.operand(argument).ty().element_count();
        match self {
            Self::Shifts(start) if start + lane >= width(0) => (1, start + lane - width(0)),
            Self::Shifts(start) => (0, start + lane),
            Self::Inserts(start) if (start..start + width(1)).contains(&lane) => (1, lane - start),
            Self::Adjusts | Self::Inserts(_) => (0, lane),
            Self::Reverses => (0, width(0) - 1 - lane),
            Self::Interleaves => ((lane % 2) as u32, lane / 2),
            Self::Deinterleaves => (0, 2 * lane % width(0) + 2 * lane / width(0)),
        }
    }
}

/// Whether the number of a vector's lanes is known only at run time, so that no slots can hold them. It has an
/// object only if all of them point into one, as the addresses of `table[index[i]]` do.
pub(crate) fn is_scalable(ty: Type<'_>) -> bool {
    match ty.kind() {
        TypeKind::Struct => ty.element(0).is_some_and(|first| first.kind() == TypeKind::ScalableVector),
        kind => kind == TypeKind::ScalableVector,
    }
}
