//! The pass that parts an optimised module from Julia's runtime, or says why it cannot.

use juliair_atomics::ExpandAtomicModify;
use juliair_core::ir::{Function, Inst, Module, Value};
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, ModulePass, Options, Pass, PassContext, PassInfo};

use super::needs;

/// Removes what Julia adds to every module for its runtime's sake: the `jfptr_*` wrappers that
/// nothing uses, and unused getters of the GC stack. It also expands atomic modifications, which
/// need no runtime. If anything else in the module needs the runtime or is an intrinsic that would
/// stay, one error lists it all. Run it after optimising, and before
/// [`LateGcCleanup`](crate::LateGcCleanup).
///
/// In pipeline text it is `jl-drop-runtime`.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{DropRuntime, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     declare void @ijl_throw(ptr addrspace(12))
///     define void @kernel() {
///       call void @ijl_throw(ptr addrspace(12) null)
///       unreachable
///     }"#, "example")?;
/// let error = PassManager::new(&Runtime::julia("1.12")?).add(DropRuntime::default()).run(&module).unwrap_err();
/// assert_eq!(error.findings()[0].message(), "`kernel` uses `ijl_throw` of the runtime");
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DropRuntime {}

impl Pass for DropRuntime {
    const INFO: PassInfo =
        PassInfo::new("jl-drop-runtime", "Remove a module's ties to Julia's runtime, or list those that must stay")
            .with_class_name("DropRuntimePass")
            .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self {})
    }
}

impl ModulePass for DropRuntime {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let defined = module.functions().into_iter().filter(|function| !function.is_declaration());
        let (wrappers, kept): (Vec<_>, Vec<_>) =
            defined.partition(|function| function.name_starts_with("jfptr_") && !function.is_used());
        let mut unused_getters = Vec::new();
        let findings: Vec<_> = kept.iter().flat_map(|&function| examine(cx, function, &mut unused_getters)).collect();
        if !findings.is_empty() {
            return Err(Error::new(ErrorKind::UnsupportedInput, "the module needs Julia's runtime")
                .with_findings(findings)
                .with_remedy(
                    "keep the code from allocating, throwing or calling what is not in the module, generate it with \
                     `Base.CodegenParams(gcstack_arg=false, safepoint_on_entry=false)`, and optimise it first with \
                     `julia<level=2;tuned;no_lower_intrinsics>`",
                ));
        }
        kept.iter().try_for_each(|&function| ExpandAtomicModify::check(function, cx))?;

        unused_getters.iter().for_each(|&getter| cx.erase(getter));
        wrappers.iter().for_each(|&wrapper| cx.erase_global(*wrapper));
        cx.count("wrappers removed", wrappers.len());
        let mut changed = if wrappers.is_empty() {
            Changed::instructions_if(!unused_getters.is_empty())
        } else {
            Changed::ControlFlow
        };
        for function in kept {
            changed = changed.max(ExpandAtomicModify::default().run(function, cx)?);
        }
        Ok(changed)
    }
}

/// What `function` needs the runtime for. Getters that it does not need go to `unused_getters`.
fn examine<'ir>(
    cx: &PassContext<'ir>,
    function: Function<'ir>,
    unused_getters: &mut Vec<Inst<'ir>>,
) -> Vec<(Value<'ir>, String)> {
    let object_address = cx.module().metadata_kind("julia.constgv");
    let mut gc_stack = function.gc_stack_parameter(cx);
    let mut reasons = Vec::new();
    for inst in function.instructions() {
        if !inst.as_call().is_some_and(|call| needs::is_getter(call) && !call.is_terminator()) {
            reasons
                .extend(needs::of_runtime(cx, inst, object_address).into_iter().map(|reason| (inst.value(), reason)));
        } else if inst.is_used() {
            gc_stack.get_or_insert(inst.value());
        } else {
            unused_getters.push(inst);
        }
    }
    // The GC stack has no source line, and is usually there for the sake of another reason.
    if reasons.is_empty() {
        reasons.extend(gc_stack.map(|gc_stack| (gc_stack, needs::GC_STACK.to_owned())));
    }
    reasons.into_iter().map(|(culprit, reason)| (culprit, format!("`{}` {reason}", function.name()))).collect()
}
