//! What a pointer is an offset from.

use juliair_core::analysis::Cfg;
use juliair_core::ir::{HandleMap, Kind, Phi, Value};

/// The pointer before all casts and offsets.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'ir> {
    pub(crate) pointer: Value<'ir>,
    /// Whether each offset is `inbounds`.
    pub(crate) is_inbounds: bool,
}

/// Finds origins in reachable code. It remembers long walks, so that a chain is walked once.
#[derive(Default)]
pub(crate) struct Origins<'ir>(HandleMap<Value<'ir>, Origin<'ir>>);

impl<'ir> Origins<'ir> {
    pub(crate) fn of(&mut self, start: Value<'ir>) -> Origin<'ir> {
        const SHORT_WALK: usize = 8;
        let (mut pointer, mut steps) = (start, 0);
        // The steps up to the last that may leave its object.
        let mut wild_steps = 0;
        let known = loop {
            if let Some(&known) = self.0.get(&pointer) {
                break known;
            }
            match pointer.operator() {
                Kind::Gep if !pointer.is_inbounds_gep() => wild_steps = steps + 1,
                Kind::Gep | Kind::BitCast | Kind::AddrSpaceCast => {}
                _ => break Origin { pointer, is_inbounds: true },
            }
            (pointer, steps) = (pointer.operand(0), steps + 1);
        };
        let after = |step: usize| Origin { is_inbounds: known.is_inbounds && step >= wild_steps, ..known };
        if steps > SHORT_WALK {
            let walk = std::iter::successors(Some(start), |pointer| pointer.try_operand(0));
            self.0.extend(walk.zip((0..steps).map(after)));
        }
        after(0)
    }
}

/// What `phi` can yield. Its other inputs may be parts of a cycle of offsets, which has no origin.
pub(crate) fn reachable_inputs<'ir>(phi: Phi<'ir>, cfg: &Cfg<'ir>) -> impl Iterator<Item = Value<'ir>> {
    phi.incoming().filter(|&(_, from)| cfg.id(from).is_some()).map(|(incoming, _)| incoming)
}
