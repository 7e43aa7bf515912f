//! Showing that each write barrier of a custom runtime becomes the calls that its collector expects, or is not needed.
//!
//! These barriers are expanded before roots are placed, so the lowering that the rest of the checker judges has none.
//! The code in a barrier's place is run on a model of the heap, once for each kind of child.

use crate::contract::barriers::stored_references;
use juliair_core::dialect::{Collector, Intrinsic, Representation, WriteBarrier};
use juliair_core::ir::{Block, Call, HandleMap, HandleSet, Inst, IntPredicate, Kind, List, Value};
use juliair_core::{Error, ErrorKind};

use super::words::{decode, non_objects, word_at};
use crate::contract::calls::is_safepoint;

/// The model's addresses. Those of the children and slots that follow are multiples of the first.
const PARENT: u64 = 0x1000;
const CHILD: u64 = 0x10_0000;
const SLOT: u64 = PARENT + 8;
const OLD_AND_MARKED: u64 = 0xf0 | 0b11;
const UNMARKED: [u64; 2] = [0xf0, 0xf0 | 0b10];

fn fault(message: &str, barrier: Call<'_>) -> Error {
    Error::new(ErrorKind::Rooting, message).at(barrier.value())
}

/// Checks a barrier that is about to be dropped. `young` has those that have passed this check, each with its parent.
pub(crate) fn check_dropped<'ir>(
    barrier: Call<'ir>,
    collector: &Collector,
    young: &mut HandleSet<(Inst<'ir>, Value<'ir>)>,
) -> Result<(), Error> {
    let parent = barrier.operand(0);
    let mut earlier = std::iter::successors(barrier.previous(), |inst| inst.previous());
    let last = earlier.find(|&inst| young.contains(&(inst, parent)) || is_safepoint(inst));
    let is_allocation = |inst: Inst<'ir>| inst.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GcAllocObj);
    let is_young = last.is_some_and(|last| !is_safepoint(last) || last.value() == parent && is_allocation(last));
    if is_young && collector.barrier().tests_ages() {
        young.insert((barrier.inst(), parent));
        return Ok(());
    }
    Err(fault("a write barrier is dropped, though its parent may have survived a collection", barrier))
}

/// Where the code for a barrier will start: after this instruction, or else with this block.
#[derive(Clone, Copy)]
pub(crate) struct Expansion<'ir> {
    barrier: Call<'ir>,
    after: Option<Inst<'ir>>,
    block: Block<'ir>,
}

impl<'ir> Expansion<'ir> {
    pub(crate) fn before(barrier: Call<'ir>) -> Self {
        Self { barrier, after: barrier.previous(), block: barrier.block() }
    }

    /// Checks the code that now lies between that place and the barrier, which is still there.
    pub(crate) fn check(self, collector: &Collector) -> Result<(), Error> {
        collector.representation().object_tags().iter().try_for_each(|tag| self.check_with(tag, collector))
    }

    /// The same, where each object's word has the word tag `tag`.
    fn check_with(self, tag: u32, collector: &Collector) -> Result<(), Error> {
        let (barrier, words) = (self.barrier, collector.representation());
        // LLVM has folded the tests of a constant, which leaves nothing to run the model on.
        if barrier.arguments().any(|argument| argument.kind().is_constant() && !argument.is_null()) {
            return Ok(());
        }
        let intrinsic = barrier.intrinsic().expect("a barrier is an intrinsic");
        let mut addresses = HandleMap::from_iter([(barrier.operand(0), word_at(PARENT, tag, words))]);
        let mut fields = Vec::new();
        for (index, stored) in (1..).zip(stored_references(barrier, intrinsic)) {
            let mut address =
                |value: Value<'ir>, new| if value.is_null() { 0 } else { *addresses.entry(value).or_insert(new) };
            let child = address(stored.child, word_at(index * CHILD, tag, words));
            fields.push((address(stored.slot.unwrap_or(stored.child), index * SLOT), child));
        }
        let run = |hook: &str, addresses: &HandleMap<Value<'ir>, u64>, young_tag: u64| {
            self.run(hook, addresses.clone(), young_tag, words)
                .ok_or_else(|| fault("a write barrier reads a tag that is not there", barrier))
        };
        let is_right = match collector.barrier() {
            WriteBarrier::Generational(hook) => {
                let children: HandleSet<u64> =
                    fields.iter().map(|field| field.1).filter(|&child| child & !words.tag_mask() >= CHILD).collect();
                let mut is_right = true;
                for tag in UNMARKED {
                    let calls = run(hook, &addresses, tag)?;
                    is_right &= calls.len() >= children.len() && calls.iter().all(|call| call[..] == [PARENT]);
                }
                // A child that is null or an immediate has no tag to read.
                for no_object in non_objects(CHILD, words) {
                    let replaced =
                        addresses.iter().map(|(&it, &at)| (it, if children.contains(&at) { no_object } else { at }));
                    run(hook, &replaced.collect(), 0)?;
                }
                is_right
            }
            WriteBarrier::Before(hook) | WriteBarrier::After(hook) => {
                let expected = fields.iter().map(|&(slot, child)| List::from_slice(&[PARENT, slot, child]));
                run(hook, &addresses, 0)?.into_iter().eq(expected)
            }
            _ => true,
        };
        if is_right { Ok(()) } else { Err(fault("a write barrier does not call the collector as it must", barrier)) }
    }

    /// The arguments after the first of each call of `hook`; `None` if the code does what the model cannot follow.
    fn run(
        self,
        hook: &str,
        mut values: HandleMap<Value<'ir>, u64>,
        young_tag: u64,
        words: Representation,
    ) -> Option<Vec<List<u64>>> {
        let module = self.barrier.function().module();
        let word = u64::from(module.pointer_size(0));
        let mut calls = Vec::new();
        let mut inst = self.after.map_or(self.block.first(), Inst::next)?;
        while inst != self.barrier.inst() {
            let value_of = |value: Value<'ir>| {
                if is_null(value) { Some(0) } else { value.as_u64().or(values.get(&value).copied()) }
            };
            let operand = |index| value_of(inst.operand(index));
            let decoded = decode(inst, operand, words);
            let result = match inst.kind() {
                _ if decoded.is_some() => decoded,
                Kind::AddrSpaceCast | Kind::PtrToInt => operand(0),
                Kind::Gep => {
                    operand(0).zip(inst.gep_constant_offset(module)).map(|(at, step)| at.wrapping_add_signed(step))
                }
                Kind::And => Some(operand(0)? & operand(1)?),
                Kind::ICmp => {
                    Some(((operand(0)? == operand(1)?) == (inst.int_predicate()? == IntPredicate::Eq)).into())
                }
                Kind::Load => match operand(0)?.wrapping_add(word) {
                    PARENT => Some(OLD_AND_MARKED),
                    object if object >= CHILD && object % CHILD == 0 => Some(young_tag),
                    _ => return None,
                },
                Kind::Call => {
                    let call = inst.as_call().filter(|call| call.target().is_named(hook))?;
                    calls.push(call.arguments().skip(1).map(value_of).collect::<Option<_>>()?);
                    None
                }
                Kind::Br => {
                    let successors = inst.block().successors();
                    inst = successors[usize::from(successors.len() == 2 && operand(0)? == 0)].first()?;
                    continue;
                }
                _ => return None,
            };
            values.extend(result.map(|result| (inst.value(), result)));
            inst = inst.next()?;
        }
        Some(calls)
    }
}

fn is_null(value: Value<'_>) -> bool {
    value.is_null() || value.kind() == Kind::ConstantExpr && value.strip_pointer_casts().is_null()
}
