//! The walk for a collector that updates its roots.
//!
//! Each copy of a reference then needs a slot of its own, so each scalar reference is an object, and each operand a use.
//! `jl-split-references` has seen to it that nothing else with a GC pointer in it is live at a safepoint.

use juliair_core::Error;
use juliair_core::analysis::BlockId;
use juliair_core::ir::{Function, Inst, Kind};

use super::{Scan, Walk};
use crate::contract::references::{is_immediate, is_reference};

impl<'ir> Scan<'ir> {
    /// # Errors
    /// As [`Scan::new`].
    pub(crate) fn of_values(function: Function<'ir>) -> Result<Self, Error> {
        Self::walk(function, is_reference, Walk::visit_value)
    }
}

impl<'ir> Walk<'ir> {
    fn visit_value(&mut self, inst: Inst<'ir>, block: BlockId) -> Result<(), Error> {
        let kind = inst.kind();
        let call = self.note_site(inst, kind)?;
        self.note_landmark(inst, kind);
        // Before the safepoint, since the callee roots its arguments.
        if kind != Kind::Phi {
            inst.operands().for_each(|operand| self.use_value(operand));
        }
        if let Some((call, facts)) = call {
            self.note_if_safepoint(call, facts, block);
            self.note_call(call, facts);
        }
        if is_reference(inst.ty()) && !is_immediate(inst.value()) {
            self.define_anew(inst.value(), block)?;
        }
        Ok(())
    }
}
