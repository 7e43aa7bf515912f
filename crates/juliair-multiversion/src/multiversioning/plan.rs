//! Everything that cloning will do, checked against what Julia's loader can handle.

use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Function, HandleSet, Module, Value, llvm_major_version};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};

use super::marks::{CLONES, Marked, NEEDS_SLOT};
use super::relocations::Relocations;
use super::tables::ImageTables;
use super::{CloneTarget, problem, require_free_name, slots};
use crate::constants::ConstantUses;

const REANNOTATE: &str = "annotate the module again, by removing its `julia.mv.annotated` flag";

pub(super) struct Plan<'a, 'ir> {
    pub(super) functions: &'a [Marked<'ir>],
    pub(super) targets: &'a [CloneTarget],
    pub(super) tables: ImageTables<'ir>,
    pub(super) relocations: Relocations<'ir>,
    /// The functions that get a slot, in the module's order.
    pub(super) slotted: Vec<Function<'ir>>,
    /// What a slot's first trampoline calls, if slots have one.
    pub(super) start_runtime: Option<Declaration<'ir>>,
}

impl<'a, 'ir> Plan<'a, 'ir> {
    pub(super) fn new(
        functions: &'a [Marked<'ir>],
        targets: &'a [CloneTarget],
        tables: ImageTables<'ir>,
        cx: &PassContext<'ir>,
    ) -> Result<Self, Error> {
        let module = cx.module();
        targets.iter().try_for_each(check_features)?;
        for marked in functions {
            check_clones(marked, targets, module).map_err(|error| error.in_function(marked.function))?;
        }
        let cloned = functions.iter().filter(|marked| marked.clones.is_some()).map(|marked| marked.function);
        let relocations = Relocations::find(cloned.clone(), &tables, module)?;
        let aliased: HandleSet<_> = relocations.aliases.iter().map(|&(_, function)| function).collect();
        let cloned: HandleSet<_> = cloned.collect();

        let mut slotted = Vec::new();
        for marked in functions {
            let function = marked.function;
            // Julia annotates before it optimises, which can give a function its first direct call.
            let is_needed = || aliased.contains(&function) || is_loaded_from_slot(marked, targets, &cloned);
            let can_be_filled = function.is_declaration() || tables.index_of(function).is_some();
            if (marked.needs_slot && can_be_filled) || is_needed() {
                check_slot(marked, &tables, module).map_err(|error| error.in_function(function))?;
                slotted.push(function);
            }
        }
        let start_runtime = (cx.has(Behaviour::SLOTS_START_RUNTIME)
            && slotted.iter().any(|function| !function.is_declaration()))
        .then(|| {
            Declaration::new(
                module,
                "ijl_autoinit_and_adopt_thread",
                module.pointer_type(0).function(&[], false),
                |_| {},
            )
        })
        .transpose()?;
        Ok(Self { functions, targets, tables, relocations, slotted, start_runtime })
    }
}

/// Older verifiers accept any text, and Julia's own tests of this pass rely on that.
fn check_features(target: &CloneTarget) -> Result<(), Error> {
    const FIRST_STRICT_LLVM: u32 = 22;
    let is_signed = |feature: &str| feature.starts_with(['+', '-']);
    let features = target.features();
    if llvm_major_version() < FIRST_STRICT_LLVM || features.is_empty() || features.split(',').all(is_signed) {
        return Ok(());
    }
    let message = format!("the features of the target `{}` are malformed: `{features}`", target.cpu());
    Err(problem(message, "start each with `+` or `-`, and separate them by single commas"))
}

fn check_clones<'ir>(marked: &Marked<'ir>, targets: &[CloneTarget], module: Module<'ir>) -> Result<(), Error> {
    let function = marked.function;
    if let Some(index) = (1..targets.len()).find(|&index| targets[index].clones_all() && !marked.is_cloned_for(index)) {
        let message =
            format!("target {index} clones every function, but this one's `{CLONES}` attribute leaves it out");
        return Err(problem(message, REANNOTATE));
    }
    if marked.clones.is_none() {
        return Ok(());
    }
    if function.name_starts_with("llvm.") {
        return Err(problem("an intrinsic cannot be cloned", format!("remove its `{CLONES}` attribute")));
    }
    if function.is_declaration() {
        // The clones are defined in another part of the image, under exactly these names.
        let name = function.name();
        return marked.targets().iter().try_for_each(|index| require_free_name(module, &format!("{name}.{index}")));
    }
    let addresses = function.blocks().flat_map(|block| block.users()).filter(|user| user.kind().is_constant());
    let uses = ConstantUses::of(addresses);
    let is_inside = |user: Value<'ir>| user.as_inst().is_some_and(|inst| inst.function() == function);
    match uses.sites().iter().find(|site| !is_inside(site.user())) {
        None => Ok(()),
        Some(site) => Err(problem(
            "the address of one of its blocks is used outside it, so its clones would jump into the original",
            "use `switch` in place of a table of block addresses",
        )
        .in_function(function)
        .at(site.user())),
    }
}

fn is_loaded_from_slot<'ir>(marked: &Marked<'ir>, targets: &[CloneTarget], cloned: &HandleSet<Function<'ir>>) -> bool {
    marked.targets().iter().any(|&index| !targets[index].clones_all())
        && ConstantUses::of([marked.function.value()])
            .sites()
            .iter()
            .filter_map(|&site| slots::load_point(site))
            .any(|point| cloned.contains(&point.function()))
}

/// A slot that the loader never fills would hold null, or a trampoline that calls itself.
fn check_slot<'ir>(marked: &Marked<'ir>, tables: &ImageTables<'ir>, module: Module<'ir>) -> Result<(), Error> {
    let function = marked.function;
    if !function.is_declaration() {
        tables.require_index(function)?;
    } else if !marked.needs_slot {
        let message = format!("it must be called through a slot, but without `{NEEDS_SLOT}` its definition has none");
        return Err(problem(message, "annotate the whole image before splitting it"));
    }
    require_free_name(module, &format!("{}{}", function.name(), slots::SUFFIX))
}
