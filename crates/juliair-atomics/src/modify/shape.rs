//! How an operation's result depends on the old value, which decides whether `atomicrmw` can do it.

use juliair_core::ir::{Call, Function, Inst, Kind, List, Value, llvm_major_version};

/// The prefix of the intrinsics' names; the rest names the types.
pub(super) const INTRINSIC_PREFIX: &str = "julia.atomicmodify.";
/// How many calls may pass the old value on, inside the operation.
const MOST_FORWARDING_CALLS: usize = 3;

/// How a result depends on the old value.
pub(super) enum Shape<'ir> {
    /// Not at all.
    Ignored,
    /// It is the old value.
    Unchanged,
    /// `steps` alone use the old value, and compute what `atomicrmw` with that name and operand does.
    Native { name: &'static str, operand: Value<'ir>, steps: List<Inst<'ir>> },
    /// It is the result of a call that alone uses the old value, as that argument.
    Forwarded { call: Call<'ir>, argument: u32 },
    /// In any other way.
    Other,
}

impl<'ir> Shape<'ir> {
    /// The shape of `result`, which is `None` if there is not exactly one. It must have one use,
    /// by whatever returns it.
    pub(super) fn of(old: Value<'ir>, result: Option<Value<'ir>>) -> Self {
        match (old.uses().as_slice(), result) {
            ([], _) => Self::Ignored,
            ([_], Some(result)) if result == old => Self::Unchanged,
            ([only], Some(result)) if result.has_one_use() => {
                only.user().as_inst().and_then(|user| Self::through(user, only.index(), result)).unwrap_or(Self::Other)
            }
            _ => Self::Other,
        }
    }

    /// The shape where the old value's only use is the operand at `position` of `user`.
    fn through(user: Inst<'ir>, position: u32, result: Value<'ir>) -> Option<Self> {
        let native =
            |name, steps: &[Inst<'ir>]| Self::Native { name, operand: user.operand(1 - position), steps: steps.into() };
        if user.value() != result {
            let is_negation = result.kind() == Kind::Xor
                && result.operands().any(|operand| operand == user.value())
                && result.operands().any(|operand| operand.as_i64() == Some(-1));
            let is_nand = user.kind() == Kind::And && user.has_one_use() && is_negation;
            return result.as_inst().filter(|_| is_nand).map(|negation| native("nand", &[user, negation]));
        }
        match native_name(user) {
            Some((name, commutes)) if position == 0 || commutes && position == 1 => Some(native(name, &[user])),
            Some(_) => None,
            None => user
                .as_call()
                .filter(|call| {
                    call.kind() == Kind::Call && position < call.argument_count() && call.llvm_intrinsic().is_none()
                })
                .map(|call| Self::Forwarded { call, argument: position }),
        }
    }
}

/// The `atomicrmw` operation that computes `inst`, and whether its operands commute.
fn native_name(inst: Inst<'_>) -> Option<(&'static str, bool)> {
    /// The intrinsic, the operation, whether it commutes, and the first LLVM that has it.
    const INTRINSICS: [(&str, &str, bool, u32); 9] = [
        ("llvm.smax.", "max", true, 0),
        ("llvm.smin.", "min", true, 0),
        ("llvm.umax.", "umax", true, 0),
        ("llvm.umin.", "umin", true, 0),
        ("llvm.maxnum.", "fmax", true, 0),
        ("llvm.minnum.", "fmin", true, 0),
        ("llvm.usub.sat.", "usub_sat", false, 20),
        ("llvm.maximum.", "fmaximum", true, 21),
        ("llvm.minimum.", "fminimum", true, 21),
    ];
    Some(match inst.kind() {
        Kind::Add => ("add", true),
        Kind::Sub => ("sub", false),
        Kind::And => ("and", true),
        Kind::Or => ("or", true),
        Kind::Xor => ("xor", true),
        Kind::FAdd => ("fadd", true),
        Kind::FSub => ("fsub", false),
        Kind::Call => {
            let callee = inst.as_call()?.callee().filter(|callee| callee.llvm_intrinsic().is_some())?;
            let &(_, name, commutes, since) = INTRINSICS.iter().find(|(prefix, ..)| callee.name_starts_with(prefix))?;
            (llvm_major_version() >= since).then_some((name, commutes))?
        }
        _ => return None,
    })
}

/// What inlining an operation is expected to reveal, found without changing anything.
pub(super) struct Forecast<'ir> {
    /// How many calls to inline, the operation's own first.
    pub(super) inlinings: usize,
    /// The shape in the last function that is inlined.
    pub(super) shape: Shape<'ir>,
}

impl<'ir> Forecast<'ir> {
    /// For a call of `operation` on the old value and `extra`.
    pub(super) fn of(operation: Function<'ir>, extra: &[Value<'ir>]) -> Self {
        // The functions that parameters are known to be, for calls through them.
        let mut known: List<_> = std::iter::once(None).chain(extra.iter().map(|value| value.as_function())).collect();
        let (mut function, mut old_position) = (operation, 0);
        let mut forecast = Self { inlinings: 0, shape: Shape::Other };
        while forecast.inlinings <= MOST_FORWARDING_CALLS {
            let Some(old) = function.parameter(old_position).filter(|_| may_inline(function)) else { break };
            let shape = Shape::of(old, only_result(function));
            if matches!(shape, Shape::Other) {
                break;
            }
            forecast = Self { inlinings: forecast.inlinings + 1, shape };
            let Shape::Forwarded { call, argument } = forecast.shape else { break };
            let resolve =
                |value: Value<'ir>| value.as_function().or_else(|| *known.get(value.parameter_index()? as usize)?);
            let Some(callee) = resolve(call.target()).filter(|callee| callee.signature() == call.signature()) else {
                break;
            };
            known = call.arguments().map(resolve).collect();
            (function, old_position) = (callee, argument);
        }
        forecast
    }

    pub(super) fn needs_loop(&self) -> bool {
        matches!(self.shape, Shape::Forwarded { .. } | Shape::Other)
    }
}

/// Inlining a modification would leave it behind, unlowered.
fn may_inline(function: Function<'_>) -> bool {
    function.is_inlinable() && !function.calls_made().any(|(_, callee)| callee.name_starts_with(INTRINSIC_PREFIX))
}

fn only_result(function: Function<'_>) -> Option<Value<'_>> {
    let mut returns = function.blocks().map(|block| block.terminator()).filter(|last| last.kind() == Kind::Ret);
    returns.next().filter(|_| returns.next().is_none())?.try_operand(0)
}
