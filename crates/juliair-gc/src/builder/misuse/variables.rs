//! Seeing through the variables of unoptimised code: which earlier value a load of one yields.

use juliair_core::analysis::BlockId;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{HandleMap, Kind, List, Value};

use super::flow::Flow;
use crate::contract::pointers::{is_variable, split_offset};

/// How many blocks the search for one load's value visits, and how many casts and offsets one pointer is followed through.
const SEARCH_BUDGET: usize = 64;

/// For each load of a pointer from a variable, an earlier value that it surely equals.
pub(super) struct Variables<'ir>(HandleMap<Value<'ir>, Value<'ir>>);

/// Where a pointer points.
#[derive(Clone, Copy)]
pub(super) struct Field<'ir> {
    /// An object, or else the pointer at which the trail ends.
    pub(super) base: Value<'ir>,
    pub(super) offset: i64,
    /// What is added to that at run time, if anything is.
    pub(super) index: Option<Value<'ir>>,
    /// The call that made the pointer a raw address.
    pub(super) raw: Option<Value<'ir>>,
}

impl<'ir> Variables<'ir> {
    pub(super) fn new(flow: &Flow<'ir>) -> Self {
        let mut variables = Self(HandleMap::default());
        let mut verdicts = HandleMap::default();
        // The value of a variable at the end of a block that loads or stores it; at the last access so far, until then.
        let mut at_end: HandleMap<(BlockId, Value<'ir>), Value<'ir>> = HandleMap::default();
        let mut stores: HandleMap<(BlockId, Value<'ir>), Value<'ir>> = HandleMap::default();
        let mut accesses = Vec::new();
        for step in &flow.steps {
            let (address, value) = match step.inst.kind() {
                Kind::Load => (step.inst.operand(0), step.inst.value()),
                Kind::Store => (step.inst.operand(1), step.inst.operand(0)),
                _ => continue,
            };
            let is_followed = value.ty().is_pointer() && address.kind() == Kind::Alloca;
            if is_followed && *verdicts.entry(address).or_insert_with(|| is_variable(address)) {
                accesses.push((step, address, value));
                if step.inst.kind() == Kind::Store {
                    stores.insert((step.block, address), value);
                }
            }
        }
        for (step, address, value) in accesses {
            let key = (step.block, address);
            if step.inst.kind() == Kind::Load
                && let Some(earlier) = at_end.get(&key).copied().or_else(|| on_entry(flow, key, &at_end, &stores))
            {
                variables.0.insert(value, variables.resolve(earlier));
            }
            at_end.insert(key, variables.resolve(value));
        }
        variables
    }

    pub(super) fn resolve(&self, value: Value<'ir>) -> Value<'ir> {
        self.0.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn field(&self, pointer: Value<'ir>, flow: &Flow<'ir>) -> Field<'ir> {
        let mut field = Field { base: pointer, offset: 0, index: None, raw: None };
        for _ in 0..SEARCH_BUDGET {
            let (base, offset) = split_offset(self.resolve(field.base), flow.module);
            field.offset = field.offset.wrapping_add(offset);
            field.base = if base.kind() == Kind::Gep && base.operand(0).ty().is_pointer() {
                // Two indices have no one value to be compared by, so the address stands for them.
                field.index =
                    Some(if field.index.is_none() && base.operand_count() == 2 { base.operand(1) } else { pointer });
                base.operand(0)
            } else if base.as_call().and_then(|call| call.intrinsic()) == Some(Intrinsic::PointerFromObjref) {
                field.raw = Some(base);
                base.operand(0)
            } else if let Some(inserted) = inserted_part(base) {
                inserted
            } else if self.0.contains_key(&base) {
                base
            } else {
                return Field { base, ..field };
            };
        }
        field
    }
}

/// What `value` is, if it is taken out of an aggregate that is seen to have been given it.
fn inserted_part(value: Value<'_>) -> Option<Value<'_>> {
    let place = value.as_inst().filter(|inst| inst.kind() == Kind::ExtractValue)?.indices();
    let insertions = std::iter::successors(Some(value.operand(0)), |aggregate| aggregate.try_operand(0));
    let mut insertions =
        insertions.take(SEARCH_BUDGET).map_while(|it| it.as_inst().filter(|it| it.kind() == Kind::InsertValue));
    let last = insertions.find(|insertion| place.starts_with(&insertion.indices()))?;
    (last.indices() == place).then(|| last.operand(1))
}

/// The value that a variable has on every path into a block.
fn on_entry<'ir>(
    flow: &Flow<'ir>,
    (block, variable): (BlockId, Value<'ir>),
    at_end: &HandleMap<(BlockId, Value<'ir>), Value<'ir>>,
    stores: &HandleMap<(BlockId, Value<'ir>), Value<'ir>>,
) -> Option<Value<'ir>> {
    let (mut found, mut value) = (List::<BlockId>::new(), None);
    let mut pending = List::from_slice(&[block]);
    while let Some(next) = pending.pop() {
        flow.spend(1 + flow.cfg.predecessors(next).len())?;
        for &from in flow.cfg.predecessors(next) {
            if found.contains(&from) {
                continue;
            }
            (found.len() < SEARCH_BUDGET).then(|| found.push(from))?;
            // What a loop's later blocks leave is not yet known, but they change nothing unless they store.
            let known = if from < block { at_end.get(&(from, variable)) } else { stores.get(&(from, variable)) };
            match known {
                Some(&known) if *value.get_or_insert(known) != known => return None,
                Some(_) => {}
                None => pending.push(from),
            }
        }
    }
    value
}
