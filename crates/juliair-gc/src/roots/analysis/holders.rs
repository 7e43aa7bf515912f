//! Which objects are kept alive by others: by a global, by the caller, or by the function's own.

use juliair_core::PassContext;
use juliair_core::analysis::Dominators;
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Kind, List};

use super::lifetimes::Lifetimes;
use super::lists::Lists;
use super::objects::{Address, Lifetime, ObjectId, Objects};
use super::scan::Scan;
use crate::contract::references::is_gc_pointer;

/// How many objects the search for one phi's holders visits. Giving up costs only a root.
const SEARCH_BUDGET: usize = 32;

/// Settles each object's lifetime, and whether its address must be lifted.
pub(crate) fn refine<'ir>(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) {
    let Scan { objects, cfg, function, .. } = scan;
    let mut lifetimes = Lifetimes::new(*function, cx, cfg);
    for id in objects.defined() {
        // Whatever has inputs starts as permanent, and falls to the least of them.
        objects[id].lifetime =
            if objects[id].is_merge { Lifetime::Permanent } else { own_lifetime(objects, id, &mut lifetimes) };
    }
    let edges = objects.defined().flat_map(|id| objects.inputs(id).iter().map(move |input| (input.object.0, id)));
    let dependents = Lists::new(objects.len(), edges.collect());
    for id in objects.defined() {
        if objects[id].is_merge && objects.inputs(id).iter().any(|input| !input.is_exact) {
            objects[id].address = Address::Lifted;
        }
    }
    let mut changed: Vec<ObjectId> = (0..objects.len() as u32).rev().map(ObjectId).collect();
    while let Some(input) = changed.pop() {
        let (lifetime, address) = (objects[input].lifetime, objects[input].address);
        for &id in dependents.get(input.index()) {
            let object = &mut objects[id];
            let before = (object.lifetime, object.address);
            object.lifetime = object.lifetime.min(lifetime);
            if object.is_merge {
                object.address = object.address.max(address);
            }
            if before != (object.lifetime, object.address) {
                changed.push(id);
            }
        }
    }
}

/// The lifetime of an object that is no merge. An immutable field gets its holder as an input.
fn own_lifetime<'ir>(objects: &mut Objects<'ir>, id: ObjectId, lifetimes: &mut Lifetimes<'_, 'ir>) -> Lifetime {
    // A parameter is an object only where the function must root it.
    let Some(inst) = objects[id].value.as_inst() else { return Lifetime::Local };
    match inst.kind() {
        Kind::Load => {
            let address = inst.operand(0);
            let is_field = is_gc_pointer(address.ty());
            if is_field && lifetimes.is_immutable(inst) {
                objects.set_inputs(id, [objects.base(address, 0)]);
                Lifetime::Permanent
            } else if !is_field && inst.ty().is_pointer() && lifetimes.reads_argument_array(inst) {
                Lifetime::Call
            } else {
                lifetimes.lifetime_by_source(inst)
            }
        }
        Kind::AddrSpaceCast if inst.ty().address_space() == Some(address_space::TRACKED) => {
            let load = inst.operand(0).strip_pointer_casts().as_inst().filter(|source| source.kind() == Kind::Load);
            load.map_or(Lifetime::Local, |load| lifetimes.lifetime_by_source(load))
        }
        _ if inst.as_call().and_then(|call| call.intrinsic()) == Some(Intrinsic::Typeof) => Lifetime::Permanent,
        _ => Lifetime::Local,
    }
}

/// For each local object, others that keep it alive as long as all of them are alive. Each is
/// defined before it on every path, so there are no cycles and no stale ones from an earlier turn of a loop.
pub(crate) struct Holders {
    pub(crate) holders: Lists<ObjectId>,
    /// The same, read the other way.
    pub(crate) held: Lists<ObjectId>,
}

impl Holders {
    pub(crate) fn new<'ir>(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Self {
        let objects = &scan.objects;
        let mut dominators = None;
        let mut pairs = Vec::new();
        for id in objects.defined().filter(|&id| objects[id].lifetime == Lifetime::Local) {
            let object = &objects[id];
            let holders = if !object.is_merge {
                local_inputs(objects, id).collect()
            } else if !object.value.ty().is_pointer() {
                continue;
            } else if object.value.kind() == Kind::Phi {
                let dominators = *dominators.get_or_insert_with(|| cx.dominators(scan.function));
                holders_of_phi(scan, id, dominators).unwrap_or_default()
            } else {
                local_inputs(objects, id).collect()
            };
            pairs.extend(holders.into_iter().map(|holder| (id.0, holder)));
        }
        let reversed = pairs.iter().map(|&(id, holder)| (holder.0, ObjectId(id))).collect();
        Self { holders: Lists::new(objects.len(), pairs), held: Lists::new(objects.len(), reversed) }
    }
}

fn local_inputs(objects: &Objects<'_>, id: ObjectId) -> impl Iterator<Item = ObjectId> {
    objects.inputs(id).iter().map(|input| input.object).filter(|&input| objects[input].lifetime == Lifetime::Local)
}

/// Follows a phi's inputs back to objects that dominate it, if all of them lead there.
fn holders_of_phi<'ir>(scan: &Scan<'ir>, phi: ObjectId, dominators: Dominators<'ir>) -> Option<List<ObjectId>> {
    let objects = &scan.objects;
    let home = objects[phi].block;
    let mut holders = List::new();
    let mut found = List::from_slice(&[phi]);
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        let block = objects[id].block;
        if block.index() < home.index() && dominators.block_dominates(scan.cfg.block(block), scan.cfg.block(home)) {
            holders.push(id);
        } else if objects.inputs(id).is_empty() || id != phi && objects.inputs(id).len() > SEARCH_BUDGET {
            return None;
        } else {
            for input in local_inputs(objects, id) {
                if found.len() > SEARCH_BUDGET {
                    return None;
                } else if !found.contains(&input) {
                    found.push(input);
                }
            }
        }
        next += 1;
    }
    Some(holders)
}
