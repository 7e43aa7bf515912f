//! Julia's operand bundles: extra roots, GC transitions, and requests to zero a new object.

use juliair_core::dialect::address_space;
use juliair_core::ir::{Builder, Bundle, Call, Kind, List, TypeKind, Value};
use juliair_core::julia::{GC_STATE_SAFE, GcStateSwitch, SafepointPoll, TaskAccess, ThreadStateAccess};
use juliair_core::{Changed, Error, ErrorKind, PassContext};

use super::field_address;
use super::jlcalls::is_jlcall;
use crate::contract::calls::{GC_TRANSITION, ROOTS, is_required_tail_call};
use crate::roots::analysis::scan::Scan;
use crate::roots::frames::gc_stack::GcStack;

/// The offsets of pointers to set to null.
pub(crate) const POINTER_OFFSETS: &str = "julia.gc_alloc_ptr_offsets";
/// The offset and the length of bytes to zero.
pub(crate) const ZEROED: &str = "julia.gc_alloc_zeroinit";
/// The offset of a pointer to bytes to zero, and their length.
const ZEROED_INDIRECTLY: &str = "julia.gc_alloc_zeroinit_indirect";

/// Whether a bundle is someone else's, and stays.
pub(crate) fn is_foreign(tag: &str) -> bool {
    ![ROOTS, GC_TRANSITION, POINTER_OFFSETS, ZEROED, ZEROED_INDIRECTLY].contains(&tag)
}

pub(crate) struct Bundles<'ir> {
    calls: Vec<Call<'ir>>,
    switch: Option<GcStateSwitch<'ir>>,
    /// For transitions whose bundle does not hold the thread's state.
    through_task: Option<(GcStack<'ir>, TaskAccess, ThreadStateAccess<'ir>)>,
}

impl<'ir> Bundles<'ir> {
    /// # Errors
    /// If a bundle is malformed or on a call that cannot have it, or a fact that it needs is unknown.
    pub(crate) fn new(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let mut bundles = Self { calls: Vec::new(), switch: None, through_task: None };
        for &call in &scan.sites.bundled {
            let ours: List<Bundle<'ir>> = call.bundles().filter(|bundle| !is_foreign(bundle.tag())).collect();
            ours.iter().try_for_each(|bundle| check(call, bundle))?;
            if let Some(transition) = ours.iter().find(|bundle| bundle.tag() == GC_TRANSITION) {
                bundles.prepare_transition(scan, cx, call, transition)?;
            }
            bundles.calls.extend(ours.first().map(|_| call));
        }
        Ok(bundles)
    }

    fn prepare_transition(
        &mut self,
        scan: &Scan<'ir>,
        cx: &PassContext<'ir>,
        call: Call<'ir>,
        bundle: &Bundle<'ir>,
    ) -> Result<(), Error> {
        if self.switch.is_none() {
            self.switch = Some(GcStateSwitch::new(cx, SafepointPoll::intrinsic(cx)?)?);
        }
        if thread_state_in(bundle).is_some() {
            return Ok(());
        }
        if self.through_task.is_none() {
            self.through_task = Some((GcStack::new(scan, cx)?, TaskAccess::new(cx)?, ThreadStateAccess::new(cx)?));
        }
        self.through_task.iter().try_for_each(|(gc_stack, ..)| gc_stack.check_precedes(call))
    }

    /// Rebuilds the calls that remain without Julia's bundles. `gc_stack` is the frame's.
    pub(crate) fn lower(
        &self,
        cx: &PassContext<'ir>,
        gc_stack: Option<GcStack<'ir>>,
        replace: &mut impl FnMut(Call<'ir>, Value<'ir>),
    ) -> Changed {
        let mut changed = Changed::Nothing;
        // A transition splits its block, so going backwards moves each instruction once.
        for &call in self.calls.iter().rev().filter(|call| !call.is_erased()) {
            let at = Builder::before(call.inst());
            let arguments: List<Value<'ir>> = call.arguments().collect();
            let rebuilt = at.call_like(call, call.signature(), call.target(), &arguments, is_foreign);
            rebuilt.set_attributes(call.attributes());
            rebuilt.copy_metadata(call.inst());
            rebuilt.take_name(call.value());
            let transition = call.bundles().find(|bundle| bundle.tag() == GC_TRANSITION);
            if let (Some(bundle), Some(switch)) = (&transition, &self.switch) {
                let at = Builder::before(rebuilt.inst());
                let thread = thread_state_in(bundle).unwrap_or_else(|| {
                    let (own, task, thread) = self.through_task.as_ref().expect("the transition was prepared");
                    thread.load(at, task.task(at, gc_stack.as_ref().unwrap_or(own).get())).value()
                });
                let safe = cx.module().int(8, GC_STATE_SAFE);
                let old = switch.emit(cx, rebuilt.inst(), thread, safe, None);
                switch.emit(cx, call.inst(), thread, old, Some(safe));
            }
            initialise(Builder::before(call.inst()), call, rebuilt.value());
            replace(call, rebuilt.value());
            changed = changed.max(if transition.is_some() { Changed::ControlFlow } else { Changed::Instructions });
        }
        changed
    }
}

fn thread_state_in<'ir>(transition: &Bundle<'ir>) -> Option<Value<'ir>> {
    transition.values().next().filter(|thread| thread.ty().address_space() == Some(0))
}

fn check<'ir>(call: Call<'ir>, bundle: &Bundle<'ir>) -> Result<(), Error> {
    let is_plain = call.kind() == Kind::Call && !is_required_tail_call(call.inst());
    let has_integers = || bundle.values().all(|value| value.ty().kind() == TypeKind::Integer);
    let is_allocation =
        || is_plain && call.ty().is_pointer() && !call.intrinsic().is_some_and(is_jlcall) && has_integers();
    let (is_valid, remedy) = match bundle.tag() {
        ROOTS => (call.kind() != Kind::CallBr, "put it on a `call` or an `invoke`"),
        GC_TRANSITION => (is_plain && call.intrinsic().is_none(), "put it on a plain `call` of a foreign function"),
        POINTER_OFFSETS => (is_allocation(), "give it integer offsets, on a plain `call` of an allocator"),
        _ => (
            is_allocation() && bundle.values().count() == 2,
            "give it an offset and a length, on a plain `call` of an allocator",
        ),
    };
    if is_valid {
        return Ok(());
    }
    let message = format!("the operand bundle `{}` cannot be lowered here", bundle.tag());
    Err(Error::new(ErrorKind::Intrinsic, message).at(call.value()).with_remedy(remedy))
}

/// Zeroes the parts of `object` that the bundles of `call`, its allocation, name.
pub(super) fn initialise<'ir>(at: Builder<'ir>, call: Call<'ir>, object: Value<'ir>) {
    let module = at.module();
    let word = module.pointer_size(0).into();
    let mut derived = None;
    let mut field = |offset| {
        field_address(at, *derived.get_or_insert_with(|| at.to_address_space(object, address_space::DERIVED)), offset)
    };
    for bundle in call.bundles() {
        let values: List<Value<'ir>> = bundle.values().collect();
        match (bundle.tag(), &values[..]) {
            (POINTER_OFFSETS, offsets) => {
                for &offset in offsets {
                    at.store(module.pointer_type(address_space::TRACKED).null(), field(offset), word);
                }
            }
            (ZEROED, &[offset, length]) if !length.is_null() => {
                let is_aligned = offset.as_u64().is_some_and(|offset| offset % word == 0);
                at.memset(field(offset), module.int(8, 0), length, if is_aligned { word } else { 1 });
            }
            (ZEROED_INDIRECTLY, &[offset, length]) if !length.is_null() => {
                let data = at.load(module.pointer_type(0), field(offset), word);
                at.memset(data.value(), module.int(8, 0), length, word);
            }
            _ => {}
        }
    }
}
