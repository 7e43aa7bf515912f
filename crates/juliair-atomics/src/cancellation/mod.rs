//! The pass that turns cancellation points into reset regions.

mod emit;
mod regions;

use juliair_core::dialect::{Behaviour, Fact, Intrinsic};
use juliair_core::ir::{Attr, Builder, Call, Function, Inst, Kind, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, Options, Pass, PassContext, PassInfo};

use self::emit::{PointLayout, TaskLayout};
use self::regions::Edit;

/// Lowers the `julia.cancellation_point` calls of Julia 1.14 and later. A point publishes a
/// `setjmp` buffer in its task, to which the runtime may jump back to deliver a cancellation. That
/// *reset region* is closed before anything that such a jump could tear, and before returning.
///
/// In pipeline text it is `jl-cancellation-lowering` or `CancellationLowering`.
///
/// ```
/// use juliair_atomics::inkwell::context::Context;
/// use juliair_atomics::{CancellationLowering, PassManager, Runtime};
/// use juliair_core::dialect::Fact::*;
///
/// let context = Context::create();
/// let module = juliair_core::parse_module(&context, r#"
///     target triple = "x86_64-unknown-linux-gnu"
///     declare i32 @julia.cancellation_point()
///     define i32 @check(ptr "gcstack" %stack) {
///       %cancelled = call i32 @julia.cancellation_point()
///       ret i32 %cancelled
///     }"#, "example")?;
/// let layout = [
///     (TaskGcstack, 192), (TaskPtls, 208), (TaskEh, 224), (TaskResetCtx, 264), (ResetCtxSize, 224),
///     (ResetCtxAlign, 8), (ResetCtxGcstack, 8), (ResetCtxEh, 16), (ResetCtxMctx, 24),
/// ];
/// let runtime = layout.into_iter().try_fold(Runtime::julia("1.15")?, |runtime, (fact, bytes)| runtime.with_fact(fact, bytes))?;
/// PassManager::new(&runtime).add(CancellationLowering::default()).run(&module)?;
/// assert!(module.to_string().contains("store atomic volatile ptr %cancel_ucontext, ptr %reset_ctx_ptr release"));
/// # Ok::<(), juliair_atomics::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CancellationLowering {}

impl Pass for CancellationLowering {
    const INFO: PassInfo = PassInfo::new("jl-cancellation-lowering", "Lower cancellation points to reset regions")
        .with_alias("CancellationLowering")
        .with_class_name("CancellationLoweringPass")
        .with_facts(&[
            Fact::TaskGcstack,
            Fact::TaskPtls,
            Fact::TaskEh,
            Fact::TaskResetCtx,
            Fact::TlsSafepoint,
            Fact::ResetCtxSize,
            Fact::ResetCtxAlign,
            Fact::ResetCtxGcstack,
            Fact::ResetCtxEh,
            Fact::ResetCtxMctx,
            Fact::Setjmp,
        ])
        .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self {})
    }
}

impl FunctionPass for CancellationLowering {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if !cx.has(Behaviour::HAS_RESET_REGIONS) {
            return Ok(Changed::Nothing);
        }
        let points = find_points(cx, function)?;
        let is_sanitized = function.has_attribute(Attr::SanitizeThread);
        let inherits_region = !is_sanitized && function.string_attribute("julia.ipo_reset_safe").is_some();
        if points.is_empty() && !inherits_region {
            return Ok(Changed::Nothing);
        }
        let gc_stack = find_gc_stack(cx, function)?;
        if let (None, Some(point)) = (gc_stack, points.first()) {
            return Err(Error::new(
                ErrorKind::Cancellation,
                "a cancellation point is in a function without a GC stack",
            )
            .at(point.value())
            .with_remedy("call `julia.get_pgcstack` in the entry block, or mark a parameter `\"gcstack\"`"));
        }
        let edits = match is_sanitized {
            true => points.iter().map(|&point| (point, Edit::Open)).collect(),
            false => regions::plan(cx, function, inherits_region)?,
        };
        let first_use = edits.iter().find(|(_, edit)| *edit != Edit::Mark).map(|&(inst, _)| inst);
        let task = first_use.map(|inst| TaskLayout::new(cx).map_err(|error| error.at(inst.value()))).transpose()?;
        let opening =
            points.first().map(|point| PointLayout::new(cx, function).map_err(|error| error.at(point.value())));
        let opening = opening.transpose()?;
        // A function that runs in its caller's region must close it even if it has no other use for the task.
        let getter = (gc_stack.is_none() && first_use.is_some()).then(|| declare_getter(cx)).transpose()?;

        let (region, mark) = (cx.module().metadata_kind("julia.reset_region"), cx.module().metadata_node(&[]));
        for (inst, _) in edits.iter().filter(|(_, edit)| *edit == Edit::Mark) {
            inst.set_metadata(region, Some(mark));
        }
        let Some((task, first_use)) = task.zip(first_use) else {
            return Ok(Changed::instructions_if(!edits.is_empty()));
        };
        let gc_stack = gc_stack.unwrap_or_else(|| {
            let at = Builder::at_start(function.entry().expect("the function has a body"));
            at.call(getter.expect("the getter was planned").get(), &[]).named("pgcstack")
        });
        let at = place_after(function, gc_stack, first_use);
        let task = task.locate(cx, at, gc_stack);
        // Closing code goes directly before its instruction, so the task's addresses must precede it.
        let opening = opening.map(|opening| opening.locate(at, task));
        for &(inst, edit) in &edits {
            match edit {
                Edit::Close => task.close_and_fence(Builder::before(inst)),
                Edit::Leave => task.close(Builder::before(inst)),
                Edit::Open | Edit::Mark => {}
            }
        }
        cx.count("cancellation points lowered", points.len());
        Ok(opening.map_or(Changed::Instructions, |opening| {
            opening.lower(cx, &points);
            Changed::ControlFlow
        }))
    }
}

fn find_points<'ir>(cx: &PassContext<'ir>, function: Function<'ir>) -> Result<Vec<Inst<'ir>>, Error> {
    let Some(intrinsic) = cx.module().intrinsic(Intrinsic::CancellationPoint) else { return Ok(Vec::new()) };
    let check = |point: Call<'ir>| {
        if point.kind() != Kind::Call {
            return Err(Error::new(ErrorKind::Cancellation, "a cancellation point is invoked")
                .at(point.value())
                .with_remedy("use `call`; a point does not unwind"));
        }
        point.check_intrinsic(Intrinsic::CancellationPoint).map(|()| point.inst())
    };
    function.calls_made().filter(|&(_, callee)| callee == intrinsic).map(|(point, _)| check(point)).collect()
}

fn find_gc_stack<'ir>(cx: &PassContext<'ir>, function: Function<'ir>) -> Result<Option<Value<'ir>>, Error> {
    if let Some(parameter) = function.gc_stack_parameter(cx) {
        return Ok(Some(parameter));
    }
    let calls = function.entry().into_iter().flat_map(|entry| entry.instructions()).filter_map(|inst| inst.as_call());
    let mut getters = calls.filter_map(|call| {
        let getter =
            call.intrinsic().filter(|getter| matches!(getter, Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew))?;
        Some(call.check_intrinsic(getter).map(|()| call.value()))
    });
    getters.next().transpose()
}

fn declare_getter<'ir>(cx: &PassContext<'ir>) -> Result<Declaration<'ir>, Error> {
    let signature = cx.module().pointer_type(0).function(&[], false);
    Declaration::new(cx.module(), Intrinsic::GetPgcstack.name(), signature, |_| {})
}

/// A place in the entry block after `gc_stack` and before `first_use`. A getter that comes too
/// late is moved up.
fn place_after<'ir>(function: Function<'ir>, gc_stack: Value<'ir>, first_use: Inst<'ir>) -> Builder<'ir> {
    let Some(getter) = gc_stack.as_inst() else {
        return Builder::at_start(function.entry().expect("the function has a body"));
    };
    if first_use.block() == getter.block() && first_use.comes_before(getter) {
        getter.move_before(first_use);
    }
    Builder::after(getter)
}
