//! Hoisting write barriers. One that only remembers its parent serves every iteration, unless the
//! loop may collect: a collection forgets a parent that does not yet hold the child, which may stay young.

use crate::contract::barriers::stored_references;
use juliair_core::dialect::{Behaviour, GcBarrier, Intrinsic, address_space};
use juliair_core::ir::{Attr, Builder, Call, Function, Kind, List, MemoryEffects, MetadataKind, Place, Value};
use juliair_core::julia::Declaration;

use super::Hoister;
use crate::contract::calls::is_safepoint;

impl<'ir> Hoister<'_, 'ir> {
    fn barrier_policy(&self) -> GcBarrier {
        if self.cx.has(Behaviour::BARRIER_POLICY_LIMITS_HOISTING) {
            self.cx.dialect().gc_barrier()
        } else {
            GcBarrier::Stock
        }
    }

    /// The barrier that field barriers turn into, if the loop has any that may and its name is not misused.
    pub(super) fn declare_object_barrier(&self, calls: &[(Call<'ir>, Intrinsic)]) -> Option<Declaration<'ir>> {
        fn decorate(function: Function<'_>) {
            let module = function.module();
            let effects = module.memory_attribute(MemoryEffects::INACCESSIBLE);
            function.add_attributes(
                Place::Function,
                &[module.attribute(Attr::NoUnwind), module.attribute(Attr::NoRecurse), effects],
            );
        }
        if self.barrier_policy() != GcBarrier::Stock || !calls.iter().any(|(_, called)| called.is_field_barrier()) {
            return None;
        }
        let module = self.cx.module();
        let signature = module.void_type().function(&[module.pointer_type(address_space::TRACKED)], true);
        Declaration::new(module, Intrinsic::ObjectWriteBarrier.name(), signature, decorate).ok()
    }

    fn may_collect(&mut self) -> bool {
        *self.has_safepoint.get_or_insert_with(|| {
            let mut instructions = self.the_loop.blocks().into_iter().flat_map(|block| block.instructions());
            instructions.any(is_safepoint)
        })
    }

    pub(super) fn hoist_barrier(
        &mut self,
        barrier: Call<'ir>,
        intrinsic: Intrinsic,
        object_barrier: Option<&Declaration<'ir>>,
    ) {
        if self.barrier_policy().is_snapshot() || barrier.bundle_count() > 0 || self.may_collect() {
            return;
        }
        let children = stored_references(barrier, intrinsic).map(|stored| stored.child);
        let objects: List<_> = [barrier.operand(0)].into_iter().chain(children).collect();
        if !self.make_invariant(objects.iter().copied()) {
            return;
        }
        // The oldest barrier reads the tags of all its operands, which a branch may have guarded.
        let is_julia = self.cx.runtime().collector().is_none();
        let may_fault = intrinsic == Intrinsic::WriteBarrier
            && !objects.iter().all(|&object| is_never_null(object, barrier.function(), is_julia));
        if may_fault && !self.always_runs(barrier.inst()) {
            return;
        }
        let hoisted = if self.make_invariant(barrier.arguments()) {
            self.editor.move_before(barrier.inst(), self.before_loop);
            barrier
        } else if let Some(declaration) =
            object_barrier.filter(|_| objects[0].ty().address_space() == Some(address_space::TRACKED))
        {
            let demoted =
                Builder::before(self.before_loop).with_location(barrier.location()).call(declaration.get(), &objects);
            let reset_region = self.cx.module().metadata_kind("julia.reset_region");
            demoted.set_metadata(reset_region, barrier.metadata(reset_region));
            self.editor.add(demoted.inst());
            self.editor.erase(barrier.inst());
            demoted
        } else {
            return;
        };
        self.report("write barriers hoisted", "Hoist", "hoisting write barrier ", "GC Write Barrier", hoisted);
    }
}

fn is_never_null<'ir>(object: Value<'ir>, function: Function<'ir>, is_julia: bool) -> bool {
    let is_promised = |has: &dyn Fn(Attr) -> bool| has(Attr::NonNull) || has(Attr::Dereferenceable);
    let object = object.strip_pointer_casts();
    if let Some(call) = object.as_call() {
        call.intrinsic() == Some(Intrinsic::GcAllocObj)
            || is_promised(&|attr| call.attribute(Place::Return, attr).is_some())
    } else if let Some(inst) = object.as_inst() {
        inst.kind() == Kind::Load && inst.metadata(MetadataKind::NONNULL).is_some()
    } else if let Some(index) = object.parameter_index() {
        // Julia passes no null, whatever the attributes say. An optimiser may give a local function a field instead.
        is_julia && !function.has_local_linkage()
            || is_promised(&|attr| function.attributes().get(Place::Parameter(index), attr).is_some())
    } else {
        !object.is_null() && !matches!(object.kind(), Kind::Undef | Kind::Poison)
    }
}
