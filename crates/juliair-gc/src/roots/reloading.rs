//! The pass that places roots for a collector that updates them, or whose callees root their arguments.

use juliair_core::ir::{Attr, Attributes, Function, Kind, MetadataKind, Module, Place};
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use super::analysis::RootPlan;
use super::analysis::scan::Scan;
use super::frames::{Relocation, check_function};
use crate::check::reloads::Operands;
use crate::contract::calls::is_thunk;
use crate::contract::frames::LINKED;
use crate::contract::references::holds_gc_pointer;
use crate::contract::stages::Stage;

/// # Errors
/// Unless the runtime's callees root their arguments.
pub(super) fn require_reloading(options: &Options) -> Result<(), Error> {
    if options.runtime().reloads_roots() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Pipeline,
        "the pass is for a collector that moves objects or has callee-rooted arguments",
    )
    .with_remedy("leave it out, or say so in the collector's description"))
}

pub(crate) struct ReloadRoots {
    is_checked: bool,
}

impl Pass for ReloadRoots {
    const INFO: PassInfo = PassInfo::new("jl-reload-roots", "Keep live references in a frame, and reload them from it")
        .with_options(&[OptionSpec::flag("check", "prove with the root checker that no stale address is used")])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_reloading(options)?;
        Ok(Self { is_checked: options.flag("check").unwrap_or_default() })
    }
}

impl FunctionPass for ReloadRoots {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if is_thunk(function) {
            return Ok(Changed::Nothing);
        }
        let scan = Scan::of_values(function)?;
        scan.safepoints.first().map_or(Ok(()), |safepoint| Stage::Split.require(safepoint.call))?;
        check_function(&scan)?;
        let operands = self.is_checked.then(|| Operands::read(function, cx));
        let mut plan = RootPlan::for_reloading(scan, cx)?;
        let relocation = Relocation::new(&mut plan, cx)?;

        // A map has only the slots that are loaded again.
        let holds_more = relocation.as_ref().is_some_and(Relocation::has_prefix)
            || plan.scan.safepoints.iter().any(|safepoint| safepoint.call.bundle_count() > 0);
        if holds_more && cx.runtime().collector().is_some_and(|collector| collector.stack_maps().is_some()) {
            function.add_attributes(Place::Function, &[cx.module().string_attribute(LINKED, "")]);
        }
        let mut replaced = Vec::new();
        let changed = relocation.map_or(Changed::Instructions, |frame| frame.apply(&plan, cx, &mut replaced));
        admit_updates(&plan.scan);
        Stage::Placed.note(function);
        operands.map_or(Ok(()), |operands| operands.check_in_place(function, replaced, cx))?;
        Ok(changed)
    }
}

/// Drops the promises by which LLVM would take a reference to be, after a safepoint, what it was before.
fn admit_updates(scan: &Scan<'_>) {
    fn without<'ir>(attributes: Attributes<'ir>, attr: Attr, count: u32, module: Module<'ir>) -> Attributes<'ir> {
        (0..count).fold(attributes, |left, index| left.without_kind(module, Place::Parameter(index), attr))
    }
    let (function, module) = (scan.function, scan.function.module());
    for call in scan.safepoints.iter().map(|safepoint| safepoint.call) {
        let count = call.argument_count();
        call.set_attributes(without(call.attributes(), Attr::NoAlias, count, module));
        call.set_metadata(MetadataKind::NOALIAS, None);
        call.set_metadata(MetadataKind::TBAA, None);
        if holds_gc_pointer(call.ty()) {
            call.set_attributes(without(call.attributes(), Attr::Returned, count, module));
            if let Some(callee) = call.callee() {
                callee.set_attributes(without(callee.attributes(), Attr::Returned, count, module));
            }
        }
    }
    if !scan.safepoints.is_empty() {
        let count = function.parameter_count();
        function.set_attributes(without(
            without(function.attributes(), Attr::NoAlias, count, module),
            Attr::Returned,
            count,
            module,
        ));
    }
    let loads = scan.sites.accesses.iter().filter(|access| !access.is_erased() && access.kind() == Kind::Load);
    for load in loads.filter(|load| holds_gc_pointer(load.ty())) {
        load.set_metadata(MetadataKind::INVARIANT_LOAD, None);
    }
}
