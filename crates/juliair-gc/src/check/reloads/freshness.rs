//! No GC pointer is used after a safepoint that follows its definition.
//!
//! Number the instructions in reverse postorder. Of the definitions that dominate a point, a safepoint spoils the older
//! ones first, so one number says which are still good there: the *horizon*. A safepoint moves it up to itself. Where
//! paths meet it is the highest of theirs, but no higher than the block's start, as what follows is defined anew.

use std::collections::BTreeSet;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Function, HandleMap, Inst, Value};
use juliair_core::{Error, ErrorKind};

use crate::contract::calls::is_safepoint;
use crate::contract::references::{holds_gc_pointer, is_immediate};

/// The number of the oldest good definition, and the safepoint that has spoilt the older ones.
type Horizon<'ir> = (usize, Option<Inst<'ir>>);

pub(super) fn check<'ir>(function: Function<'ir>, cfg: &Cfg<'ir>) -> Result<(), Error> {
    let parameters = function.parameters().filter(|parameter| holds_gc_pointer(parameter.ty()));
    let mut numbers: HandleMap<Value<'ir>, usize> = parameters.map(|parameter| (parameter, 0)).collect();
    let (mut starts, mut last_safepoints, mut number) = (Vec::new(), Vec::new(), 1);
    for block in cfg.ids() {
        starts.push(number);
        let mut last = None;
        for inst in cfg.block(block).instructions() {
            if holds_gc_pointer(inst.ty()) && !is_immediate(inst.value()) {
                numbers.insert(inst.value(), number);
            }
            if is_safepoint(inst) {
                last = Some((number, Some(inst)));
            }
            number += 1;
        }
        last_safepoints.push(last);
    }

    let mut at_start: Vec<Horizon<'ir>> = vec![(0, None); cfg.len()];
    let mut pending: BTreeSet<BlockId> = cfg.ids().collect();
    while let Some(block) = pending.pop_first() {
        let (horizon, safepoint) = last_safepoints[block.index()].unwrap_or(at_start[block.index()]);
        for &next in cfg.successors(block) {
            let horizon = horizon.min(starts[next.index()]);
            if horizon > at_start[next.index()].0 {
                at_start[next.index()] = (horizon, safepoint);
                pending.insert(next);
            }
        }
    }

    let check_use = |user: Inst<'ir>, value: Value<'ir>, (horizon, safepoint): Horizon<'ir>| {
        let Some(safepoint) = safepoint.filter(|_| numbers.get(&value).is_some_and(|&number| number < horizon)) else {
            return Ok(());
        };
        let findings = [
            (value, "the address comes from"),
            (safepoint.value(), "its object may be moved or freed by"),
            (user.value(), "and it is used by"),
        ];
        Err(Error::new(ErrorKind::Rooting, "a stale address is used")
            .with_findings(findings.map(|(value, role)| (value, role.to_owned()))))
    };
    for block in cfg.ids() {
        let mut horizon = at_start[block.index()];
        for (number, inst) in (starts[block.index()]..).zip(cfg.block(block).instructions()) {
            let Some(phi) = inst.as_phi() else {
                inst.operands().try_for_each(|operand| check_use(inst, operand, horizon))?;
                if is_safepoint(inst) {
                    horizon = (number, Some(inst));
                }
                continue;
            };
            for (value, from) in phi.incoming().filter_map(|(value, from)| Some((value, cfg.id(from)?.index()))) {
                check_use(inst, value, last_safepoints[from].unwrap_or(at_start[from]))?;
            }
        }
    }
    Ok(())
}
