//! The first pass of [`LowerGc`](crate::LowerGc): it refuses what lowering would leave behind, before
//! anything has changed, and tells the optimisers what they must know.

use juliair_core::dialect::address_space::{CALLEE_ROOTED, DERIVED, LOADED, TRACKED};
use juliair_core::dialect::{Collector, Intrinsic, ThreadState};
use juliair_core::ir::{Attr, Attributes, Call, Function, HandleSet, Module, Place, Value};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Pass, PassContext, PassInfo};

use super::casts::ObjectCasts;
use super::word_copies::WordCopies;
use super::{leaves, misuse, speculation, tail_calls};
use crate::contract::calls::{PINS_ALLOCATIONS, is_intrinsic};
use crate::contract::coroutines::{check_suspension, is_suspension};
use crate::runtime::custom::declarations::depends_on_collections;
use crate::runtime::custom::hooks::{Hooks, mark_leaf};
use crate::runtime::custom::thread;

pub(super) struct PrepareGc;

impl Pass for PrepareGc {
    const INFO: PassInfo = PassInfo::new("prepare-gc", "Check that juliair-gc can lower the module alone").required();
}

impl ModulePass for PrepareGc {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let collector = cx.runtime().collector();
        let functions = module.functions();
        for &function in functions.iter().filter(|function| is_intrinsic(**function)) {
            function.users().try_for_each(|user| check_use(function, user, collector))?;
        }
        if let Some(collector) = collector {
            Hooks::new(cx)?;
            thread::variable(module, collector)?;
            let leaves = leaves::find(&functions, collector)?;
            let mut coroutines = HandleSet::default();
            for suspension in suspensions(&functions).filter(|call| coroutines.insert(call.function())) {
                check_suspension(suspension)?;
            }
            let casts = ObjectCasts::find(module, &functions)?;
            let word_copies = WordCopies::find(module, &functions)?;
            let defined: Vec<_> = functions.iter().copied().filter(|function| !function.is_declaration()).collect();
            let named_leaves = leaves.iter().copied().collect();
            defined.iter().try_for_each(|&function| misuse::check(function, &named_leaves, cx))?;

            leaves.into_iter().for_each(mark_leaf);
            let is_generational = collector.barrier().tests_ages();
            if is_generational && defined.iter().any(|&function| misuse::takes_anothers_object_for_young(function)) {
                let pin = module.string_attribute(PINS_ALLOCATIONS, "");
                defined.iter().for_each(|function| function.add_attributes(Place::Function, &[pin]));
            }
            casts.hide(cx);
            word_copies.hide(cx);
            functions.iter().copied().for_each(speculation::forget_dereferenceable);
            tie_addresses_to_collections(module);
            for &function in &defined {
                tail_calls::require_guaranteed(function, cx);
                if coroutines.contains(&function) {
                    keep_objects_out(function);
                }
            }
            if *collector.thread_state() == ThreadState::Argument {
                functions.iter().copied().for_each(thread::keep_callees_apart);
            }
        }
        make_non_integral(module);
        Ok(Changed::ControlFlow)
    }
}

/// Makes GC pointers as large as others, and forbids LLVM to turn them into integers, which root
/// placement could not follow.
pub(super) fn make_non_integral(module: Module<'_>) {
    module.size_references();
    let layout = module.data_layout();
    let listed: Vec<&str> =
        layout.split('-').filter_map(|entry| entry.strip_prefix("ni:")).flat_map(|list| list.split(':')).collect();
    if [TRACKED, DERIVED, CALLEE_ROOTED, LOADED].iter().any(|space| !listed.contains(&space.to_string().as_str())) {
        let separator = if layout.is_empty() { "" } else { "-" };
        let is_valid = module.set_data_layout(&format!("{layout}{separator}ni:10:11:12:13"));
        assert!(is_valid, "a valid layout takes another `ni` entry");
    }
}

fn check_use<'ir>(function: Function<'ir>, user: Value<'ir>, collector: Option<&Collector>) -> Result<(), Error> {
    use Intrinsic::*;
    let refuse = |kind, problem: &str, remedy: &str| {
        Err(Error::new(kind, format!("`{}` {problem}", function.name())).at(user).with_remedy(remedy))
    };
    let other_crate = |name: &str| {
        let remedy = format!("run the pass of `{name}` that lowers it, or the whole pipeline of `juliair-pipeline`");
        refuse(ErrorKind::UnsupportedInput, "is not lowered by `juliair-gc`", &remedy)
    };
    let intrinsic = match function.intrinsic() {
        Some(ExceptEnter | CancellationPoint) => return other_crate("juliair-atomics"),
        Some(intrinsic) => intrinsic,
        None if function.name_starts_with("julia.atomicmodify.") => return other_crate("juliair-atomics"),
        None if function.name_starts_with("julia.cpu.") => return other_crate("juliair-multiversion"),
        None => return Ok(()),
    };
    let is_direct =
        |call: &self::Call<'ir>| call.callee() == Some(function) && call.arguments().all(|it| it != call.target());
    let Some(call) = user.as_call().filter(is_direct) else {
        return refuse(
            ErrorKind::Intrinsic,
            "is used as a value",
            "only call it, with the type that it is declared with",
        );
    };
    call.check_intrinsic(intrinsic)?;
    let Some(collector) = collector else { return Ok(()) };
    let needs_slot = collector.barrier().sees_every_store();
    let has_tag = collector.header_words() > 0;
    let space = call.ty().address_space();
    match intrinsic {
        GcAllocMemory | GcAllocBytes | QueueGcRoot | GetPgcstackOrNew => {
            refuse(ErrorKind::UnsupportedInput, "needs Julia's runtime", "emit what `GcBuilder` does")
        }
        WriteBarrier | ObjectWriteBarrier if needs_slot => {
            refuse(ErrorKind::Intrinsic, "does not name the slot", "call `julia.field_write_barrier.p11`")
        }
        Typeof if !has_tag => {
            refuse(ErrorKind::Intrinsic, "reads a tag, and objects have none", "give the collector a header")
        }
        GcAllocObj if space != Some(TRACKED) => {
            refuse(ErrorKind::Intrinsic, "yields no tracked pointer", "declare it to return `ptr addrspace(10)`")
        }
        GetPgcstack if space != Some(0) => refuse(ErrorKind::Intrinsic, "yields no plain pointer", "return `ptr`"),
        _ => Ok(()),
    }
}

/// The calls of the module's coroutines that suspend them.
fn suspensions<'ir>(functions: &[Function<'ir>]) -> impl Iterator<Item = Call<'ir>> {
    let intrinsics = functions.iter().filter(|function| function.name_starts_with("llvm.coro."));
    intrinsics.flat_map(|intrinsic| intrinsic.calls()).filter(|&call| is_suspension(call))
}

/// Stops inlining into a coroutine, which would bring the callees' objects with it.
fn keep_objects_out(coroutine: Function<'_>) {
    for call in
        coroutine.instructions().filter_map(|inst| inst.as_call()).filter(|call| call.llvm_intrinsic().is_none())
    {
        call.add_attributes(Place::Function, &[coroutine.module().attribute(Attr::NoInline)]);
    }
}

/// A front end that emits text may have declared the intrinsic as Julia does.
fn tie_addresses_to_collections(module: Module<'_>) {
    let Some(address) = module.intrinsic(Intrinsic::PointerFromObjref).filter(|it| it.is_declaration()) else { return };
    address.set_attributes(Attributes::default());
    depends_on_collections(address);
    address.calls().for_each(|call| call.set_attributes(Attributes::default()));
}
