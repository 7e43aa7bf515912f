//! Slots, the variables in which the loader leaves a function's address, and the code that reads them.

use juliair_core::PassContext;
use juliair_core::ir::{
    Attr, Attributes, Builder, Function, Global, HandleMap, HandleSet, Inst, Kind, LlvmIntrinsic, Metadata,
    MetadataKind, Module, Place, TailKind, Use, Value,
};
use juliair_core::transform::declare_copy;

use super::cloning::Versions;
use super::marks::{CLONES, NEEDS_SLOT};
use super::plan::Plan;
use super::target::leader;
use crate::constants::{ConstantUses, with_elements};

/// What follows a function's name in that of its slot.
pub(super) const SUFFIX: &str = ".reloc_slot";

pub(super) struct Slots<'ir> {
    module: Module<'ir>,
    of_original: HandleMap<Function<'ir>, Global<'ir>>,
    constant_tbaa: Metadata<'ir>,
}

/// The slot of a function that is defined in another part of the image is only declared.
pub(super) fn create<'ir>(plan: &Plan<'_, 'ir>, cx: &PassContext<'ir>) -> Slots<'ir> {
    let module = cx.module();
    let mut slots = Slots { module, of_original: HandleMap::default(), constant_tbaa: constant_tbaa(module) };
    for &function in &plan.slotted {
        let named = |suffix: &str| [&function.name_bytes(), suffix.as_bytes()].concat();
        let slot = module.add_variable("", function.ty());
        slot.set_name(named(SUFFIX));
        slot.hide();
        slots.of_original.insert(function, slot);
        if function.is_declaration() {
            continue;
        }
        // Starting the runtime loads the image, which fills the slot.
        let initial = plan.start_runtime.as_ref().map_or(function.ty().null(), |start_runtime| {
            let trampoline = slots.trampoline(function, |builder| {
                builder.call(start_runtime.get(), &[]);
            });
            trampoline.set_name(named(".autoinit_trampoline"));
            trampoline.value()
        });
        slot.set_initializer(initial, false);
    }
    cx.count("slots", plan.slotted.len());
    slots
}

/// Where the load goes that replaces an operand, unless that must stay a constant. Such an operand
/// keeps the version of its group's leader, which every CPU of the group can run.
pub(super) fn load_point(site: Use<'_>) -> Option<Inst<'_>> {
    let user = site.user().as_inst()?;
    let point = match user.as_phi() {
        Some(phi) => phi.incoming_block(site.index())?.terminator(),
        None => user,
    };
    let is_pad = matches!(point.kind(), Kind::LandingPad | Kind::CatchPad | Kind::CleanupPad | Kind::CatchSwitch);
    let may_need_symbol = user.as_call().is_some_and(|call| {
        call.target().kind() == Kind::InlineAsm || call.llvm_intrinsic() == Some(LlvmIntrinsic::Other)
    });
    (!is_pad && !may_need_symbol).then_some(point)
}

impl<'ir> Slots<'ir> {
    pub(super) fn of(&self, original: Function<'ir>) -> Option<Global<'ir>> {
        self.of_original.get(&original).copied()
    }

    /// An alias cannot follow the loader's choice, so it becomes a function that does.
    pub(super) fn replace_aliases(&self, plan: &Plan<'_, 'ir>, cx: &PassContext<'ir>) {
        for &(alias, function) in &plan.relocations.aliases {
            let trampoline = self.trampoline(function, |_| {});
            trampoline.add_attributes(Place::Function, &[self.module.string_attribute("julia.mv.alias", "")]);
            trampoline.link_like(alias);
            cx.replace_global(alias, *trampoline);
        }
    }

    /// A leader's code also runs for the other targets of its group, so it loads the functions that
    /// any of them clones.
    pub(super) fn load_in_group_leaders(&self, plan: &Plan<'_, 'ir>, versions: &Versions<'ir>, cx: &PassContext<'ir>) {
        let mut loaded = vec![Vec::new(); plan.targets.len()];
        for marked in plan.functions {
            let Some(slot) = self.of(marked.function) else { continue };
            for &target in marked.targets().iter().filter(|&&target| !plan.targets[target].clones_all()) {
                let leader = leader(plan.targets, target);
                loaded[leader].push((versions.of_leader(marked.function, leader).value(), slot));
            }
        }
        for (leader, loaded) in loaded.into_iter().enumerate().filter(|(_, loaded)| !loaded.is_empty()) {
            let cloned = plan.functions.iter().filter(|marked| marked.clones.is_some());
            let users = cloned.map(|marked| versions.of_leader(marked.function, leader)).collect();
            cx.count("uses through slots", self.load_in(&users, &loaded));
        }
    }

    fn load_in(&self, users: &HandleSet<Function<'ir>>, loaded: &[(Value<'ir>, Global<'ir>)]) -> usize {
        let uses = ConstantUses::of(loaded.iter().map(|&(function, _)| function));
        let slot_of: HandleMap<_, _> = loaded.iter().copied().collect();
        // A phi with two edges from one block must have one value for both.
        let mut at_edges = HandleMap::default();
        let mut count = 0;
        for &site in uses.sites() {
            let Some(point) = load_point(site).filter(|point| users.contains(&point.function())) else { continue };
            let Some(user) = site.user().as_inst() else { continue };
            let builder = Builder::before(point).with_location(None);
            let compute = || {
                uses.rebuild(user.operand(site.index()), |part, operands| match slot_of.get(&part) {
                    Some(&slot) => self.load(builder, slot),
                    None => compute_part(part, operands, point),
                })
            };
            let value = match user.kind() {
                Kind::Phi => *at_edges.entry((user, point)).or_insert_with(compute),
                _ => compute(),
            };
            user.set_operand(site.index(), value);
            if let Some(call) = user.as_call()
                && let Some(speculatable) = call.attributes().get(Place::Function, Attr::Speculatable)
            {
                // Only a direct call may have it.
                call.set_attributes(call.attributes().without(self.module, Place::Function, speculatable));
            }
            count += 1;
        }
        count
    }

    fn load(&self, builder: Builder<'ir>, slot: Global<'ir>) -> Value<'ir> {
        let load = builder.load(slot.contents_type(), slot.value(), 0);
        load.set_metadata(MetadataKind::TBAA, Some(self.constant_tbaa));
        load.set_metadata(MetadataKind::INVARIANT_LOAD, Some(self.module.metadata_node(&[])));
        load.value()
    }

    /// An unnamed function that passes its arguments on to what the slot of `original` holds.
    fn trampoline(&self, original: Function<'ir>, prologue: impl FnOnce(Builder<'ir>)) -> Function<'ir> {
        let module = self.module;
        let trampoline = declare_copy(original, "");
        trampoline.hide();
        let dropped = [
            module.string_attribute(CLONES, ""),
            module.string_attribute(NEEDS_SLOT, ""),
            module.attribute(Attr::Naked),
        ];
        let own = original.attributes();
        trampoline.set_attributes(dropped.into_iter().fold(own, |list, it| list.without(module, Place::Function, it)));

        let builder = Builder::at_end(trampoline.add_block("top", None));
        prologue(builder);
        let arguments: Vec<_> = trampoline.parameters().collect();
        let call =
            builder.call_indirect(original.signature(), self.load(builder, self.of_original[&original]), &arguments);
        call.set_calling_convention(original.calling_convention());
        // These say how values are passed. Returned roots are the business of the trampoline's caller.
        let roots = module.string_attribute("julia.return_roots", "");
        let places = || (0..original.parameter_count()).map(Place::Parameter).chain([Place::Return]);
        call.set_attributes(places().fold(Attributes::default(), |list, place| {
            list.with(module, place, &own.at(place)).without(module, place, roots)
        }));
        let stays_on_stack =
            |place| [Attr::InAlloca, Attr::Preallocated].iter().any(|&attr| own.get(place, attr).is_some());
        let must_jump = original.signature().is_variadic() || places().any(stays_on_stack);
        call.set_tail_kind(if must_jump { TailKind::MustTail } else { TailKind::Tail });
        builder.ret((!call.ty().is_void()).then(|| call.value()));
        trampoline
    }
}

/// Instructions before `point` that compute a constant expression or aggregate from other operands.
fn compute_part<'ir>(part: Value<'ir>, operands: &[(u32, Value<'ir>)], point: Inst<'ir>) -> Value<'ir> {
    if let Some(inst) = part.to_instruction(point) {
        operands.iter().for_each(|&(index, operand)| inst.set_operand(index, operand));
        return inst.value();
    }
    let builder = Builder::before(point).with_location(None);
    let rest = with_elements(part, operands.iter().map(|&(index, operand)| (index, operand.ty().undef())));
    operands.iter().fold(rest, |aggregate, &(index, operand)| {
        if part.ty().is_vector() {
            builder.insert_element(aggregate, operand, builder.module().size_type().constant(index.into()))
        } else {
            builder.insert_value(aggregate, operand, &[index])
        }
    })
}

/// Julia's access tag for memory that never changes.
fn constant_tbaa(module: Module<'_>) -> Metadata<'_> {
    let name = |text| Some(module.metadata_string(text));
    let number = |number| module.int(64, number).to_metadata();
    let root = module.metadata_node(&[name("jtbaa")]);
    let any = module.metadata_node(&[name("jtbaa"), Some(root), number(0)]);
    let constant = Some(module.metadata_node(&[name("jtbaa_const"), Some(any), number(0)]));
    module.metadata_node(&[constant, constant, number(0), number(1)])
}
