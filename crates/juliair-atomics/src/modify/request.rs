//! Reading a call of `julia.atomicmodify.*`, and checking that it can be lowered.

use juliair_core::ir::{Attr, Attribute, Call, Function, Kind, List, Ordering, Place, TailKind, Type, Value};
use juliair_core::{Error, ErrorKind};

use super::shape::Forecast;

/// The address, the operation, the ordering and the scope come before the operation's own arguments.
pub(super) const FIXED_ARGUMENTS: u32 = 4;

/// One modification that can be lowered.
pub(super) struct Request<'ir> {
    pub(super) call: Call<'ir>,
    pub(super) operation: Function<'ir>,
    pub(super) ty: Type<'ir>,
    pub(super) bytes: u64,
    pub(super) alignment: u64,
    pub(super) ordering: Ordering,
    pub(super) scope: u8,
    /// See [`Forecast::inlinings`].
    pub(super) inlinings: usize,
}

impl<'ir> Request<'ir> {
    pub(super) fn of(call: Call<'ir>) -> Result<Self, Error> {
        let refuse = |message: &str, remedy: &str| {
            Error::new(ErrorKind::AtomicModify, message).at(call.value()).with_remedy(remedy)
        };
        let (function, module) = (call.function(), call.function().module());
        if call.kind() != Kind::Call || call.tail_kind() == TailKind::MustTail {
            return Err(refuse("an atomic modification is not a plain `call`", "use `call`, without `musttail`"));
        }
        if call.argument_count() < FIXED_ARGUMENTS || !call.operand(0).ty().is_pointer() {
            let remedy = "pass a pointer, the operation, an ordering and a scope";
            return Err(refuse("an atomic modification lacks its arguments", remedy));
        }
        let ty = call.ty().element(0).filter(|&ty| call.ty() == module.struct_type(&[ty, ty]));
        let (ty, bytes) = ty.and_then(|ty| Some((ty, atomic_size(call, ty)?))).ok_or_else(|| {
            refuse(
                "an atomic modification's values are not integers, floating-point numbers or pointers of an atomic size",
                "return `{ T, T }`, where the bytes in `T` are a power of two",
            )
        })?;
        let operation = call.operand(1).as_function().ok_or_else(|| {
            refuse("an atomic modification's operation is not a function", "pass a function of the module by its name")
        })?;
        let extra: List<Value<'ir>> = call.arguments().skip(FIXED_ARGUMENTS as usize).collect();
        let parameters: List<_> = std::iter::once(ty).chain(extra.iter().map(|argument| argument.ty())).collect();
        let signature = ty.function(&parameters, false);
        if operation.signature() != signature {
            let remedy = format!("give it the type `{signature}`");
            return Err(refuse("an atomic modification's operation does not fit its values and arguments", &remedy));
        }
        let ordering = call.operand(2).as_u64().and_then(ordering).ok_or_else(|| {
            refuse(
                "an atomic modification's ordering is not a valid constant",
                "pass 1 (unordered), 2 (monotonic), 4 (acquire), 5 (release), 6 (acq_rel) or 7 (seq_cst)",
            )
        })?;
        let scope = call.operand(3).as_u64().filter(|&scope| scope < module.sync_scope_count().into());
        let scope = scope.and_then(|scope| scope.try_into().ok()).ok_or_else(|| {
            refuse("an atomic modification's scope is not a valid constant", "pass 0 (one thread) or 1 (the system)")
        })?;
        let has_debug_info = |function: Function<'ir>| function.metadata(module.metadata_kind("dbg")).is_some();
        if call.location().is_none() && has_debug_info(function) && has_debug_info(operation) {
            let message = "an atomic modification has no source location, which the call of its operation needs";
            return Err(refuse(message, "give it a `!dbg` location"));
        }

        let forecast = Forecast::of(operation, &extra);
        let alignment = call.attribute(Place::Parameter(0), Attr::Align).map(Attribute::number);
        if forecast.needs_loop() && alignment.is_none() {
            let message = "an atomic modification needs a compare-exchange loop, but its pointer has no alignment";
            return Err(refuse(message, "give the first argument an `align` attribute"));
        }
        // Inlined there, floating-point arithmetic would become constrained, which `atomicrmw` is not.
        let is_strict = ty.is_floating_point() && function.has_attribute(Attr::StrictFp);
        let inlinings = if is_strict { 0 } else { forecast.inlinings };
        let alignment = alignment.unwrap_or(bytes);
        Ok(Self { call, operation, ty, bytes, alignment, ordering, scope, inlinings })
    }
}

fn atomic_size<'ir>(call: Call<'ir>, ty: Type<'ir>) -> Option<u64> {
    let bytes = call.function().module().store_size(ty).filter(|bytes| bytes.is_power_of_two())?;
    let fills_bytes = ty.int_width().is_some_and(|bits| u64::from(bits) == 8 * bytes);
    (fills_bytes || ty.is_floating_point() || ty.is_pointer()).then_some(bytes)
}

fn ordering(number: u64) -> Option<Ordering> {
    use Ordering::*;
    // No instruction that modifies is weaker than monotonic.
    if number == Unordered as u64 {
        return Some(Monotonic);
    }
    [Monotonic, Acquire, Release, AcquireRelease, SequentiallyConsistent]
        .into_iter()
        .find(|&ordering| ordering as u64 == number)
}
