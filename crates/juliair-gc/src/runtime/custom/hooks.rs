//! The functions of the user's runtime that lowered code calls, and the variables that it reads.

use juliair_core::dialect::{Collector, Poll, RuntimeValue, ThreadState};
use juliair_core::ir::{Function, Kind, Module, Place, Type};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext, Runtime};

use super::declarations::never_unwinds;
use crate::contract::calls::LEAF;

pub(crate) struct Hooks<'ir> {
    pub(crate) collector: &'ir Collector,
    pub(crate) allocator: Declaration<'ir>,
    pub(crate) class_allocator: Option<Declaration<'ir>>,
    pub(crate) barrier: Option<Declaration<'ir>>,
    pub(crate) poll: Option<Declaration<'ir>>,
    pub(crate) getter: Option<Declaration<'ir>>,
}

impl<'ir> Hooks<'ir> {
    /// # Errors
    /// If the module has one of their names with another type.
    pub(crate) fn new(cx: &PassContext<'ir>) -> Result<Self, Error> {
        let module = cx.module();
        let collector = required_collector(cx.runtime(), "the pass")?;
        let (raw, word, void) = (module.pointer_type(0), module.size_type(), module.void_type());
        let decorate: fn(Function<'ir>) = if collector.allocator_unwinds() { |_| {} } else { never_unwinds };
        let allocator = |name| declare(module, name, raw.function(&[raw, word, word], false), decorate);
        let count = if collector.barrier().passes_slot() { 4 } else { 2 };
        let barrier = |name| declare(module, name, void.function(&[raw; 4][..count], false), is_leaf);
        collector.barrier().runtime_values().try_for_each(|value| check_value(module, value))?;
        Ok(Self {
            collector,
            allocator: allocator(collector.allocator())?,
            class_allocator: collector.size_classes().map(|(name, _)| allocator(name)).transpose()?,
            barrier: collector.barrier().function().map(barrier).transpose()?,
            poll: match collector.poll() {
                Poll::Call(name) | Poll::Flag { function: name, .. } => {
                    Some(declare(module, name, void.function(&[raw], false), never_unwinds)?)
                }
                _ => None,
            },
            getter: match collector.thread_state() {
                ThreadState::Getter(name) => Some(declare(module, name, raw.function(&[], false), is_leaf)?),
                _ => None,
            },
        })
    }
}

/// # Errors
/// If `runtime` is Julia's, which `user` cannot lower for.
pub(crate) fn required_collector<'a>(runtime: &'a Runtime, user: &str) -> Result<&'a Collector, Error> {
    runtime.collector().ok_or_else(|| {
        Error::new(ErrorKind::Pipeline, format!("{user} is for a collector of your own, and the runtime is Julia's"))
            .with_remedy(
                "describe yours with `--collector=FILE`, JULIAIR_COLLECTOR, `juliair_runtime_from_collector` or `Runtime::custom`",
            )
    })
}

/// Checks that a barrier's code can read `value` in `module`.
fn check_value(module: Module<'_>, value: &RuntimeValue) -> Result<(), Error> {
    match value {
        RuntimeValue::Constant(number) if number.checked_shr(8 * module.pointer_size(0)).is_some_and(|it| it != 0) => {
            Err(Error::new(ErrorKind::Target, format!("the barrier's constant {number:#x} does not fit a word"))
                .with_remedy("describe the collector of this module's target"))
        }
        RuntimeValue::Global(name) => match module.global(name) {
            Some(global)
                if global.kind() != Kind::GlobalVariable
                    || global.is_thread_local()
                    || global.ty().address_space() != Some(0) =>
            {
                Err(Error::new(ErrorKind::Declaration, format!("`{name}` is not a plain global variable"))
                    .with_remedy("make it one, or use `RuntimeValue::Thread` for what each thread has its own of"))
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

pub(crate) fn declare<'ir>(
    module: Module<'ir>,
    name: &str,
    signature: Type<'ir>,
    decorate: fn(Function<'ir>),
) -> Result<Declaration<'ir>, Error> {
    if module.function(name).is_some_and(|function| function.calling_convention() != 0) {
        return Err(Error::new(ErrorKind::Declaration, format!("`{name}` does not have C's calling convention"))
            .with_remedy("give it the default one"));
    }
    Declaration::new(module, name.to_owned(), signature, decorate).map_err(|error| {
        error.with_remedy("correct or remove that declaration, or name another function in `Collector`")
    })
}

pub(crate) fn mark_leaf(function: Function<'_>) {
    function.add_attributes(Place::Function, &[function.module().string_attribute(LEAF, "")]);
}

fn is_leaf(function: Function<'_>) {
    never_unwinds(function);
    mark_leaf(function);
}
