//! The pass that lowers `julia.atomicmodify.*` to `atomicrmw` or a compare-exchange loop.
//!
//! Each call first becomes a load of the old value and a call of the operation, which is inlined
//! as far as that may help. If the old value then has one use of the right shape, an `atomicrmw`
//! *after* all that code replaces the load and that use: nothing else has seen the old value, so
//! this is the run of the loop whose first exchange succeeds. Otherwise the code becomes the loop.

mod request;
mod shape;

use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Attributes, Builder, Call, Function, Inst, Kind, List, MetadataKind, Ordering, Place, Value};
use juliair_core::transform::inline_call;
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use self::request::{FIXED_ARGUMENTS, Request};
use self::shape::{INTRINSIC_PREFIX, Shape};
use crate::pair::replace_by_pair;

/// Lowers the `julia.atomicmodify.*` calls of Julia 1.13 and later: to one `atomicrmw` where the
/// operation is one that it has, and else to a compare-exchange loop round the operation.
///
/// In pipeline text it is `jl-expand-atomic-modify` or `ExpandAtomicModify`.
///
/// ```
/// use juliair_atomics::inkwell::context::Context;
/// use juliair_atomics::{ExpandAtomicModify, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_core::parse_module(&context, r#"
///     declare { i64, i64 } @julia.atomicmodify.i64(ptr, ptr, i8, i8, ...)
///     define i64 @plus(i64 %old, i64 %step) {
///       %new = add i64 %old, %step
///       ret i64 %new
///     }
///     define void @count(ptr %counter) {
///       call { i64, i64 } (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64(ptr align 8 %counter, ptr @plus, i8 7, i8 1, i64 1)
///       ret void
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.13")?).add(ExpandAtomicModify::default()).run(&module)?;
/// assert!(module.to_string().contains("atomicrmw add ptr %counter, i64 1 seq_cst"));
/// # Ok::<(), juliair_atomics::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExpandAtomicModify {}

impl ExpandAtomicModify {
    /// Whether `function` is one of the intrinsics that this pass lowers in the dialect of `cx`.
    pub fn lowers<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
        cx.has(Behaviour::HAS_ATOMIC_MODIFY) && function.name_starts_with(INTRINSIC_PREFIX)
    }

    /// Checks that running the pass on `function` would succeed, and changes nothing.
    ///
    /// # Errors
    /// Those of the pass.
    pub fn check<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
        requests(function, cx).map(drop)
    }
}

impl Pass for ExpandAtomicModify {
    const INFO: PassInfo =
        PassInfo::new("jl-expand-atomic-modify", "Lower atomic modifications to atomicrmw or a loop")
            .with_alias("ExpandAtomicModify")
            .with_class_name("ExpandAtomicModifyPass")
            .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self {})
    }
}

impl FunctionPass for ExpandAtomicModify {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let requests = requests(function, cx)?;
        let Some(first) = requests.first() else { return Ok(Changed::Nothing) };
        first.call.hoist_static_allocas();
        // Splitting moves the rest of a block, so going backwards moves each instruction once.
        requests.iter().rev().for_each(|request| expand(cx, request));
        Ok(Changed::ControlFlow)
    }
}

fn requests<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Vec<Request<'ir>>, Error> {
    if !cx.has(Behaviour::HAS_ATOMIC_MODIFY) {
        return Ok(Vec::new());
    }
    let calls = function.calls_made().filter(|(_, callee)| callee.name_starts_with(INTRINSIC_PREFIX));
    calls.map(|(call, _)| Request::of(call)).collect()
}

fn expand<'ir>(cx: &PassContext<'ir>, request: &Request<'ir>) {
    let at = Builder::before(request.call.inst());
    let load = at.load(request.ty, request.call.operand(0), request.alignment);
    // The operation may read what an old pointer points to.
    let acquires = request.ty.is_pointer() && !matches!(request.ordering, Ordering::Monotonic | Ordering::Release);
    load.set_ordering(if acquires { Ordering::Acquire } else { Ordering::Monotonic });
    load.set_sync_scope(request.scope);
    // Inlining replaces the result, so a user of it marks both its value and the end of the code.
    let end = at.freeze(call_operation(at, request, load.value()).value()).as_inst().expect("a call is not folded");

    let shape = || Shape::of(load.value(), Some(end.operand(0)));
    for _ in 0..request.inlinings {
        if !matches!(shape(), Shape::Forwarded { call, .. } if inline_call(cx, call)) {
            break;
        }
    }
    let shape = shape();
    let steps = if let Shape::Native { steps, .. } = &shape { steps.clone() } else { List::new() };
    let old = match shape {
        Shape::Ignored => exchange(cx, request, load, end, "xchg", end.operand(0), &[]),
        Shape::Unchanged if request.ty.int_width().is_some() => {
            exchange(cx, request, load, end, "or", request.ty.null(), &[])
        }
        Shape::Native { name, operand, .. } => exchange(cx, request, load, end, name, operand, &steps),
        _ => repeat_until_exchanged(cx, request, load, end),
    };
    let new = end.operand(0);
    cx.erase(end);
    replace_by_pair(cx, request.call, [old, new]);
    for step in steps.into_iter().rev().filter(|step| !step.is_used()) {
        cx.erase(step);
    }
}

fn call_operation<'ir>(at: Builder<'ir>, request: &Request<'ir>, old: Value<'ir>) -> Call<'ir> {
    let extra = request.call.arguments().skip(FIXED_ARGUMENTS as usize);
    let arguments: List<_> = std::iter::once(old).chain(extra).collect();
    let call = at.call(request.operation, &arguments);
    call.set_calling_convention(request.operation.calling_convention());
    let given = request.call.attributes();
    call.set_attributes((1..call.argument_count()).fold(Attributes::default(), |attributes, index| {
        attributes.with(at.module(), Place::Parameter(index), &given.at(Place::Parameter(index - 1 + FIXED_ARGUMENTS)))
    }));
    call
}

/// Replaces `load` by an `atomicrmw` before `end`, and returns it. `steps` follow it.
fn exchange<'ir>(
    cx: &PassContext<'ir>,
    request: &Request<'ir>,
    load: Inst<'ir>,
    end: Inst<'ir>,
    name: &str,
    operand: Value<'ir>,
    steps: &[Inst<'ir>],
) -> Value<'ir> {
    let old = Builder::before(end)
        .atomic_rmw(name, load.operand(0), operand, request.alignment, request.ordering)
        .expect("the linked LLVM has the operation");
    old.set_sync_scope(request.scope);
    copy_aliasing(request.call, old);
    steps.iter().for_each(|step| step.move_before(end));
    load.replace_uses_with(old.value());
    cx.erase(load);
    cx.count("modifications made atomicrmw", 1);
    old.value()
}

/// Makes the code between `load` and `end` the body of a loop, and returns the value that its
/// last exchange replaced.
fn repeat_until_exchanged<'ir>(
    cx: &PassContext<'ir>,
    request: &Request<'ir>,
    load: Inst<'ir>,
    end: Inst<'ir>,
) -> Value<'ir> {
    let rest = request.call.split_block("atomicrmw.end");
    let body = load.next().expect("the operation follows the load").split_block("atomicrmw.start");
    let expected = Builder::at_start(body).phi(request.ty);
    expected.set_name("loaded");
    load.replace_uses_with(expected.value());

    let onward = end.block().terminator();
    let at = Builder::before(onward).with_location(request.call.location());
    // Floating-point values are compared by their bits.
    let bits = if request.ty.is_floating_point() { cx.module().int_type(8 * request.bytes as u32) } else { request.ty };
    let [from, to] = [expected.value(), end.operand(0)].map(|value| at.cast(Kind::BitCast, value, bits));
    let attempt = at.compare_exchange(load.operand(0), from, to, request.alignment, request.ordering);
    let attempt = attempt.expect("the ordering was checked");
    attempt.set_sync_scope(request.scope);
    copy_aliasing(request.call, attempt);
    let found = at.cast(Kind::BitCast, at.extract_value(attempt.value(), &[0]), request.ty).named("newloaded");
    at.branch_if(at.extract_value(attempt.value(), &[1]).named("success"), rest, body);
    cx.erase(onward);
    expected.add_incoming(load.value(), load.block());
    expected.add_incoming(found, end.block());
    cx.count("modifications made loops", 1);
    found
}

fn copy_aliasing<'ir>(call: Call<'ir>, access: Inst<'ir>) {
    for kind in [MetadataKind::TBAA, MetadataKind::ALIAS_SCOPE, MetadataKind::NOALIAS] {
        access.set_metadata(kind, call.metadata(kind));
    }
}
