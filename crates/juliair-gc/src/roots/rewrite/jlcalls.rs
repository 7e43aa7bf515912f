//! Calls in Julia's generic convention, which takes the arguments in an array.

use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Attr, Attributes, Builder, Call, Function, Kind, List, Place, TailKind, Value};
use juliair_core::{Error, ErrorKind};

use super::bundles::is_foreign;
use crate::roots::analysis::scan::Scan;

pub(crate) struct JlCalls {
    /// The length of the array that all calls of the function share.
    most_arguments: u32,
}

impl JlCalls {
    /// # Errors
    /// If a call lacks its function object.
    pub(crate) fn new(scan: &Scan<'_>) -> Result<Self, Error> {
        let mut jlcalls = Self { most_arguments: 0 };
        for &(call, intrinsic) in scan.sites.intrinsics.iter().filter(|site| is_jlcall(site.1)) {
            let count = call.argument_count().checked_sub(leading_arguments(intrinsic)).ok_or_else(|| {
                Error::new(ErrorKind::Intrinsic, format!("`{}` is called without a function object", intrinsic.name()))
                    .at(call.value())
                    .with_remedy("pass the function object before its arguments")
            })?;
            jlcalls.most_arguments = jlcalls.most_arguments.max(count);
        }
        Ok(jlcalls)
    }

    /// Adds the array, if any call needs it.
    pub(crate) fn reserve_arguments<'ir>(&self, function: Function<'ir>) -> Option<Value<'ir>> {
        let module = function.module();
        let at = Builder::at_start(function.entry().filter(|_| self.most_arguments > 0)?).with_location(None);
        let array =
            at.alloca(module.pointer_type(address_space::TRACKED), Some(module.int(32, self.most_arguments.into())));
        Some(at.to_address_space(array.named("jlcallframe"), 0))
    }
}

pub(crate) fn is_jlcall(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3)
}

/// The target, the extra argument of `julia.call2`, and the function object.
fn leading_arguments(intrinsic: Intrinsic) -> u32 {
    if intrinsic == Intrinsic::Call2 { 3 } else { 2 }
}

/// Emits `target(function, array, count[, extra])` before `call`.
pub(crate) fn lower<'ir>(call: Call<'ir>, intrinsic: Intrinsic, array: Option<Value<'ir>>) -> Value<'ir> {
    let at = Builder::before(call.inst());
    let module = at.module();
    let (tracked, index) = (module.pointer_type(address_space::TRACKED), module.int_type(32));
    let leading = leading_arguments(intrinsic);
    let count = call.argument_count() - leading;
    let array = array.filter(|_| count > 0).unwrap_or_else(|| module.pointer_type(0).null());
    for position in 0..count {
        let address = at.inbounds_gep(tracked, array, &[index.constant(position.into())]);
        at.store(call.operand(leading + position), address, module.pointer_size(0).into());
    }
    let mut arguments = List::from_slice(&[call.operand(leading - 1), array, index.constant(count.into())]);
    if intrinsic == Intrinsic::Call2 {
        arguments.push(call.operand(1));
    }
    let signature = call.ty().function(&arguments.iter().map(|argument| argument.ty()).collect::<List<_>>(), false);
    let target = call.operand(0);
    let lowered = at.call_like(call, signature, target, &arguments, is_foreign);
    if count > 0 && lowered.kind() == Kind::Call && lowered.tail_kind() == TailKind::Tail {
        lowered.set_tail_kind(TailKind::None);
    }
    // The attributes of parameters no longer fit, and LLVM finds the target's own on its declaration.
    let mut attributes = Attributes::default();
    for source in [call.attributes()].into_iter().chain(call.callee().map(Function::attributes)) {
        for place in [Place::Function, Place::Return] {
            attributes = attributes.with(module, place, &source.at(place));
        }
    }
    // One is valid only with the callee that has it, and the other names a parameter.
    for attr in [Attr::Speculatable, Attr::AllocSize] {
        if let Some(unfit) = attributes.get(Place::Function, attr) {
            attributes = attributes.without(module, Place::Function, unfit);
        }
    }
    lowered.set_attributes(attributes);
    lowered.copy_metadata(call.inst());
    lowered.take_name(call.value());
    lowered.value()
}
