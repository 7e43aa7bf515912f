//! Keeping `gvn` from searching for the values of constant globals.
//!
//! Code for an image loads each type, symbol and constant object from a global. No store ever ends the search for such a
//! load's value, so `gvn` walks back through the whole function for each, and it caches nothing for an invariant load.
//! That is nearly half of its time, and finds little that `early-cse` has not. It leaves volatile loads alone.

use juliair_core::ir::{Function, Inst, Kind, MetadataKind};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo, Registry};

/// The metadata of a load that is volatile only for the time being.
const HIDDEN: &str = "juliair.hidden";

pub(crate) fn register(registry: &mut Registry) {
    registry.register::<HideConstants, _>().register::<RevealConstants, _>();
}

struct HideConstants;

impl Pass for HideConstants {
    const INFO: PassInfo = PassInfo::new("jl-hide-constants", "Make the invariant loads of globals volatile, for gvn");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl FunctionPass for HideConstants {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let (hidden, mark) = (cx.module().metadata_kind(HIDDEN), cx.module().metadata_node(&[]));
        let mut has_changed = false;
        for load in loads_of_globals(function) {
            if !load.is_volatile() && load.metadata(MetadataKind::INVARIANT_LOAD).is_some() {
                load.set_volatile(true);
                load.set_metadata(hidden, Some(mark));
                has_changed = true;
            }
        }
        Ok(Changed::instructions_if(has_changed))
    }
}

struct RevealConstants;

impl Pass for RevealConstants {
    const INFO: PassInfo = PassInfo::new("jl-reveal-constants", "Undo jl-hide-constants");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl FunctionPass for RevealConstants {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let hidden = cx.module().metadata_kind(HIDDEN);
        let mut has_changed = false;
        for load in loads_of_globals(function).filter(|load| load.is_volatile() && load.metadata(hidden).is_some()) {
            load.set_volatile(false);
            load.set_metadata(hidden, None);
            has_changed = true;
        }
        Ok(Changed::instructions_if(has_changed))
    }
}

fn loads_of_globals(function: Function<'_>) -> impl Iterator<Item = Inst<'_>> {
    function.instructions().filter(|inst| inst.kind() == Kind::Load && inst.operand(0).kind().is_global())
}
