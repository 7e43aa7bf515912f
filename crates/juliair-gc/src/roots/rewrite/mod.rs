//! Replacing the intrinsics, bundles and metadata that only root placement and earlier passes read.

mod allocations;
mod barriers;
mod bundles;
mod constness;
mod effects;
mod jlcalls;

use std::cell::LazyCell;

use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Builder, Call, Kind, Value};
use juliair_core::{Changed, Error, PassContext};

use self::allocations::Allocations;
use self::barriers::Barriers;
use self::bundles::Bundles;
pub(crate) use self::bundles::{POINTER_OFFSETS, ZEROED, is_foreign};
use self::jlcalls::JlCalls;
pub(crate) use self::jlcalls::is_jlcall;
use super::analysis::scan::Scan;
use super::frames::gc_stack::GcStack;
use super::policy::Policy;
use crate::runtime::julia::barrier::TagReader;

/// The low bits of a tag, which are the collector's.
const COLLECTOR_BITS: i64 = 15;

/// Everything that [`Rewrites::apply`] needs, resolved without a change to the function.
pub(crate) struct Rewrites<'ir> {
    allocations: Allocations<'ir>,
    barriers: Barriers<'ir>,
    bundles: Bundles<'ir>,
    jlcalls: JlCalls,
}

impl<'ir> Rewrites<'ir> {
    /// # Errors
    /// If an intrinsic or a bundle is used wrongly, or a fact or declaration that it needs is amiss.
    pub(crate) fn new(scan: &Scan<'ir>, policy: Policy, cx: &PassContext<'ir>) -> Result<Self, Error> {
        Ok(Self {
            allocations: Allocations::new(scan, cx, policy.assumes_tag_alignment)?,
            barriers: Barriers::new(scan, cx, policy.drops_fresh_barriers)?,
            bundles: Bundles::new(scan, cx)?,
            jlcalls: JlCalls::new(scan)?,
        })
    }

    /// Rewrites the function, and adds each value that it replaces to `replaced`. `gc_stack` is the
    /// frame's, if there is one.
    pub(crate) fn apply(
        self,
        scan: &Scan<'ir>,
        cx: &PassContext<'ir>,
        gc_stack: Option<GcStack<'ir>>,
        replaced: &mut Vec<(Value<'ir>, Value<'ir>)>,
    ) -> Changed {
        let has_plain_tag_loads = self.barriers.are_expanded() && !cx.has(Behaviour::VOLATILE_TAG_LOADS);
        let mut has_changed =
            constness::forget(&scan.sites.accesses, cx) | effects::admit_collection(scan, has_plain_tag_loads, cx);
        // Root placement may have taken a pointer out of the part that was undefined.
        for &insertion in scan.sites.partial_aggregates.iter().filter(|insertion| !insertion.is_erased()) {
            insertion.set_operand(0, insertion.ty().null());
            has_changed = true;
        }
        let tags = LazyCell::new(|| TagReader::new(cx));
        let arguments = self.jlcalls.reserve_arguments(scan.function);
        let mut replace = |call: Call<'ir>, replacement: Value<'ir>| {
            replaced.push((call.value(), replacement));
            call.replace_uses_with(replacement);
            cx.erase(call.inst());
        };
        for &(call, intrinsic) in &scan.sites.intrinsics {
            let at = Builder::before(call.inst());
            let cast = |at: Builder<'ir>, pointer| {
                let cast = at.cast(Kind::AddrSpaceCast, pointer, call.ty());
                inherit_name(cast, call, pointer)
            };
            match intrinsic {
                Intrinsic::GcPreserveBegin => {
                    call.replace_uses_with(call.ty().null());
                    cx.erase(call.inst());
                }
                Intrinsic::GcPreserveEnd | Intrinsic::GcRootFlush => cx.erase(call.inst()),
                Intrinsic::PointerFromObjref => replace(call, cast(at.with_location(None), call.operand(0))),
                Intrinsic::GcLoaded => {
                    let (at, owner, data) = (at.with_location(None), call.operand(0), call.operand(1));
                    // A cast of a constant would fold, and the root checker could no longer tell its owner.
                    let is_folded = data.kind().is_constant() && !owner.kind().is_constant();
                    replace(call, cast(at, if is_folded { at.freeze(data) } else { data }))
                }
                Intrinsic::Typeof => replace(call, cast(at, type_of(at, *tags, call.operand(0)))),
                Intrinsic::Blackbox => replace(call, cast(at, opaque_copy(at, call.operand(0)))),
                Intrinsic::GcAllocObj => replace(call, self.allocations.lower_object(call, *tags)),
                Intrinsic::GcAllocMemory => replace(call, self.allocations.lower_memory(call, *tags, cx)),
                Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3 => {
                    replace(call, jlcalls::lower(call, intrinsic, arguments))
                }
                _ => continue,
            }
            has_changed = true;
        }
        let changes = [self.bundles.lower(cx, gc_stack, &mut replace), self.barriers.lower(cx)];
        changes.into_iter().fold(if has_changed { Changed::Instructions } else { Changed::Nothing }, Changed::max)
    }
}

fn type_of<'ir>(at: Builder<'ir>, tags: TagReader<'ir>, object: Value<'ir>) -> Value<'ir> {
    let tag = tags.load_tag(at, object);
    let address = at.binary(Kind::And, tag, tag.ty().constant(!COLLECTOR_BITS));
    at.cast(Kind::IntToPtr, address, at.module().pointer_type(0))
}

/// The address of `object`, passed through assembly that does nothing.
fn opaque_copy<'ir>(at: Builder<'ir>, object: Value<'ir>) -> Value<'ir> {
    let address = at.to_address_space(object, 0);
    let signature = address.ty().function(&[address.ty()], false);
    let assembly = signature.inline_asm("", "=r,0", false).expect("the constraints fit the signature");
    at.call_indirect(signature, assembly, &[address]).value()
}

/// Gives `result` the name of `call`, unless it is just `operand` again.
fn inherit_name<'ir>(result: Value<'ir>, call: Call<'ir>, operand: Value<'ir>) -> Value<'ir> {
    if result != operand && result.kind().is_instruction() {
        result.take_name(call.value());
    }
    result
}

/// The address `offset` bytes into `object`, as a derived pointer.
fn field_address<'ir>(at: Builder<'ir>, derived: Value<'ir>, offset: Value<'ir>) -> Value<'ir> {
    debug_assert_eq!(derived.ty().address_space(), Some(address_space::DERIVED));
    at.inbounds_gep(at.module().int_type(8), derived, &[offset])
}
